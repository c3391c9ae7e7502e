"""`leafscout report`, and the summary and report that end a scan."""

import hashlib
import os
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from functools import partial
from pathlib import Path

from db.fields import field_names
from db.surveys import latest_days
from models.errors import LeafscoutError, UnreadablePhotoError
from models.photo import decode, thumbnail_jpeg
from reports.page import Section, read_sections, render_page
from reports.summary import summary_lines
from reports.text import printable
from worker.fields import FieldBook
from worker.services import Services
from worker.settings import read_settings
from worker.storage import Storage, original_key

DAYS = 10
THUMBNAIL_PX = 1100


def report_path(out: Path | None, subject: str) -> Path:
    """Where the report goes, checked before any work is done. No two subjects share a file."""
    slug = re.sub(r"\W+", "-", subject.lower()).strip("-")[:48]
    if slug != subject.lower():
        slug += "-" + hashlib.sha256(subject.lower().encode()).hexdigest()[:6]
    path = (out or Path()).absolute()
    path = path / f"leafscout-{slug}.html" if path.is_dir() else path
    if not os.access(path.parent, os.W_OK):
        raise LeafscoutError(f"cannot write the report in {path.parent}: give another --out")
    return path


def report_fields(names: Sequence[str], out: Path | None) -> None:
    path = report_path(out, names[0] if len(names) == 1 else "report")
    services = Services(read_settings())
    with services.database.connect() as connection:
        book = FieldBook(connection)
        chosen = [book.existing(name).name for name in names] or field_names(connection)
        days = {name: latest_days(connection, name, DAYS) for name in chosen}
    if not any(days.values()):
        raise LeafscoutError("there are no photos to report on: run `leafscout scan` first")
    _write(services, _read(services, days), path)


def summarise(services: Services, days: Mapping[str, Collection[date]], path: Path) -> None:
    """Print the fields' surveys on the latest of the given days, and write their report."""
    sections = _read(services, {field: sorted(its)[-DAYS:] for field, its in days.items()})
    for section in reversed(sections):
        print(*summary_lines(section.field, section.surveys), sep="\n")
    print(flush=True)
    _write(services, sections, path)


def _read(services: Services, days: Mapping[str, Collection[date]]) -> list[Section]:
    # One snapshot keeps the figures consistent while workers go on committing.
    snapshot = services.database.execution_options(isolation_level="REPEATABLE READ")
    with snapshot.connect() as connection:
        return read_sections(connection, days)


def _write(services: Services, sections: Sequence[Section], path: Path) -> None:
    path.write_text(render_page(sections, partial(_thumbnail, services.storage)), "utf-8")
    print(f"Report: {printable(str(path))}")


def _thumbnail(storage: Storage, sha256: str) -> bytes | None:
    try:
        photo = decode(storage.fetch(storage.bucket, original_key(sha256)))
    except UnreadablePhotoError:
        return None
    return thumbnail_jpeg(photo.pixels, THUMBNAIL_PX)
