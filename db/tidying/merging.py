"""Merges one field into another, in one transaction."""

from sqlalchemy import Connection, select, text

from db import held_alerts
from db.fields import StoredField
from db.jobs.uploads import NO_BUCKET
from db.plantings import SHORTEST_CROP
from db.summaries import Change
from db.tidying.alert_states import move_alert_states
from db.tidying.names import pass_on_name
from db.tidying.removing import drop_field, hold_off_writers


def _moved(table: str) -> str:
    return f"UPDATE leafscout.{table} SET field_id = :new WHERE field_id = :old"


def _joined(table: str, same: str, *details: str, **joined: str) -> str:
    """Rows that both fields have become one. The old field's only fills in what the other lacks."""
    twins = f"own.field_id = :new AND other.field_id = :old AND {same}"
    values = {name: f"coalesce(own.{name}, other.{name})" for name in details} | joined
    filling = ", ".join(f"{name} = {value}" for name, value in values.items())
    return f"""
        UPDATE leafscout.{table} own SET {filling} FROM leafscout.{table} other WHERE {twins};
        DELETE FROM leafscout.{table} other USING leafscout.{table} own WHERE {twins};
        {_moved(table)}
    """


_IS_SAME_CROP = f"""
    CASE num_nulls(own.planted_on, other.planted_on)
        WHEN 2 THEN true
        WHEN 1 THEN (SELECT count(*) = 2 FROM leafscout.plantings WHERE field_id IN (:old, :new))
        ELSE abs(own.planted_on - other.planted_on) <= {SHORTEST_CROP.days}
    END
    AND (own.harvest_on < other.planted_on OR other.harvest_on < own.planted_on) IS NOT TRUE
"""
MOVES = {
    "fields": """
        UPDATE leafscout.fields own SET
            farm = coalesce(own.farm, other.farm),
            survey_every_days = coalesce(own.survey_every_days, other.survey_every_days),
            harvest_set_at = greatest(own.harvest_set_at, other.harvest_set_at),
            replanted_at = greatest(own.replanted_at, other.replanted_at),
            watched = ARRAY(SELECT DISTINCT unnest(own.watched || other.watched) ORDER BY 1)
        FROM leafscout.fields other WHERE own.id = :new AND other.id = :old
    """,
    "rings": """
        UPDATE leafscout.rings SET field_id = :new, part = part + (
            SELECT coalesce(max(part) + 1, 0) FROM leafscout.rings WHERE field_id = :new
        )
        WHERE field_id = :old
    """,
    "site_grids": "SELECT leafscout.fit_sites(:new)",
    "plantings": _joined(
        "plantings",
        _IS_SAME_CROP,
        *("planted_on", "harvest_on", "variety"),
        attributes="other.attributes || own.attributes",
    ),
    "cameras": _joined(
        "cameras", "lower(own.name) = lower(other.name)", "bay", "latitude", "longitude"
    ),
    "treatments": _joined(
        "treatments",
        "own.day = other.day AND lower(own.product) = lower(other.product)",
        *("dose", "note"),
    ),
    "former_names": _moved("former_names"),
    "deletions": _moved("deletions"),
}
"""How each table's rows pass from the field `:old` to the field `:new`."""

# A file that could not be read has its field's id for a version, and must not fail twice in one.
_MOVE_UPLOADS = f"""
    DELETE FROM leafscout.uploads other USING leafscout.uploads own
    WHERE (other.bucket, other.version) = ('{NO_BUCKET}', CAST(:old AS text))
        AND (own.bucket, own.key, own.version) = (other.bucket, other.key, CAST(:new AS text));
    WITH moved AS (
        UPDATE leafscout.uploads u SET field_id = :new, version = CASE
            WHEN (u.bucket, u.version) = ('{NO_BUCKET}', CAST(:old AS text)) THEN CAST(:new AS text)
            ELSE u.version
        END
        FROM leafscout.uploads before WHERE before.id = u.id AND u.field_id = :old
        RETURNING before.day AS old_day, u.day AS new_day
    )
    SELECT DISTINCT old_day, new_day FROM moved
"""


def merge(connection: Connection, old: StoredField, new: StoredField) -> None:
    """The old field's photos are dated again in the new one's time zone, and summed up afresh."""
    pass_on_name(connection, old, new)
    hold_off_writers(connection, old, new)
    retracted = select(Change.day).where(Change.field_id == old.id, Change.retracts).distinct()
    for day in connection.scalars(retracted).all():
        held_alerts.release(connection, old.id, day)
    ids = {"old": old.id, "new": new.id}
    for move in MOVES.values():
        connection.execute(text(move), ids)
    days = [(before, after) for before, after in connection.execute(text(_MOVE_UPLOADS), ids)]
    held_alerts.move(connection, old.id, new.id, days)
    move_alert_states(connection, old.id, new.id, days)
    drop_field(connection, old)
