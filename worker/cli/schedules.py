"""`leafscout schedules`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from worker.cli.options import CameraName, FieldName, example

app = Typer()
schedules = Typer(
    help="List, add, run and remove scheduled scans.", epilog=example("schedules run night")
)
app.add_typer(schedules, name="schedules")


@schedules.callback(invoke_without_command=True)
def _schedules(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_schedules()


@schedules.command("list", epilog=example("schedules list"))
def list_schedules() -> None:
    """List the schedules and their latest runs."""
    from worker.commands.schedules import print_schedules

    print_schedules()


@schedules.command(
    epilog=example('schedules add s3://farm/house-1 --cron "30 2 * * *" --name night')
)
def add(
    url: Annotated[str, Argument(metavar="S3_URL", help="s3://BUCKET/FOLDER")],
    cron: Annotated[str, Option(help="Minute, hour, day, month and weekday.")] = "0 2 * * *",
    time_zone: Annotated[
        str | None, Option(metavar="ZONE", help="By default, this machine's.")
    ] = None,
    name: Annotated[str | None, Option(help="By default, the URL.")] = None,
    field: FieldName = None,
    camera: CameraName = None,
) -> None:
    """Scan a folder at set times. This replaces any schedule of the same name."""
    from worker.commands.schedules import add_schedule

    add_schedule(url, cron, time_zone, name, field, camera)


@schedules.command(epilog=example("schedules run night"))
def run(name: str) -> None:
    """Queue a schedule's new photos now."""
    from worker.commands.schedules import run_schedule

    run_schedule(name)


@schedules.command(epilog=example("schedules remove night"))
def remove(name: str) -> None:
    """Delete a schedule and the record of its runs."""
    from worker.commands.schedules import remove_schedule

    remove_schedule(name)
