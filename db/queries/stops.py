"""Reads the places to walk to in a field."""

from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from db.rows import read_rows


class Stop(NamedTuple):
    """Of `report.stops`."""

    field: str
    stop: int
    day: date
    diseases: list[str]
    alert_ids: list[str]
    stands_out: bool
    site: str
    bay: str | None
    camera: str | None
    latitude: float | None
    longitude: float | None
    photo_id: int
    photo: str
    local_time: datetime | None
    """When the photo was taken, by the field's clock."""
    leaves_affected: int
    leaves_assessed: int
    leaf_ids: list[int]
    likeliest_causes: list[str] | None
    """Of its unidentified leaves."""


def read_stops(connection: Connection, field: str, day: date | None = None) -> list[Stop]:
    """Those of one day's surveys or, with no day, those to walk to now."""
    stops = """
        SELECT name AS field, s.*, taken_at AT TIME ZONE time_zone AS local_time
        FROM leafscout.fields CROSS JOIN leafscout.stops_of(name, :day) s
        WHERE name = :field ORDER BY stop
    """
    return read_rows(connection, Stop, stops, field=field, day=day)
