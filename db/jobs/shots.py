"""Gives a file with no position that of another file of the same shot.

An edited or converted copy often loses its GPS. Without this it would be a site of its own, and
might count under another field.
"""

from collections.abc import Collection

from sqlalchemy import Connection, text

from db.jobs.placement import place_photos

_SHARE = text("""
    UPDATE leafscout.photos p SET latitude = placed.latitude, longitude = placed.longitude
    FROM leafscout.fingerprints own
    JOIN leafscout.fingerprints other USING (shot)
    JOIN leafscout.photos placed ON placed.upload_id = other.upload_id
    WHERE shot IN (SELECT shot FROM leafscout.fingerprints WHERE upload_id = ANY(:ids))
        AND p.upload_id = own.upload_id AND p.latitude IS NULL AND placed.latitude IS NOT NULL
        AND NOT placed.position_is_of_video
    RETURNING p.upload_id
""")


def share_positions(connection: Connection, upload_ids: Collection[int]) -> None:
    """Call it after `group_frames`, which names the shots and makes workers take turns."""
    if moved := connection.scalars(_SHARE, {"ids": list(upload_ids)}).all():
        place_photos(connection, moved)
