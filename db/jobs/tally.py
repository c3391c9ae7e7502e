"""What became of a set of jobs."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from db.jobs import videos
from db.rows import read_rows

JOBS_WITH_PHOTOS = """
    leafscout.jobs j
    JOIN leafscout.uploads u ON u.id = j.upload_id
    LEFT JOIN leafscout.photos held USING (sha256)
    LEFT JOIN LATERAL (
        SELECT * FROM leafscout.placed_photos
        WHERE photo_id = coalesce(held.upload_id, (
            SELECT min(upload_id) FROM leafscout.video_frames WHERE video_sha256 = u.sha256
        ), u.id)
        LIMIT 1
    ) p ON true
"""
"""A video that has been split has its first frame for `p`, or none."""
VIDEO_COPY = "copy of a video"


class _JobGroup(NamedTuple):
    field: str
    day: date
    excluded: bool
    copy: bool
    reason: str
    failed: str | None
    """The photo's name, if it failed."""
    jobs: int


@dataclass(frozen=True, kw_only=True)
class VideoTally:
    videos: int
    with_flight_log: int
    frames: int
    frames_with_position: int


@dataclass
class Tally:
    """Its size does not grow with the photos that are done."""

    expected_field: str | None
    done: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[str, str]] = field(default_factory=list)
    """Each one's name and reason."""
    days: dict[str, set[date]] = field(default_factory=lambda: defaultdict(set))
    """The days of each field on which the photos fall."""
    in_other_fields: int = 0
    """The skipped photos that were counted under another field before."""
    videos: VideoTally | None = None

    def add(self, connection: Connection, job_ids: Collection[int], fresh: bool) -> None:
        """Count jobs that have ended: during this scan if they are `fresh`, or else before it."""
        groups = f"""
            SELECT
                p.field, p.day, p.excluded, p.photo_id <> u.id AS copy, p.reason,
                CASE WHEN p.state = 'failed' THEN u.name END AS failed, count(*) AS jobs
            FROM {JOBS_WITH_PHOTOS} WHERE j.id = ANY(:ids)
                AND NOT EXISTS (SELECT FROM leafscout.videos WHERE sha256 = u.sha256)
            GROUP BY 1, 2, 3, 4, 5, 6
        """
        for group in read_rows(connection, _JobGroup, groups, ids=list(job_ids)) if job_ids else []:
            if self.expected_field not in (None, group.field):
                self.skipped[f"already in field {group.field}"] += group.jobs
                self.in_other_fields += group.jobs
            elif group.excluded:
                self.skipped["excluded"] += group.jobs
            else:
                self.days[group.field].add(group.day)
                self._count(group, fresh)

    def add_videos(
        self, connection: Connection, job_ids: Collection[int], began_at: datetime
    ) -> set[int]:
        """Count videos that have ended. Returns the frames' jobs that had not by `began_at`."""
        # Only a video that failed stands as a photo.
        self.add(connection, job_ids, fresh=False)
        outcomes = videos.outcomes(connection, job_ids)
        self.skipped["clip of a Live Photo"] += sum(each.is_live_photo for each in outcomes)
        split = [each for each in outcomes if not each.is_live_photo]
        self.skipped[VIDEO_COPY] += sum(each.is_copy for each in split)
        has_log = {each.sha256: each.has_flight_log for each in split}
        frames = videos.frame_jobs(connection, has_log)
        earlier = {job.id for job in frames if job.finished_at and job.finished_at < began_at}
        self.add(connection, earlier, fresh=False)
        if split:
            self.videos = VideoTally(
                videos=len(has_log),
                with_flight_log=sum(has_log.values()),
                frames=len(frames),
                frames_with_position=sum(job.has_position for job in frames),
            )
        return {job.id for job in frames} - earlier

    def _count(self, group: _JobGroup, fresh: bool) -> None:
        if group.copy:
            self.skipped["copy of a photo"] += group.jobs
        elif group.failed:
            self.failures += [(group.failed, group.reason)] * group.jobs
        elif fresh:
            self.done += group.jobs
        else:
            self.skipped["already done"] += group.jobs


def job_outcome(connection: Connection, job_id: int) -> dict[str, Any] | None:
    """The answer to `GET /jobs/ID`, whose type is the API's `Job`."""
    job = connection.execute(
        text(f"""
            SELECT
                j.id, u.name AS photo, j.state, j.reason, j.bundle_id AS bundle, u.sha256,
                coalesce(p.field, f.name) AS field, coalesce(p.day, u.day) AS day,
                coalesce(p.taken_at, u.taken_at) AS taken_at,
                p.latitude, p.longitude, p.width, p.height, r.quality, r.advice,
                r.id AS result_id, b.estimates_severity AS severity_is_estimate,
                CASE WHEN j.state = 'failed' THEN j.reason END AS error
            FROM {JOBS_WITH_PHOTOS}
            JOIN leafscout.fields f ON f.id = u.field_id
            LEFT JOIN leafscout.results r ON r.sha256 = u.sha256 AND r.bundle_id = j.bundle_id
            LEFT JOIN leafscout.bundles b ON b.id = r.bundle_id
            WHERE j.id = :id
        """),
        {"id": job_id},
    ).first()
    if job is None:
        return None
    leaves = text("""
        SELECT ARRAY[x0, y0, x1, y1] AS box, l.*, ARRAY(
            SELECT json_build_object(
                'box', ARRAY[x0, y0, x1, y1], 'area_px', area_px, 'score', score
            )
            FROM leafscout.lesions WHERE leaf_id = l.id ORDER BY number
        ) AS lesions
        FROM leafscout.unpacked_leaves l WHERE result_id = :id ORDER BY id
    """)
    found = connection.execute(leaves, {"id": job.result_id})
    listed = [leaf._asdict() | {"candidates": leaf.candidates or []} for leaf in found]
    frames = [frame.id for frame in videos.frame_jobs(connection, [job.sha256])]
    return job._asdict() | {"leaves": listed, "frames": frames}


def jobs_of_key(connection: Connection, bucket: str, key: str) -> list[int]:
    """The latest first."""
    jobs = text("""
        SELECT j.id FROM leafscout.jobs j JOIN leafscout.uploads u ON u.id = j.upload_id
        WHERE bucket = :bucket AND key = :key ORDER BY uploaded_at DESC, j.id DESC LIMIT 100
    """)
    return list(connection.scalars(jobs, {"bucket": bucket, "key": key}))
