"""leafscout's own copies of photos in its bucket."""

from datetime import date, datetime

from sqlalchemy import BigInteger, Index
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Now, Table


class Copy(Table):
    """It is recorded before the object is written, so no crash leaves an object unaccounted for."""

    __tablename__ = "copies"
    __table_args__ = (
        Index("copies_by_age", "kept_at", postgresql_where="removed_at IS NULL"),
        Index("copies_to_check", "check_at", postgresql_where="check_at IS NOT NULL"),
        Index("copies_to_measure", "sha256", postgresql_where="size_bytes IS NULL"),
    )

    sha256: Mapped[str] = mapped_column(primary_key=True)
    size_bytes: Mapped[int | None] = mapped_column(BigInteger)
    """Of the photo or, once that is removed, of its crops. Releases before 0.4 noted none."""
    kept_at: Mapped[Now]
    check_at: Mapped[datetime | None]
    """When to see whether any upload still needs it."""
    removed_at: Mapped[datetime | None]
    is_video: Mapped[bool] = mapped_column(server_default="false")
    """It is in pieces, and is needed only until it has been split."""


class StorageDay(Table):
    """How the copies changed on one day. A trigger keeps it, and its rows add up to the store."""

    __tablename__ = "storage_days"

    day: Mapped[date] = mapped_column(primary_key=True)
    slot: Mapped[int] = mapped_column(primary_key=True)
    """A day has several rows, so that workers seldom wait for each other."""
    photos_added: Mapped[int]
    photos_removed: Mapped[int]
    bytes_added: Mapped[int] = mapped_column(BigInteger)
    bytes_removed: Mapped[int] = mapped_column(BigInteger)
