"""`leafscout scan`."""

import unicodedata
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from sqlalchemy import Connection
from tzlocal import get_localzone_name

from db import fields, progress
from db.ledger import Assignment, Enqueued
from db.surveys import days_of_jobs
from models.errors import LeafscoutError
from reports.summary import counted
from reports.text import printable
from worker.commands.report import report_path, summarise
from worker.companion import Companion
from worker.intake import Found, find_in_bucket, find_on_disk
from worker.scanning import scanning
from worker.services import Services
from worker.settings import read_settings

LONGEST_NAME = 200
PRINTED_FAILURES = 20


def scan_photos(
    source: str,
    field: str,
    camera: str | None,
    method: str | None,
    targeted: bool,
    time_zone: str | None,
    out: Path | None,
) -> int:
    """Returns the exit status: 1 if any photo failed."""
    field, camera = _name("--field", field), None if camera is None else _name("--camera", camera)
    path = report_path(out, field)
    services = Services(read_settings())
    found = _find(services, source)
    services.check()
    with services.database.begin() as connection:
        field_id, field = _open_field(connection, field, time_zone)
    assignment = Assignment(field_id=field_id, camera=camera, method=method, targeted=targeted)

    # No other machine's worker could reach a local server.
    with Companion(services, all_local=False) if services.local else nullcontext() as companion:
        with scanning(services, companion) as scan:
            jobs = scan.submit(found, assignment)
        with services.database.connect() as connection:
            days = days_of_jobs(connection, field, jobs.new + jobs.known)
            failed = _print_tally(connection, found, jobs, field_id)
        if days:
            summarise(services, {field: days}, path)
    return int(failed)


def _name(option: str, typed: str) -> str:
    """One spelling for names that look the same."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not 0 < len(name) <= LONGEST_NAME or printable(name) != name:
        raise LeafscoutError(f"{option} needs a name of 1 to {LONGEST_NAME} printable characters")
    return name


def _find(services: Services, source: str) -> Found:
    if source.lower().startswith("s3://"):
        found = find_in_bucket(services.storage, source)
    elif not source or "://" in source:
        raise LeafscoutError(f"'{source}' is neither a path nor an s3:// URL")
    else:
        found = find_on_disk(Path(source).expanduser())
    if not found.photos:
        others = f" (skipped: {_kinds(found.skipped)})" if found.skipped else ""
        raise LeafscoutError(f"no JPEG, PNG, TIFF, WebP or HEIC photos in {source}{others}")
    return found


def _open_field(connection: Connection, name: str, time_zone: str | None) -> tuple[int, str]:
    zone = fields.known_time_zone(connection, time_zone or get_localzone_name() or "UTC")
    if time_zone and not zone:
        raise LeafscoutError(f"{time_zone} is not a time zone: give one such as Europe/Rome")
    field = fields.ensure_field(connection, name, zone or "UTC", synthetic=False)
    if field.synthetic:
        raise LeafscoutError(f"{field.name} is the demo's field: choose another name")
    if time_zone and zone:
        fields.set_time_zone(connection, field.id, zone)
    return field.id, field.name


def _kinds(skipped: Counter[str]) -> str:
    return ", ".join(f"{count:,} x {kind}" for kind, count in skipped.most_common())


def _print_tally(connection: Connection, found: Found, jobs: Enqueued, field_id: int) -> bool:
    """Account for every file, and return whether any failed."""
    new = set(jobs.new)
    earlier = set(jobs.known) - new
    now, before = (progress.tally(connection, each, field_id) for each in (new, earlier))
    failures = sorted(now.failures + before.failures)
    # Local files with the same bytes share one job.
    copies = now.copies + before.copies + len(found.photos) - len(new) - len(earlier)
    skipped = found.skipped + Counter({"already done": before.done, "copy of a photo": copies})
    for other, count in (now.elsewhere + before.elsewhere).items():
        skipped[f"already in field {other}"] = count
    line = f"This scan: {counted(now.done, 'photo')} done, {len(failures):,} failed"
    line += f", {skipped.total():,} skipped" + (f" ({_kinds(skipped)})" if skipped else "")
    print(printable(f"{line}."))
    for name, reason in failures[:PRINTED_FAILURES]:
        print(printable(f"  failed: {name}: {reason}"))
    if len(failures) > PRINTED_FAILURES:
        print(f"  and {len(failures) - PRINTED_FAILURES:,} more: see `leafscout jobs`")
    return bool(failures)
