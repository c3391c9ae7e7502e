"""Finds the photos that show the same view, which are one site unless positions part them.

A photo joins the site of another file of the same shot, or else the site whose first photo it is
most like, or else opens a site. It is never compared with a site's later photos, so a drifting
video opens a new site each time that the view has moved.

A fixed camera overrules all this, and so does a position, except in a small plot. Their photos are
grouped too: `amend` may take the camera away, and a plot's boundary may come later.

Fields and days play no part here. The views count sites within each survey, so the sites are right
wherever the photos are moved to.
"""

from collections.abc import Mapping
from datetime import datetime
from hashlib import sha256

from sqlalchemy import Connection, func, select, text

from db.jobs.file_names import original_name

FRAME_LOCK = 0x1EAF_0006
# Six consecutive frames of a drone's video are alike by 0.65 or more. Frames that are 20 apart
# reach 0.44, and photos of different plants or leaves 0.4.
SAME_VIEW_FROM = 0.55
# The same six differ in up to 50 of the coarse fingerprint's 256 bits, and unrelated photos in 125.
MOST_COARSE_BITS_APART = 96
# A video's frames arrive together, so a photo's cost need not grow with its survey.
SITES_EACH_WAY = 500
SITES_COMPARED_FINELY = 4

_PLACE = text(f"""
    WITH own AS MATERIALIZED (
        SELECT CAST(:coarse AS bit(256)) AS coarse, CAST(:fine AS bit(4096)) AS fine
    ), candidates AS (
        SELECT near.upload_id, near.fine
        FROM own, leafscout.sites_around(:id, {SITES_EACH_WAY}) near
        WHERE bit_count(near.coarse # own.coarse) <= {MOST_COARSE_BITS_APART}
        ORDER BY bit_count(near.coarse # own.coarse), abs(near.upload_id - :id)
        LIMIT {SITES_COMPARED_FINELY}
    ), best AS (
        (
            SELECT coalesce(u.same_view_as, u.id) AS upload_id, 1 AS likeness
            FROM leafscout.fingerprints f JOIN leafscout.uploads u ON u.id = f.upload_id
            WHERE f.shot = :shot LIMIT 1
        )
        UNION ALL
        SELECT upload_id, likeness
        FROM own, candidates c, leafscout.likeness(own.fine, c.fine) AS likeness
        WHERE likeness >= {SAME_VIEW_FROM}
        ORDER BY likeness DESC, upload_id LIMIT 1
    ), stored AS (
        INSERT INTO leafscout.fingerprints (upload_id, opens_site, coarse, fine, shot)
        SELECT :id, NOT EXISTS (SELECT FROM best), coarse, fine, :shot FROM own
    )
    UPDATE leafscout.uploads SET same_view_as = best.upload_id FROM best WHERE id = :id
""")
_NEW_PHOTOS = text("""
    SELECT u.id, u.name, p.camera_model, p.camera_clock, p.subsecond
    FROM leafscout.uploads u JOIN leafscout.photos p ON p.upload_id = u.id
    WHERE u.id = ANY(:ids) ORDER BY u.name, u.id
""")


def group_frames(connection: Connection, fingerprints: Mapping[int, Mapping[str, bytes]]) -> None:
    """Takes each new photo's `coarse` and `fine` fingerprints, by its upload's id.

    Workers take turns from here until they commit, so call it last in a transaction.
    """
    photos = connection.execute(_NEW_PHOTOS, {"ids": list(fingerprints)}).all()
    connection.execute(select(func.pg_advisory_xact_lock(FRAME_LOCK)))
    for upload_id, file_name, camera_model, clock, subsecond in photos:
        bits = {name: f"x{grid.hex()}" for name, grid in fingerprints[upload_id].items()}
        shot = _shot(file_name, camera_model, clock, subsecond) if clock else None
        connection.execute(_PLACE, {"id": upload_id, "shot": shot, **bits})


def _shot(file_name: str, camera_model: str | None, clock: datetime, subsecond: str | None) -> str:
    """A clock that counts whole seconds, or has stopped, cannot tell shots apart by itself."""
    shot = f"{camera_model} {clock} {subsecond or original_name(file_name)}"
    return sha256(shot.encode()).hexdigest()[:32]
