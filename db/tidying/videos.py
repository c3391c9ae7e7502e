"""What becomes of a video when all its frames are deleted.

It goes with them, unless it was also uploaded to a place that was not chosen. Its frames then stay,
and pass to that upload.
"""

from sqlalchemy import Connection, text

from db.jobs import placement
from db.queries.selection import IS_SELECTED, Selection
from db.tables import FRAME_MARK, UNASSIGNED_ID

OR_AGAIN = """
    ON CONFLICT (bucket, key, version) DO UPDATE
    SET field_id = excluded.field_id, day = excluded.day, upload_id = excluded.upload_id
"""
"""Ends an insertion into `deletions`. A restored video's frames are still listed there."""
EMPTIED_VIDEOS = f"""
    emptied AS MATERIALIZED (
        SELECT video_sha256 AS sha256, min(field_id) AS field_id, min(day) AS day
        FROM chosen JOIN leafscout.video_frames own ON own.upload_id = chosen.id GROUP BY 1
        HAVING count(*) = (
            SELECT count(*) FROM leafscout.video_frames WHERE video_sha256 = own.video_sha256
        )
    ), video_uploads AS MATERIALIZED (
        SELECT *, was_not_split AND NOT ({IS_SELECTED}) AND NOT EXISTS (
            SELECT FROM leafscout.deletions WHERE upload_id = placed.id
        ) AS stays
        FROM (
            SELECT
                u.id, u.name AS photo, f.name AS field, u.placed_by, emptied.*,
                u.id <> v.upload_id AS was_not_split
            FROM emptied JOIN leafscout.videos v USING (sha256)
            JOIN leafscout.uploads u USING (sha256)
            JOIN leafscout.fields f
                ON f.id = coalesce(nullif(u.field_id, {UNASSIGNED_ID}), emptied.field_id)
        ) placed
    ), video_heirs AS MATERIALIZED (
        SELECT DISTINCT ON (sha256) sha256, id FROM video_uploads WHERE stays
        ORDER BY sha256, placed_by DESC, id
    ), staying_frames AS (
        SELECT upload_id AS id, second, video_heirs.id AS heir_id
        FROM video_heirs JOIN leafscout.video_frames ON video_sha256 = sha256
    )
"""
"""Follows a table `chosen`, of uploads with their `id`, `field_id` and `day`."""

# A video's upload is older than its frames, and so is purged after them.
_RECORD = text(f"""
    WITH chosen AS (
        SELECT upload_id AS id, field_id, day FROM leafscout.deletions WHERE upload_id IS NOT NULL
    ), {EMPTIED_VIDEOS}, recorded AS (
        INSERT INTO leafscout.deletions (bucket, key, version, field_id, day, upload_id)
        SELECT bucket, key, version, gone.field_id, gone.day, id
        FROM video_uploads gone JOIN leafscout.uploads USING (id) WHERE NOT stays
        {OR_AGAIN}
    ), spared AS (
        DELETE FROM leafscout.deletions USING staying_frames WHERE upload_id = id
    ), renamed AS (
        UPDATE leafscout.videos v SET upload_id = id, name = u.name
        FROM video_heirs heir JOIN leafscout.uploads u USING (id) WHERE v.sha256 = heir.sha256
    )
    UPDATE leafscout.uploads u SET
        name = heir.name || '{FRAME_MARK}' || second::numeric(9, 2), field_id = heir.field_id,
        placed_by = heir.placed_by, camera = heir.camera, method = heir.method,
        targeted = heir.targeted, excluded = heir.excluded, amended = heir.amended
    FROM staying_frames frame JOIN leafscout.uploads heir ON heir.id = heir_id
    WHERE u.id = frame.id RETURNING u.id
""")
_FORGET = text("""
    DELETE FROM leafscout.videos v WHERE sha256 = ANY(CAST(:hashes AS text[]))
        AND NOT EXISTS (SELECT FROM leafscout.uploads WHERE sha256 = v.sha256)
""")


def record_emptied_videos(connection: Connection, selection: Selection) -> None:
    """Call it once the chosen frames are recorded as deleted."""
    if handed_over := connection.scalars(_RECORD, vars(selection)).all():
        placement.place_photos(connection, handed_over)


def forget_videos(connection: Connection, hashes: list[str]) -> None:
    """Those of these videos that have no upload left would be split again, if they came back."""
    connection.execute(_FORGET, {"hashes": hashes})
