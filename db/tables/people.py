"""People who may use the pages, their sessions, and what they changed there."""

from sqlalchemy import Index, text
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Id, Now, Table, part_of


class Person(Table):
    __tablename__ = "people"
    __table_args__ = (Index("people_name_key", text("lower(name)"), unique=True),)

    id: Mapped[Id]
    name: Mapped[str]
    can_edit: Mapped[bool]
    link_sha256: Mapped[str] = mapped_column(unique=True)
    """Of the secret in their sign-in link, which itself is stored nowhere."""
    added_at: Mapped[Now]


class Session(Table):
    """A browser in which a person has signed in."""

    __tablename__ = "sessions"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    """Of the secret in its cookie, so a copy of the database signs nobody in."""
    person_id: Mapped[int] = part_of("people.id")
    started_at: Mapped[Now]


class CookieKey(Table):
    """Its one row, which the migration makes, lets every `serve` read the others' cookies."""

    __tablename__ = "cookie_keys"

    key: Mapped[str] = mapped_column(primary_key=True)


class Edit(Table):
    """It holds names, so that it outlives the person and the field. A rename changes `field`."""

    __tablename__ = "edits"
    __table_args__ = (Index(None, "subject"),)

    id: Mapped[Id]
    edited_at: Mapped[Now]
    person: Mapped[str]
    action: Mapped[str]
    field: Mapped[str | None]
    subject: Mapped[str]
    detail: Mapped[str | None]
