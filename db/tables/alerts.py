"""What was sent to users, and what they did about it."""

from datetime import date, datetime

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Now, Table, part_of


class AlertState(Table):
    """What was done about a row of `report.alerts`."""

    __tablename__ = "alert_states"

    alert_id: Mapped[str] = mapped_column(primary_key=True)
    sent_at: Mapped[datetime | None]
    acknowledged_at: Mapped[datetime | None]
    note: Mapped[str | None]
    refused_at: Mapped[datetime | None]
    refusal: Mapped[str | None]
    """Why the webhook did not take it when it was last tried."""


class HeldAlert(Table):
    """The figures with which a complete survey qualified for an alert."""

    __tablename__ = "held_alerts"

    field_id: Mapped[int] = part_of("fields.id", primary_key=True)
    day: Mapped[date] = mapped_column(primary_key=True)
    method: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    disease: Mapped[str] = mapped_column(primary_key=True)
    incidence: Mapped[float | None]
    incidence_low: Mapped[float | None]
    incidence_high: Mapped[float | None]
    effective_leaves: Mapped[float | None]
    leaves_affected: Mapped[int]
    leaves_assessed: Mapped[int]
    leaf_id: Mapped[int | None] = mapped_column(BigInteger)
    seen_clearly: Mapped[bool]
    focus_limit: Mapped[float]


class MorningReport(Table):
    __tablename__ = "morning_reports"

    due_at: Mapped[datetime] = mapped_column(primary_key=True)
    written_at: Mapped[Now]
