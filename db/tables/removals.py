"""What stays known of the names and photos that users took away, so that none comes back."""

from datetime import date

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Now, Table, part_of


class FormerName(Table):
    """The name of a field that was renamed or merged. Photos sent under it follow the field."""

    __tablename__ = "former_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    """In lower case."""
    field_id: Mapped[int] = part_of("fields.id")


class Deletion(Table):
    """A version of an object that a user deleted from leafscout, and that must not arrive again."""

    __tablename__ = "deletions"
    __table_args__ = (
        Index("deletions_unfinished", "upload_id", postgresql_where="upload_id IS NOT NULL"),
    )

    bucket: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[str] = mapped_column(primary_key=True)
    field_id: Mapped[int] = mapped_column(BigInteger)
    day: Mapped[date]
    """With its field, which may be gone too, where it counted."""
    upload_id: Mapped[int | None] = mapped_column(ForeignKey("uploads.id", ondelete="SET NULL"))
    """Set until its rows are gone."""
    deleted_at: Mapped[Now]
