"""Turns the pipeline's findings into the database's rows."""

from datetime import datetime, timedelta
from typing import Any

from db.jobs.ledger import LeasedJob
from db.jobs.results import JobResult
from errors import LeafscoutError
from models.photo.decoding import DamagedPhotoError
from models.photo.metadata import Metadata
from models.pipeline.findings import Findings, Leaf, Lesion
from models.pipeline.quality import ADVICE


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
