"""`leafscout demo`."""

import shutil
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from db import fields
from db.jobs.tally import Tally
from db.jobs.uploads import Assignment
from db.tables import PlacedBy
from db.treatments import NewTreatment, add_treatments
from errors import LeafscoutError
from models.render.survey import PLOTS, TIME_ZONE, Plot, render_plot
from reports.summary import counted
from worker.cli.options import ReportPath, example
from worker.cli.report import report_path
from worker.cli.scan import conclude
from worker.ingest.discovery import Found, find_on_disk
from worker.ingest.scans import scanning
from worker.jobs.supervisor import temporary_worker
from worker.services import Services
from worker.settings import read_settings
from worker.tidying.removals import remove_field

app = Typer()


@app.command(epilog=example("demo --out demo.html"))
def demo(
    remove: Annotated[bool, Option("--remove", help="Delete the demo's fields.")] = False,
    out: ReportPath = None,
) -> None:
    raise Exit(remove_demo() if remove else run_demo(out))


def run_demo(out: Path | None) -> int:
    """The survey ends yesterday, so it replaces that of any earlier demo."""
    path = report_path(out, "synthetic_demo")
    services = Services(read_settings().all_local())
    services.check()
    _remove(services)
    folder, yesterday = services.settings.home / "demo", date.today() - timedelta(days=1)
    print(f"Rendering a synthetic survey of {len(PLOTS)} fields in {folder}", flush=True)
    with temporary_worker(services, "--local") as worker:
        tally = Tally(expected_field=None)
        with scanning(services, worker, tally) as scan:
            for plot in PLOTS:
                field_id, photos = (
                    _open_field(services, plot, yesterday),
                    folder / plot.name.split()[1],
                )
                render_plot(plot, yesterday, photos)
                placed = Assignment(field_id=field_id, placed_by=PlacedBy.NAME)
                if not plot.is_greenhouse:
                    scan.submit(find_on_disk(photos), replace(placed, method="drone"))
                for camera in plot.cameras:
                    own = Found(sorted(photos.glob(f"*/{camera.photo_name}")), Counter())
                    scan.submit(own, replace(placed, camera=camera.name))
        return conclude(services, tally, path, "synthetic photo")


def remove_demo() -> int:
    removed = _remove(Services(read_settings().all_local()))
    print(f"Removed the demo's fields and {counted(removed, 'synthetic photo')}.")
    return 0


def _open_field(services: Services, plot: Plot, last_day: date) -> int:
    with services.database.begin() as connection:
        field = fields.add_field(connection, plot.name, TIME_ZONE, synthetic=True)
        if not field.synthetic:
            raise LeafscoutError(f"the demo needs the name {field.name}, which a real field has")
        if not plot.is_greenhouse:
            fields.set_boundary(connection, field.id, [[plot.boundary]])
        for camera in plot.cameras:
            fields.set_camera(connection, field.id, camera.name, {"bay": camera.bay})
        for before in plot.sprayed_days_before_the_last:
            spray = NewTreatment(field.id, last_day - timedelta(days=before), "Copper")
            add_treatments(connection, [spray])
    return int(field.id)


def _remove(services: Services) -> int:
    with services.database.connect() as connection:
        synthetic = fields.synthetic_fields(connection)
    photos = sum(remove_field(services, field) for field in synthetic)
    shutil.rmtree(services.settings.home / "demo", ignore_errors=True)
    return photos
