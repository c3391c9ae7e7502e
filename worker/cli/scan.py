"""`leafscout scan`."""

from collections import Counter
from collections.abc import Sized
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from db import summaries
from db.jobs.tally import Tally, VideoTally
from errors import LeafscoutError
from reports.summary import counted
from reports.text import printable
from worker.cli.options import CameraName, FieldName, ReportPath, example
from worker.cli.report import report_path, summarise
from worker.fields import FieldRegistry, clean_name
from worker.ingest.arrivals import PhotoHints, assignment_of
from worker.ingest.discovery import Found, Source, find_in_bucket, find_on_disk
from worker.ingest.scans import DELETED, scanning
from worker.jobs.supervisor import temporary_worker
from worker.services import Services
from worker.settings import read_settings

PRINTED_FAILURES = 20

app = Typer()


@app.command(epilog=example("scan ~/flight --field north"))
def scan(
    source: Annotated[
        str,
        Argument(
            metavar="PATH_OR_S3_URL", help="A photo, a video, a folder or s3://BUCKET/FOLDER."
        ),
    ],
    field: FieldName = None,
    camera: CameraName = None,
    method: Annotated[
        Literal["drone", "fixed_camera", "handheld"] | None,
        Option(case_sensitive=False, help="How they were taken, if the photos do not say."),
    ] = None,
    targeted: Annotated[
        bool, Option("--targeted", help="They are aimed at sick plants: leave out of incidence.")
    ] = False,
    time_zone: Annotated[
        str | None,
        Option(metavar="ZONE", help="The field's, such as Europe/Rome. At first, this machine's."),
    ] = None,
    restore: Annotated[
        bool, Option("--restore", help="Take photos again that were deleted, or removed for age.")
    ] = False,
    out: ReportPath = None,
) -> None:
    hints = PhotoHints(field=field, camera=camera, method=method, targeted=targeted)
    path = report_path(out, "scan" if hints.field is None else clean_name("--field", hints.field))
    services = Services(read_settings())
    found = _find(services, source)
    services.check()
    tally = Tally(expected_field=_open_field(services, hints.field, time_zone))
    with temporary_worker(services) as worker:
        with scanning(services, worker, tally) as scan:
            scan.submit(found, assignment_of(services, hints), restore)
        status = conclude(services, tally, path, "photo")
    raise Exit(status)


def _find(services: Services, source: str) -> Found[Source]:
    found: Found[Source]
    if source.lower().startswith("s3://"):
        found = find_in_bucket(services.storage, source)
    elif not source or "://" in source:
        raise LeafscoutError(f"'{source}' is neither a path nor an s3:// URL")
    else:
        found = find_on_disk(Path(source).expanduser())
    photos = iter(found.photos)
    if (first := next(photos, None)) is None:
        others = f" (skipped: {_kinds(found.skipped)})" if found.skipped else ""
        wanted = f"JPEG, PNG, TIFF, WebP or HEIC photos in {source}, nor MP4 or MOV videos"
        raise LeafscoutError(f"no {wanted}{others}")
    return (
        found if isinstance(found.photos, Sized) else replace(found, photos=chain([first], photos))
    )


def _open_field(services: Services, typed: str | None, time_zone: str | None) -> str | None:
    """The field's name as it was first spelt."""
    if typed is None:
        if time_zone:
            raise LeafscoutError("--time-zone needs --field")
        return None
    with services.database.begin() as connection:
        registry = FieldRegistry(connection)
        field = registry.get_or_create(typed)
        if time_zone:
            registry.update(field.id, {"time_zone": time_zone})
    return field.name


def _kinds(skipped: Counter[str]) -> str:
    return ", ".join(f"{count:,} x {kind}" for kind, count in skipped.most_common())


def _video_words(tally: VideoTally) -> str:
    words = f"{counted(tally.videos, 'video')} gave {counted(tally.frames, 'photo')}"
    words += f", {tally.frames_with_position or 'none'} with a position."
    if tally.with_flight_log:
        words += f" {counted(tally.with_flight_log, 'flight log')} gave positions and times."
    return words


def conclude(services: Services, tally: Tally, report: Path, kind: str) -> int:
    """Account for every file, and summarise their surveys. Returns 1 if any photo failed."""
    failures, skipped = sorted(tally.failures), +tally.skipped
    line = f"This scan: {counted(tally.done, kind)} done, {len(failures):,} failed"
    line += f", {skipped.total():,} skipped" + (f" ({_kinds(skipped)})" if skipped else "")
    print(printable(f"{line}."))
    for name, reason in failures[:PRINTED_FAILURES]:
        print(printable(f"  failed: {name}: {reason}"))
    if len(failures) > PRINTED_FAILURES:
        print(f"  and {len(failures) - PRINTED_FAILURES:,} more: see `leafscout jobs`")
    if tally.videos:
        print(_video_words(tally.videos))
    if tally.in_other_fields:
        print("A photo counts under one field. `leafscout amend` moves it to another.")
    if skipped[DELETED]:
        print("To bring deleted photos back, scan them with --restore.")
    if tally.days:
        summaries.refresh(services.database, scanned=tally.days.keys())
        summarise(services, tally.days, report)
    return int(bool(failures))
