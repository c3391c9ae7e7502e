"""Pairs each video with the flight log of the same name, whichever of them arrives first.

Drones use a file name again on each new card, so a name alone is not enough. A log must last as
long as its video, serves only one video, and goes only to the latest video of its name.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, select, text, update
from sqlalchemy.dialects.postgresql import insert

from db.jobs import placement
from db.jobs.results import Columns
from db.rows import read_rows
from db.tables import FlightLog, Photo, Video, VideoFrame, VideoStem

SAME_DURATION_S = 3


class Pair(NamedTuple):
    video_sha256: str
    log_sha256: str
    fixes: list[Any]


def is_known(connection: Connection, stem: str, version: str) -> bool:
    known = exists().where(FlightLog.stem == stem, FlightLog.version == version)
    return bool(connection.scalar(select(known)))


def add(connection: Connection, **log: Any) -> None:
    placement.hold_off_commits(connection)
    connection.execute(insert(FlightLog).values(log))


def note_stems(connection: Connection, stems: Sequence[tuple[int, str]]) -> list[str]:
    """Takes each video's job with its stem, and returns the stems that are new to their video."""
    noting = """
        INSERT INTO leafscout.video_stems (stem, upload_id)
        SELECT stem, upload_id FROM unnest(:jobs, :stems) AS given (id, stem)
        JOIN leafscout.jobs USING (id) ORDER BY 1, 2 ON CONFLICT DO NOTHING RETURNING stem
    """
    given = {"jobs": [job_id for job_id, _ in stems], "stems": [stem for _, stem in stems]}
    return list(connection.scalars(text(noting), given))


def stems_of(connection: Connection, upload_id: int) -> list[str]:
    return list(connection.scalars(select(VideoStem.stem).where(VideoStem.upload_id == upload_id)))


def take_pair(connection: Connection, stems: Collection[str]) -> Pair | None:
    """Give a video that has been split the log that fits it. Commits wait from here on."""
    placement.hold_off_commits(connection)
    fitting = f"""
        SELECT v.sha256 AS video_sha256, l.sha256 AS log_sha256, l.fixes
        FROM (
            SELECT stem, max(upload_id) AS upload_id FROM leafscout.video_stems
            WHERE stem = ANY(CAST(:stems AS text[])) GROUP BY stem
        ) latest
        JOIN leafscout.uploads u ON u.id = latest.upload_id
        JOIN leafscout.videos v ON v.sha256 = u.sha256 AND v.flight_log IS NULL
        JOIN leafscout.flight_logs l ON l.stem = latest.stem AND l.fixes <> '[]'
        WHERE abs(l.duration_s - v.duration_s) <= {SAME_DURATION_S}
            AND NOT EXISTS (SELECT FROM leafscout.videos WHERE flight_log = l.sha256)
        ORDER BY l.id DESC LIMIT 1
    """
    for pair in read_rows(connection, Pair, fitting, stems=list(stems)):
        pairing = update(Video).where(Video.sha256 == pair.video_sha256)
        connection.execute(pairing.values(flight_log=pair.log_sha256))
        return pair
    return None


def frame_seconds(connection: Connection, video_sha256: str) -> dict[int, float]:
    """By each frame's upload."""
    frames = select(VideoFrame.upload_id, VideoFrame.second)
    return dict(connection.execute(frames.where(VideoFrame.video_sha256 == video_sha256)).all())


def relocate(connection: Connection, photos: Mapping[int, Columns]) -> None:
    """Change these uploads' photos. Their days, fields and sites follow."""
    for upload_id, changes in photos.items():
        connection.execute(update(Photo).where(Photo.upload_id == upload_id).values(**changes))
    if photos:
        placement.place_photos(connection, list(photos))
