"""The record of who changed what on the pages."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, insert

from db.rows import read_rows
from db.tables import Edit


class Action(StrEnum):
    ACKNOWLEDGED_ALERT = "acknowledged_alert"
    REVIEWED_LEAF = "reviewed_leaf"
    WITHDREW_REVIEW = "withdrew_review"
    CHECKED_PLANT = "checked_plant"
    RECORDED_TREATMENT = "recorded_treatment"
    REMOVED_TREATMENT = "removed_treatment"


class EditRow(NamedTuple):
    """Of `report.edits`."""

    edit_id: int
    edited_at: datetime
    person: str
    action: str
    field: str | None
    subject: str
    detail: str | None


def record_edit(
    connection: Connection,
    person: str,
    action: Action,
    field: str | None,
    subject: object,
    detail: str | None = None,
) -> None:
    """Call it in the transaction that makes the change."""
    edit = {"person": person, "action": action, "field": field, "detail": detail}
    connection.execute(insert(Edit).values(**edit, subject=str(subject)))


def read_edits(connection: Connection, before: int, count: int) -> list[EditRow]:
    """The latest first."""
    edits = "SELECT * FROM report.edits WHERE edit_id < :before ORDER BY edit_id DESC LIMIT :count"
    return read_rows(connection, EditRow, edits, before=before, count=count)


def last_edits(
    connection: Connection, action: Action, subjects: Collection[object]
) -> dict[str, EditRow]:
    """Who last did this to each subject."""
    edits = """
        SELECT * FROM report.edits WHERE action = :action AND subject = ANY(:subjects)
        ORDER BY edit_id
    """
    named = list(map(str, subjects))
    rows = read_rows(connection, EditRow, edits, action=action, subjects=named)
    return {row.subject: row for row in rows}
