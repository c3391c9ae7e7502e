"""Scheduled scans and their runs."""

from datetime import datetime

from sqlalchemy import (
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Id, Now, Table, part_of


class Schedule(Table):
    __tablename__ = "schedules"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    url: Mapped[str]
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
