"""Keeps deleted photos from arriving again, unless a person asks for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import Connection, text

from db.tables import UNASSIGNED_ID

if TYPE_CHECKING:
    from db.jobs.uploads import StoredObject

_GIVEN = """
    unnest(CAST(:buckets AS text[]), CAST(:keys AS text[]), CAST(:versions AS text[]))
        WITH ORDINALITY AS given (bucket, key, version, place)
"""
_IS_GIVEN = "(d.bucket, d.key, d.version) = (given.bucket, given.key, given.version)"
_IS_RESTORED = f"""
    d.upload_id IS NULL AND (:everything OR :into_field_id NOT IN ({UNASSIGNED_ID}, d.field_id))
"""


@dataclass(frozen=True, kw_only=True)
class Restoring:
    """Which deleted photos a scan brings back. Schedules, events and requests bring back none."""

    everything: bool = False
    into_field_id: int = UNASSIGNED_ID
    """Those that were deleted from any other field."""


NO_RESTORING = Restoring()


def deleted_among(
    connection: Connection, objects: Sequence["StoredObject"], restoring: Restoring = NO_RESTORING
) -> set[int]:
    """The places of the objects that are deleted, and stay so."""
    staying = f"""
        SELECT place - 1 FROM {_GIVEN} WHERE EXISTS (
            SELECT FROM leafscout.deletions d WHERE {_IS_GIVEN} AND NOT ({_IS_RESTORED}) OFFSET 0
        )
    """
    return set(connection.scalars(text(staying), columns_of(objects) | vars(restoring)))


def restore(
    connection: Connection, objects: Sequence["StoredObject"], restoring: Restoring
) -> None:
    if restoring != NO_RESTORING:
        lifting = f"""
            DELETE FROM leafscout.deletions d USING {_GIVEN} WHERE {_IS_GIVEN} AND {_IS_RESTORED}
        """
        connection.execute(text(lifting), columns_of(objects) | vars(restoring))


def columns_of(objects: Sequence["StoredObject"]) -> dict[str, list[str]]:
    return {
        "buckets": [stored.bucket for stored in objects],
        "keys": [stored.key for stored in objects],
        "versions": [stored.version for stored in objects],
    }
