"""`leafscout schedules`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from typer import Argument, Context, Option, Typer

from db.jobs import schedules
from errors import LeafscoutError
from reports.text import table_lines
from worker.cli.options import (
    CameraName,
    FieldName,
    example,
)
from worker.fields import FieldRegistry, clean_name
from worker.ingest.schedules import next_due, run_if_due
from worker.ingest.watching import require_folder
from worker.services import Services
from worker.settings import read_settings
from worker.storage import split_url

PRINTED_RUNS = 20

app = Typer()
group = Typer(epilog=example("schedules run night"))
app.add_typer(group, name="schedules")


@group.callback(invoke_without_command=True)
def _schedules(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_schedules()


@group.command("list", epilog=example("schedules list"))
def list_schedules() -> None:
    """List the schedules and their latest runs."""
    with Services(read_settings()).database.connect() as connection:
        every = schedules.every_schedule(connection)
        runs = schedules.latest_runs(connection, PRINTED_RUNS)
    rows = [
        (
            each.name,
            each.url,
            each.field,
            each.cron,
            each.time_zone,
            _local(each.due_at, each.time_zone),
        )
        for each in every
    ]
    columns = ("schedule", "url", "field", "cron", "time_zone", "next_run")
    print("\n".join(table_lines(columns, rows)) if rows else "There is no schedule.")
    if runs:
        print("", *table_lines(runs[0]._fields, runs), sep="\n")


@group.command(epilog=example('schedules add s3://farm/house-1 --cron "30 2 * * *" --name night'))
def add(
    url: Annotated[str, Argument(metavar="PATH_OR_S3_URL", help="A folder or s3://BUCKET/FOLDER.")],
    cron: Annotated[str, Option(help="Minute, hour, day, month and weekday.")] = "0 2 * * *",
    time_zone: Annotated[
        str | None, Option(metavar="ZONE", help="By default, this machine's.")
    ] = None,
    name: Annotated[str | None, Option(help="By default, the folder or URL.")] = None,
    field: FieldName = None,
    camera: CameraName = None,
) -> None:
    """Scan a folder at set times. This replaces any schedule of the same name."""
    services = Services(read_settings())
    # A wrong bucket or folder is better found now than at night.
    if url.startswith("s3://"):
        services.storage.probe(*split_url(url))
    elif not url or "://" in url:
        raise LeafscoutError(f"'{url}' is neither a path nor an s3:// URL")
    else:
        require_folder(folder := Path(url).expanduser().resolve())
        url = str(folder)
    services.check()
    with services.database.begin() as connection:
        registry = FieldRegistry(connection)
        zone = registry.time_zone(time_zone)
        due_at = next_due(cron, zone, datetime.now(UTC))
        schedules.save(
            connection,
            url if name is None else clean_name("--name", name),
            url=url,
            cron=cron,
            time_zone=zone,
            field=None if field is None else registry.get_or_create(field, zone).name,
            camera=None if camera is None else clean_name("--camera", camera),
            due_at=due_at,
        )
    print(f"The first run is at {_local(due_at, zone)} {zone}, if `leafscout beat` is running.")


@group.command(epilog=example("schedules run night"))
def run(name: str) -> None:
    """Queue a schedule's new photos and videos now."""
    services = Services(read_settings())
    with services.database.begin() as connection:
        if not schedules.make_due(connection, name):
            raise LeafscoutError(f"there is no schedule named {name}")
    run_if_due(services, name)
    list_schedules()


@group.command(epilog=example("schedules remove night"))
def remove(name: str) -> None:
    """Delete a schedule and the record of its runs."""
    with Services(read_settings()).database.begin() as connection:
        if not schedules.remove(connection, name):
            raise LeafscoutError(f"there is no schedule named {name}")
    print("Removed the schedule. Its photos stay.")


def _local(moment: datetime, time_zone: str) -> str:
    return f"{moment.astimezone(ZoneInfo(time_zone)):%Y-%m-%d %H:%M}"
