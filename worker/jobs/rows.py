"""Turns the pipeline's findings into the database's rows."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from db.jobs.ledger import LeasedJob
from db.jobs.results import JobResult
from errors import LeafscoutError
from models.photo.decoding import DamagedPhotoError
from models.photo.metadata import Metadata
from models.pipeline.findings import Findings, Leaf, Lesion
from models.pipeline.quality import ADVICE
from models.video.flight_log import FlightLog
from models.video.kept_frames import KeptFrame, Split


def job_result(job: LeasedJob, sha256: str | None, outcome: Findings | LeafscoutError) -> JobResult:
    """`sha256` is None if the photo could not be fetched."""
    if isinstance(outcome, Findings):
        return JobResult(
            job=job,
            photo=_photo(sha256, outcome.metadata, outcome.width, outcome.height),
            result={"quality": outcome.quality, "advice": ADVICE.get(outcome.quality)},
            leaves=[(_leaf(leaf), list(map(_outlined, leaf.lesions))) for leaf in outcome.leaves],
            fingerprint=vars(outcome.fingerprint) if outcome.fingerprint else None,
        )
    photo = _photo(sha256, outcome.metadata) if isinstance(outcome, DamagedPhotoError) else None
    return JobResult(job=job, reason=str(outcome), photo=photo)


def clock_and_offset(moment: datetime | None) -> tuple[datetime | None, int | None]:
    """A time with no offset is stored as it is, and read in whichever zone its field has."""
    offset = moment.utcoffset() if moment else None
    offset_min = None if offset is None else offset // timedelta(minutes=1)
    return moment and moment.replace(tzinfo=None), offset_min


def frame_photo(split: Split, frame: KeptFrame) -> dict[str, Any]:
    start = split.metadata
    taken_at = start.taken_at and start.taken_at + timedelta(seconds=frame.second)
    row = _photo(frame.sha256, replace(start, taken_at=taken_at))
    row["position_is_of_video"] = start.latitude is not None
    return row | logged_columns(split.subtitles, frame.second) if split.subtitles.fixes else row


def logged_columns(flight: FlightLog, second: float) -> dict[str, Any]:
    """What a log knows of a frame, which overrules what the video's container says."""
    metadata, is_own_position = flight.at(second)
    row = {name: value for name, value in _photo(None, metadata).items() if value is not None}
    if metadata.taken_at:
        row["utc_offset_min"] = None
    if metadata.latitude is not None:
        row["position_is_of_video"] = not is_own_position
    return row


def _photo(
    sha256: str | None, metadata: Metadata, width: int | None = None, height: int | None = None
) -> dict[str, Any]:
    clock, offset_min = clock_and_offset(metadata.taken_at)
    return {
        "sha256": sha256,
        "width": width,
        "height": height,
        "camera_clock": clock,
        "utc_offset_min": offset_min,
    } | {name: value for name, value in vars(metadata).items() if name != "taken_at"}


def _leaf(leaf: Leaf) -> dict[str, Any]:
    own = ("outcome", "diagnosis", "confidence", "ranked", "severity_pct")
    row = _outlined(leaf) | {name: getattr(leaf, name) for name in own}
    return row | {"candidates": leaf.candidates or None}


def _outlined(found: Leaf | Lesion) -> dict[str, Any]:
    box = dict(zip(("x0", "y0", "x1", "y1"), found.box, strict=True))
    return box | {"area_px": found.area_px, "score": found.score, "outline": found.outline}
