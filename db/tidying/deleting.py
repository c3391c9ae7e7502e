"""Deletes photos' rows, in steps that each leave the database whole.

1. `record` marks the chosen uploads as deleted. Whoever comes next can do the other steps.
2. `cancel_jobs` takes them from the workers.
3. `hide` takes them out of every figure at once.
4. `purge_some` deletes a few of them, and is repeated.

An upload of the same bytes that was not chosen stays, and the photo then counts under that one.
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, select, text

from db.jobs import placement
from db.queries.selection import IS_SELECTED, Selection
from db.rows import read_rows
from db.tables import UNASSIGNED_ID, Deletion
from db.tidying import copies
from db.tidying.alert_states import forget_emptied_surveys
from db.tidying.videos import EMPTIED_VIDEOS, OR_AGAIN, forget_videos, record_emptied_videos

PURGED_AT_ONCE = 50

# A copy is where its photo is, unless it was sent to another field by name. The upload of a video
# that gave frames is in no field or day of its own.
_CHOSEN = f"""
    SELECT * FROM (
        SELECT
            u.id, u.bucket, u.key, u.version, u.sha256, u.name AS photo, f.id AS field_id,
            f.name AS field, CASE WHEN follows THEN held.day ELSE u.day END AS day,
            coalesce(held.id <> u.id, v.sha256 IS NOT NULL) AS is_copy,
            coalesce(v.upload_id = u.id AND NOT v.is_live_photo, false) AS gave_frames
        FROM leafscout.uploads u
        LEFT JOIN leafscout.photos p USING (sha256)
        LEFT JOIN leafscout.videos v ON v.sha256 = u.sha256
        LEFT JOIN leafscout.uploads held ON held.id = p.upload_id
        CROSS JOIN LATERAL (
            SELECT held.id IS NOT NULL AND u.field_id IN ({UNASSIGNED_ID}, held.field_id) AS follows
        ) copy
        JOIN leafscout.fields f ON f.id = CASE WHEN follows THEN held.field_id ELSE u.field_id END
        WHERE cardinality(CAST(:fields AS text[])) = 0 OR u.field_id = ANY (
            {UNASSIGNED_ID}::bigint
                || ARRAY(SELECT id FROM leafscout.fields WHERE name = ANY(:fields))
        )
    ) placed
    WHERE {IS_SELECTED} AND NOT gave_frames
"""
_MARKED = "SELECT upload_id FROM leafscout.deletions WHERE upload_id IS NOT NULL"


class DoomedDay(NamedTuple):
    field: str
    day: date
    photos: int
    leaves: int
    reviews: int
    copies: int
    """Further uploads of photos that are counted under another upload."""
    uploaded_elsewhere: int
    """Of the photos, those that stay under an upload that was not chosen."""


def describe(connection: Connection, selection: Selection) -> list[DoomedDay]:
    days = f"""
        WITH chosen AS MATERIALIZED ({_CHOSEN}), {EMPTIED_VIDEOS}, staying AS MATERIALIZED (
            SELECT sha256 FROM chosen JOIN staying_frames USING (id)
            UNION SELECT sha256 FROM (
                SELECT u.id, sha256 FROM leafscout.uploads u JOIN chosen USING (sha256)
                EXCEPT SELECT id, sha256 FROM chosen
            ) others
        )
        SELECT
            field, day, count(*) FILTER (WHERE NOT is_copy) AS photos,
            coalesce(sum(found.leaves), 0)::bigint AS leaves,
            coalesce(sum(found.reviews), 0)::bigint AS reviews,
            count(*) FILTER (WHERE is_copy) AS copies,
            count(staying.sha256) FILTER (WHERE NOT is_copy) AS uploaded_elsewhere
        FROM chosen c
        LEFT JOIN staying USING (sha256)
        LEFT JOIN LATERAL (
            SELECT
                (SELECT count(*) FROM leafscout.leaves WHERE result_id = p.result_id) AS leaves,
                (SELECT count(*) FROM leafscout.corrections WHERE sha256 = p.sha256) AS reviews
            FROM leafscout.placed_photos p WHERE photo_id = c.id AND staying.sha256 IS NULL OFFSET 0
        ) found ON true
        GROUP BY field, day ORDER BY field, day
    """
    return read_rows(connection, DoomedDay, days, **vars(selection))


def record(connection: Connection, selection: Selection) -> int:
    """From here on the uploads cannot arrive again, and any removal finishes deleting them."""
    recording = f"""
        INSERT INTO leafscout.deletions (bucket, key, version, field_id, day, upload_id)
        SELECT bucket, key, version, field_id, day, id FROM ({_CHOSEN}) chosen ORDER BY id
        {OR_AGAIN}
    """
    placement.hold_off_commits(connection)
    recorded = connection.execute(text(recording), vars(selection)).rowcount
    record_emptied_videos(connection, selection)
    return recorded


def is_unfinished(connection: Connection) -> bool:
    first = select(Deletion.upload_id).where(Deletion.upload_id.is_not(None))
    return connection.scalar(first.order_by(Deletion.upload_id).limit(1)) is not None


def cancel_jobs(connection: Connection) -> None:
    """A worker that is running one of them finds its lease gone, and stores nothing."""
    placement.hold_off_commits(connection)
    cancelling = f"""
        DELETE FROM leafscout.jobs WHERE upload_id IN ({_MARKED}) AND finished_at IS NULL
        RETURNING fetched
    """
    copies.release(connection, [each for each in connection.scalars(text(cancelling)) if each])


def hide(connection: Connection) -> None:
    """Half a survey is never shown, and raises no alert. Workers go on meanwhile."""
    _hand_over(connection, connection.scalars(text(_MARKED)).all())
    hiding = f"""
        UPDATE leafscout.uploads SET excluded = true WHERE NOT excluded AND id IN ({_MARKED})
    """
    connection.execute(text(hiding))
    forget_emptied_surveys(connection)


def purge_some(connection: Connection) -> int:
    """Workers wait only for these few. Returns the number of uploads that went."""
    placement.hold_off_commits(connection)
    ids = connection.scalars(text(f"{_MARKED} ORDER BY 1 DESC LIMIT {PURGED_AT_ONCE}")).all()
    if not ids:
        return 0
    # A copy of one of them may have been stored since they were hidden.
    _hand_over(connection, ids)
    purging = """
        DELETE FROM leafscout.uploads WHERE id = ANY(:ids)
        RETURNING coalesce(sha256, (SELECT sha256 FROM leafscout.copies WHERE sha256 = version))
    """
    hashes = [each for each in connection.scalars(text(purging), {"ids": ids}) if each]
    copies.release(connection, hashes)
    forget_videos(connection, hashes)
    return len(ids)


def _hand_over(connection: Connection, upload_ids: Sequence[int]) -> None:
    """Each of their photos that has another upload passes to it."""
    if heirs := connection.scalars(_HAND_OVER, {"ids": upload_ids}).all():
        placement.place_photos(connection, heirs)


_HAND_OVER = text("""
    WITH heirs AS (
        SELECT gone.id AS gone_id, coalesce(gone.same_view_as, gone.id) AS site, heir.id
        FROM leafscout.uploads gone JOIN leafscout.photos p ON p.upload_id = gone.id
        CROSS JOIN LATERAL (
            SELECT id FROM leafscout.uploads u WHERE sha256 = p.sha256 AND NOT EXISTS (
                SELECT FROM leafscout.deletions WHERE upload_id = u.id OFFSET 0
            )
            ORDER BY placed_by DESC, id LIMIT 1
        ) heir
        WHERE gone.id = ANY(CAST(:ids AS bigint[]))
    ), photos AS (
        UPDATE leafscout.photos SET upload_id = id FROM heirs WHERE upload_id = gone_id
    ), fingerprints AS (
        UPDATE leafscout.fingerprints SET upload_id = id FROM heirs WHERE upload_id = gone_id
    )
    UPDATE leafscout.uploads u SET same_view_as = site FROM heirs WHERE u.id = heirs.id
    RETURNING u.id
""")
