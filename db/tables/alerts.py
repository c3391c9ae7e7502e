"""What was sent to users, and what they did about it."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Now, Table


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


class MorningReport(Table):
    __tablename__ = "morning_reports"

    due_at: Mapped[datetime] = mapped_column(primary_key=True)
    written_at: Mapped[Now]
