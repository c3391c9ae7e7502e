"""A choice of photos by field, day and name, and the corrections that a user can make to them."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from db.rows import read_rows
from db.tables import FRAME_MARK, PlacedBy
from errors import LeafscoutError

IS_SELECTED = f"""
    (cardinality(CAST(:fields AS text[])) = 0 OR field = ANY(:fields))
        AND day BETWEEN :first_day AND :last_day
        AND (
            :under = '' OR photo = :under OR starts_with(photo, rtrim(:under, '/') || '/')
            OR starts_with(photo, :under || '{FRAME_MARK}')
        )
"""
SELECTED = f"SELECT * FROM leafscout.placed_photos WHERE {IS_SELECTED}"
NO_CAMERA = ""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Its attributes are the parameters of `SELECTED`."""

    fields: list[str]
    first_day: date = date.min
    last_day: date = date.max
    under: str = ""


@dataclass(frozen=True, kw_only=True)
class Amendment:
    """What is None stays as it is."""

    field_id: int | None = None
    shift: timedelta | None = None
    excluded: bool | None = None
    targeted: bool | None = None
    camera: str | None = None
    """A fixed camera's name, or `NO_CAMERA`."""
    method: str | None = None


class SelectedDay(NamedTuple):
    field: str
    day: date
    photos: int


def selected_days(connection: Connection, selection: Selection) -> list[SelectedDay]:
    days = f"SELECT field, day, count(*) AS photos FROM ({SELECTED}) p GROUP BY 1, 2 ORDER BY 1, 2"
    return read_rows(connection, SelectedDay, days, **vars(selection))


def amend(connection: Connection, selection: Selection, amendment: Amendment) -> None:
    """If it raises, the caller must roll back."""
    amending = f"""
        WITH amended AS (
            UPDATE leafscout.uploads u SET {", ".join(_assignments(amendment))}
            FROM ({SELECTED}) p JOIN leafscout.fields f ON f.name = p.field WHERE u.id = p.photo_id
            RETURNING u.*
        )
        SELECT bool_and(leafscout.is_believable(
            leafscout.moment_of(given_clock, given_offset_min, time_zone), arrived_at
        ))
        FROM amended JOIN leafscout.fields f ON f.id = field_id
    """
    values: dict[str, Any] = vars(selection) | vars(amendment)
    believable = connection.scalar(text(amending), values)
    if amendment.shift is not None and not believable:
        raise LeafscoutError(
            "that would date photos before 1990, or after they arrived. Nothing was changed"
        )


def _assignments(amendment: Amendment) -> list[str]:
    changes = []
    if amendment.field_id is not None:
        changes.append(f"field_id = :field_id, placed_by = {PlacedBy.AMENDMENT}")
    if amendment.shift is not None:
        changes.append("given_clock = (p.taken_at AT TIME ZONE f.time_zone) + :shift")
        changes.append("given_offset_min = NULL")
    if amendment.excluded is not None:
        changes.append("excluded = :excluded")
    details = []
    if amendment.targeted is not None:
        details.append("targeted = :targeted")
    if amendment.camera is not None:
        details.append(f"camera = nullif(:camera, '{NO_CAMERA}')")
    if amendment.method is not None:
        details.append("method = :method")
    return [*changes, *details, "amended = true"] if details else changes
