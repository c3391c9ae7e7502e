"""Scheduled scans and their runs."""

from datetime import datetime

from sqlalchemy import (
    BigInteger,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Id, Now, Table, part_of


class Schedule(Table):
    __tablename__ = "schedules"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    url: Mapped[str]
    """An `s3://` URL, or the absolute path of a local folder."""
    cron: Mapped[str]
    time_zone: Mapped[str]
    field: Mapped[str | None]
    camera: Mapped[str | None]
    due_at: Mapped[datetime]


class Run(Table):
    """One scan by a schedule. Its jobs say how many photos it did and failed."""

    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("schedule_id", "due_at"),)

    id: Mapped[Id]
    schedule_id: Mapped[int] = part_of("schedules.id")
    due_at: Mapped[datetime]
    started_at: Mapped[Now]
    listed_at: Mapped[datetime | None]
    found: Mapped[int | None]
    error: Mapped[str | None]
    being_written: Mapped[int | None]
    """The files of a local folder that were left for a later run."""


class WatchedFile(Table):
    """A local file as a schedule last took it. It is read again only if it changes."""

    __tablename__ = "watched_files"

    schedule_id: Mapped[int] = part_of("schedules.id", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    modified_ns: Mapped[int] = mapped_column(BigInteger)
