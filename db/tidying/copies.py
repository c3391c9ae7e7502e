"""The record of the photos' copies in the bucket: which are there, needed, or too old to keep.

Whoever writes a copy first claims its row, and whoever deletes one holds its row until the object
is gone. So a copy is never deleted between its claim and the upload that needs it.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, func, select, text, update

from db.jobs.uploads import StoredObject
from db.rows import read_rows
from db.tables import Copy, Job

AT_ONCE = 100
GROWTH_DAYS = 7
# Longer than anything takes from writing a copy to recording its upload.
GRACE = "interval '1 day'"

# A file that a scan uploaded has its hash as its version, even before a worker has fetched it.
_ITS_UPLOADS = """
    SELECT id FROM leafscout.uploads WHERE sha256 = c.sha256
    UNION ALL SELECT id FROM leafscout.uploads WHERE sha256 IS NULL AND version = c.sha256
    UNION ALL SELECT upload_id FROM leafscout.jobs WHERE state = 'running' AND fetched = c.sha256
"""
_HAS_OUTLIVED = f"""
    removed_at IS NULL AND kept_at < now() - :kept_for AND NOT EXISTS (
        SELECT FROM ({_ITS_UPLOADS}) u JOIN leafscout.jobs j ON j.upload_id = u.id
        WHERE j.finished_at IS NULL OFFSET 0
    )
"""


class OldCopy(NamedTuple):
    kept_at: datetime
    sha256: str
    field: str | None
    """With `day`, where its photo counts."""
    day: date | None


class Stored(NamedTuple):
    photos: int
    bucket_bytes: int
    is_measured: bool
    """False until the copies of an earlier release have all been measured."""
    database_bytes: int
    bytes_added_a_day: float
    bytes_removed_a_day: float
    database_bytes_a_day: float
    """An estimate, from the database's size for each photo so far."""


def note_fetched(connection: Connection, job_id: int, sha256: str) -> bool:
    """False if the job's upload has been deleted."""
    return (
        connection.execute(update(Job).where(Job.id == job_id).values(fetched=sha256)).rowcount > 0
    )


def claim(connection: Connection, sha256: str, size_bytes: int, is_new_upload: bool) -> None:
    """Commit this before writing the copy. Only a new upload starts a kept copy's days again."""
    claiming = f"""
        INSERT INTO leafscout.copies AS c (sha256, size_bytes, check_at)
        VALUES (:sha256, :size_bytes, now() + {GRACE})
        ON CONFLICT (sha256) DO UPDATE SET
            size_bytes = excluded.size_bytes, check_at = excluded.check_at, removed_at = NULL,
            kept_at = CASE WHEN c.removed_at IS NULL AND NOT :is_new THEN c.kept_at ELSE now() END
    """
    copy = {"sha256": sha256, "size_bytes": size_bytes, "is_new": is_new_upload}
    connection.execute(text(claiming), copy)


def claim_video(connection: Connection, sha256: str, size_bytes: int) -> None:
    claim(connection, sha256, size_bytes, is_new_upload=True)
    connection.execute(update(Copy).where(Copy.sha256 == sha256).values(is_video=True))


def videos_among(connection: Connection, hashes: Collection[str]) -> Sequence[str]:
    return connection.scalars(
        select(Copy.sha256).where(Copy.is_video, Copy.sha256.in_(hashes))
    ).all()


def has_expired(connection: Connection, uploaded: StoredObject) -> bool | None:
    """Whether a diagnosed file's copy has been removed for its age. None for any other file."""
    expired = """
        SELECT c.removed_at IS NOT NULL FROM leafscout.uploads u
        JOIN leafscout.copies c ON c.sha256 = u.sha256
        JOIN leafscout.jobs j ON j.upload_id = u.id AND j.state = 'done'
        WHERE (bucket, key, version) = (:bucket, :key, :version)
    """
    return connection.scalar(text(expired), vars(uploaded))


def release(connection: Connection, hashes: Collection[str]) -> None:
    """Uploads of these photos have been deleted, so nothing may need their copies."""
    releasing = """
        INSERT INTO leafscout.copies (sha256, check_at)
        SELECT unnest(CAST(:hashes AS text[])), now()
        ON CONFLICT (sha256) DO UPDATE SET check_at = excluded.check_at
    """
    connection.execute(text(releasing), {"hashes": sorted(set(hashes))})


def due_a_check(connection: Connection) -> Sequence[str]:
    due = select(Copy.sha256).where(Copy.check_at <= func.now())
    return connection.scalars(due.order_by(Copy.check_at).limit(AT_ONCE)).all()


def take_unneeded(connection: Connection, hashes: Collection[str]) -> dict[str, bool]:
    """Lock those of the copies that are still due a check.

    Returns the ones to delete, each with whether crops may have taken its place.
    """
    due = select(Copy.sha256, Copy.removed_at.is_not(None)).order_by(Copy.sha256)
    due = due.where(Copy.check_at <= func.now(), Copy.sha256.in_(hashes))
    taken = dict(connection.execute(due.with_for_update()).all())
    settling = f"""
        UPDATE leafscout.copies c SET check_at = NULL
        WHERE sha256 = ANY(:hashes) AND EXISTS ({_ITS_UPLOADS})
            AND NOT EXISTS (SELECT FROM leafscout.videos WHERE sha256 = c.sha256)
        RETURNING sha256
    """
    needed = set(connection.scalars(text(settling), {"hashes": list(taken)}))
    return {sha256: taken[sha256] for sha256 in taken.keys() - needed}


def note_deleted(connection: Connection, hashes: Collection[str]) -> None:
    """A worker may still be writing one of them, so each is deleted once more, a day later."""
    noting = f"""
        DELETE FROM leafscout.copies WHERE sha256 = ANY(:hashes) AND removed_at IS NOT NULL;
        UPDATE leafscout.copies SET removed_at = now(), size_bytes = 0, check_at = now() + {GRACE}
        WHERE sha256 = ANY(:hashes)
    """
    connection.execute(text(noting), {"hashes": list(hashes)})


def older_than(connection: Connection, kept_for: timedelta, after: OldCopy | None) -> list[OldCopy]:
    """The next few copies that have outlived their time, and that no job waits for."""
    old = f"""
        SELECT c.kept_at, c.sha256, f.name AS field, u.day FROM (
            SELECT * FROM leafscout.copies c WHERE {_HAS_OUTLIVED}
                {"AND (kept_at, sha256) > (:kept_at, :sha256)" if after else ""}
            ORDER BY kept_at, sha256 LIMIT {AT_ONCE}
        ) c
        LEFT JOIN leafscout.photos p USING (sha256)
        LEFT JOIN leafscout.uploads u ON u.id = p.upload_id
        LEFT JOIN leafscout.fields f ON f.id = u.field_id
        ORDER BY c.kept_at, c.sha256
    """
    return read_rows(
        connection, OldCopy, old, kept_for=kept_for, **after._asdict() if after else {}
    )


def take_outlived(
    connection: Connection, hashes: Collection[str], kept_for: timedelta
) -> list[str]:
    """Lock those of the copies that are still too old to keep."""
    taking = f"""
        SELECT sha256 FROM leafscout.copies c WHERE sha256 = ANY(:hashes) AND {_HAS_OUTLIVED}
        FOR UPDATE SKIP LOCKED
    """
    return list(connection.scalars(text(taking), {"hashes": list(hashes), "kept_for": kept_for}))


def note_expired(connection: Connection, crops_bytes: Mapping[str, int]) -> None:
    expiring = """
        UPDATE leafscout.copies c SET removed_at = now(), size_bytes = kept.size_bytes
        FROM unnest(CAST(:hashes AS text[]), CAST(:sizes AS bigint[])) AS kept (sha256, size_bytes)
        WHERE c.sha256 = kept.sha256
    """
    sizes = {"hashes": list(crops_bytes), "sizes": list(crops_bytes.values())}
    connection.execute(text(expiring), sizes)


def take_unmeasured(connection: Connection) -> list[str]:
    unmeasured = select(Copy.sha256).where(Copy.size_bytes.is_(None)).limit(AT_ONCE)
    return list(connection.scalars(unmeasured.with_for_update(skip_locked=True)))


def note_size(connection: Connection, sha256: str, size_bytes: int) -> None:
    connection.execute(update(Copy).where(Copy.sha256 == sha256).values(size_bytes=size_bytes))


def read_stored(connection: Connection) -> Stored:
    """It reads a few rows for each day, and none for each photo."""
    stored = f"""
        SELECT
            coalesce(sum(photos_added - photos_removed), 0) AS photos,
            coalesce(sum(bytes_added - bytes_removed), 0)::bigint AS bucket_bytes,
            (SELECT min(sha256) IS NULL FROM leafscout.copies WHERE size_bytes IS NULL)
                AS is_measured,
            (SELECT bytes FROM tables) AS database_bytes,
            coalesce(sum(bytes_added * lately), 0) AS bytes_added_a_day,
            coalesce(sum(bytes_removed * lately), 0) AS bytes_removed_a_day,
            coalesce(
                (SELECT bytes FROM tables) * sum(photos_added * lately)
                    / nullif(sum(photos_added), 0), 0
            ) AS database_bytes_a_day
        FROM (
            SELECT *, (day > current_date - {GROWTH_DAYS})::int::float8
                / least(greatest(current_date - min(day) OVER (), 0) + 1, {GROWTH_DAYS}) AS lately
            FROM leafscout.storage_days
        ) days
    """
    tables = """
        SELECT sum(pg_total_relation_size(oid))::bigint AS bytes FROM pg_class
        WHERE relnamespace = 'leafscout'::regnamespace AND relkind = 'r'
    """
    return read_rows(connection, Stored, f"WITH tables AS ({tables}) {stored}")[0]
