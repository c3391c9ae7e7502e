"""Removes a field, apart from its photos, which `deleting.py` takes away first."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, exists, func, select, text, update

from db.fields import StoredField
from db.jobs.placement import hold_off_commits
from db.rows import read_rows
from db.summaries import SUMMARY_LOCK, Change
from db.tables import UNASSIGNED_ID, Deletion, Field, Ring, Schedule, Upload, Video
from db.tidying.alert_states import forget_overdue
from errors import LeafscoutError

_ITS_SCHEDULES = """
    lower(field) = lower(:name)
    OR lower(field) IN (SELECT name FROM leafscout.former_names WHERE field_id = :id)
"""


class Belongings(NamedTuple):
    """What a field has beside its photos."""

    boundaries: int
    cameras: int
    plantings: int
    treatments: int
    alerts: int
    schedules: list[str]


def belongings(connection: Connection, field: StoredField) -> Belongings:
    counts = f"""
        SELECT
            (SELECT count(DISTINCT field_id) FROM leafscout.rings WHERE field_id = :id)
                AS boundaries,
            (SELECT count(*) FROM leafscout.cameras WHERE field_id = :id) AS cameras,
            (SELECT count(*) FROM report.plantings WHERE field = :name) AS plantings,
            (SELECT count(*) FROM leafscout.treatments WHERE field_id = :id) AS treatments,
            (SELECT count(*) FROM report.alerts WHERE field = :name) AS alerts,
            ARRAY(SELECT name FROM leafscout.schedules WHERE {_ITS_SCHEDULES} ORDER BY 1)
                AS schedules
    """
    return read_rows(connection, Belongings, counts, **vars(field))[0]


def close_field(connection: Connection, field: StoredField) -> None:
    """No schedule or boundary brings it more photos, and it is not overdue once it has none."""
    connection.execute(delete(Schedule).where(text(_ITS_SCHEDULES)), vars(field))
    hold_off_commits(connection)
    connection.execute(delete(Ring).where(Ring.field_id == field.id))
    connection.execute(update(Field).where(Field.id == field.id).values(survey_every_days=None))


def remove_if_empty(connection: Connection, field: StoredField) -> bool:
    """False if photos have arrived in it meanwhile."""
    hold_off_writers(connection, field)
    # These videos' frames are in other fields.
    split = update(Upload).where(Upload.field_id == field.id, Upload.sha256 == Video.sha256)
    connection.execute(split.values(field_id=UNASSIGNED_ID))
    if connection.scalar(select(exists().where(Upload.field_id == field.id))):
        return False
    forget_overdue(connection, field.id)
    if field.synthetic:  # Nothing but the demo could bring its photos again.
        connection.execute(delete(Deletion).where(Deletion.field_id == field.id))
    drop_field(connection, field)
    return True


def hold_off_writers(connection: Connection, *fields: StoredField) -> None:
    """Wait for whoever is summing up a day, storing a photo or sending an alert."""
    connection.execute(select(func.pg_advisory_xact_lock(SUMMARY_LOCK)))
    hold_off_commits(connection)
    for field in fields:
        if not connection.scalar(select(Field.name).where(Field.id == field.id).with_for_update()):
            raise LeafscoutError(f"{field.name} has just been merged or removed")


def drop_field(connection: Connection, field: StoredField) -> None:
    """Its remaining rows, such as its summaries, go with it."""
    connection.execute(delete(Field).where(Field.id == field.id))
    connection.execute(delete(Change).where(Change.field_id == field.id))
