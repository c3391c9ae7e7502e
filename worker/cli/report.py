"""`leafscout report`, and the summary and report that end a scan."""

import os
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime
from pathlib import Path

from typer import Typer

from db.fields import describe_fields
from errors import LeafscoutError
from reports.sections import OfflineSection
from reports.summary import summary_lines
from reports.text import printable, slug
from worker.cli.options import Fields, ReportPath, example
from worker.fields import FieldRegistry
from worker.periodic.morning_report import page_of, sections_of
from worker.services import Services
from worker.settings import read_settings

app = Typer()


def report_path(out: Path | None, subject: str) -> Path:
    """Where the report goes, checked before any work is done. No two subjects share a file."""
    path = (out or Path()).absolute()
    path = path / f"leafscout-{slug(subject)}.html" if path.is_dir() else path
    if not os.access(path.parent, os.W_OK):
        raise LeafscoutError(f"cannot write the report in {path.parent}: give another --out")
    return path


@app.command(epilog=example("report --field north --out north.html"))
def report(
    field: Fields = None,
    out: ReportPath = None,
) -> None:
    names = field or []
    path = report_path(out, names[0] if len(names) == 1 else "report")
    services = Services(read_settings())
    with services.database.connect() as connection:
        chosen = FieldRegistry(connection).stored_names(names)
        if not any(each.photos for each in describe_fields(connection)):
            raise LeafscoutError("there are no photos to report on: run `leafscout scan` first")
    _write(services, sections_of(services, dict.fromkeys(chosen)), path)


def summarise(services: Services, days: Mapping[str, Collection[date]], path: Path) -> None:
    """Print the fields' surveys on the latest of the given days, and write their report."""
    sections = list(sections_of(services, days))
    for each in reversed(sections):
        print(*summary_lines(each.status.field, each.surveys, each.troubles, each.alerts), sep="\n")
    print(flush=True)
    _write(services, sections, path)


def _write(services: Services, sections: Iterable[OfflineSection], path: Path) -> None:
    path.write_text(page_of(services, sections, datetime.now().astimezone()), "utf-8")
    print(f"Report: {printable(str(path))}")
