"""Ends a video's job and queues its frames, in one transaction.

A video therefore has all the frames of one attempt, or none. It does not matter that another
attempt, with another decoder, would have chosen other frames or given them other bytes.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Connection, delete, exists, select, text, update
from sqlalchemy.dialects.postgresql import insert

from db.jobs import ledger, placement, results, uploads
from db.jobs.ledger import LeasedJob
from db.jobs.results import Columns
from db.rows import read_rows
from db.tables import FRAME_MARK, Deletion, Photo, Priority, Upload, Video

# A video's many frames wait behind any photo that is uploaded by itself.
_ADD_FRAMES = text(f"""
    WITH given AS (
        SELECT * FROM unnest(:keys, :hashes, CAST(:seconds AS float8[])) AS f (key, sha256, second)
    ), added AS (
        INSERT INTO leafscout.uploads (
            bucket, key, version, name, uploaded_at, field_id, placed_by, camera, method, targeted,
            excluded, amended, given_clock, given_offset_min, name_clock, bundle_id
        )
        SELECT
            :bucket, f.key, f.sha256, name || '{FRAME_MARK}' || second::numeric(9, 2), uploaded_at,
            field_id, placed_by, camera, method, targeted, excluded, amended,
            given_clock + second * interval '1 s', given_offset_min,
            name_clock + second * interval '1 s', bundle_id
        FROM leafscout.uploads u, given f WHERE u.id = :upload_id ORDER BY second
        ON CONFLICT DO NOTHING RETURNING id, version AS sha256, bundle_id
    ), frames AS (
        INSERT INTO leafscout.video_frames (upload_id, video_sha256, second)
        SELECT id, :video, second FROM added JOIN given USING (sha256)
    ), queued AS (
        INSERT INTO leafscout.jobs (upload_id, bundle_id, priority, run_id)
        SELECT added.id, added.bundle_id, greatest(priority, {Priority.SCAN}), run_id
        FROM added, leafscout.jobs j WHERE j.id = :job_id ORDER BY added.id
        RETURNING id, upload_id
    )
    SELECT sha256, upload_id, queued.id AS job_id FROM queued JOIN added ON added.id = upload_id
""")


@dataclass(frozen=True, kw_only=True)
class StoredFrame:
    key: str
    second: float
    photo: Columns


@dataclass(frozen=True, kw_only=True)
class StoredSplit:
    """A video's frames, which are in the bucket already."""

    duration_s: float
    bucket: str
    frames: Sequence[StoredFrame]


def is_split(connection: Connection, sha256: str) -> bool:
    return bool(connection.scalar(select(exists().where(Video.sha256 == sha256))))


def commit(
    connection: Connection, lease: UUID, job: LeasedJob, sha256: str, split: StoredSplit | None
) -> list[int] | None:
    """Returns the frames' new jobs, or None if the lease was lost. A copy needs no `split`."""
    placement.hold_off_commits(connection)
    is_deleted = connection.scalar(select(exists().where(Deletion.upload_id == job.upload_id)))
    # If what this one is a copy of has just been deleted, it must be split after all.
    if is_deleted or not (split or is_split(connection, sha256)):
        ledger.hand_back(connection, lease, None)
    if not ledger.finish(connection, lease, {job.id: None}):
        return None
    # Until now, an earlier failure may have stood for these bytes.
    connection.execute(delete(Photo).where(Photo.sha256 == sha256, Photo.width.is_(None)))
    reading = update(Upload).where(Upload.id == job.upload_id).values(sha256=sha256)
    name = connection.scalar(reading.returning(Upload.name))
    if split is None or is_split(connection, sha256):
        uploads.pass_on_to_frames(connection, [job.upload_id])
        return []
    video = insert(Video).values(sha256=sha256, name=name, upload_id=job.upload_id)
    connection.execute(video.values(duration_s=split.duration_s, is_live_photo=not split.frames))
    return _add_frames(connection, job, sha256, split) if split.frames else []


def _add_frames(
    connection: Connection, job: LeasedJob, sha256: str, split: StoredSplit
) -> list[int]:
    photos = {frame.photo["sha256"]: frame.photo for frame in split.frames}
    frames = {
        "keys": [frame.key for frame in split.frames],
        "hashes": list(photos),
        "seconds": [frame.second for frame in split.frames],
    }
    video = {"bucket": split.bucket, "video": sha256, "upload_id": job.upload_id, "job_id": job.id}
    if added := connection.execute(_ADD_FRAMES, frames | video).all():
        # Their positions and times are stored now, because the JPEGs hold none.
        rows = [{**photos[each.sha256], "upload_id": each.upload_id} for each in added]
        results.store_photos(connection, rows)
        placement.place_photos(connection, [each.upload_id for each in added])
    return sorted(each.job_id for each in added)


class VideoOutcome(NamedTuple):
    """Of a video's job that is done."""

    sha256: str
    is_copy: bool
    is_live_photo: bool
    has_flight_log: bool


def outcomes(connection: Connection, job_ids: Collection[int]) -> list[VideoOutcome]:
    done = """
        SELECT
            sha256, v.upload_id <> u.id AS is_copy, is_live_photo,
            flight_log IS NOT NULL AS has_flight_log
        FROM leafscout.jobs j JOIN leafscout.uploads u ON u.id = j.upload_id
        JOIN leafscout.videos v USING (sha256) WHERE j.id = ANY(CAST(:ids AS bigint[]))
    """
    return read_rows(connection, VideoOutcome, done, ids=list(job_ids))


class FrameJob(NamedTuple):
    id: int
    finished_at: datetime | None
    has_position: bool


def frame_jobs(connection: Connection, hashes: Collection[str]) -> list[FrameJob]:
    """The first job of each frame of these videos, in the frames' order."""
    jobs = """
        SELECT DISTINCT ON (upload_id) j.id, finished_at, latitude IS NOT NULL AS has_position
        FROM leafscout.video_frames
        JOIN leafscout.jobs j USING (upload_id) JOIN leafscout.photos USING (upload_id)
        WHERE video_sha256 = ANY(CAST(:hashes AS text[])) ORDER BY upload_id, j.id
    """
    return read_rows(connection, FrameJob, jobs, hashes=list(hashes))
