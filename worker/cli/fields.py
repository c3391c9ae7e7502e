"""`leafscout fields`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from worker.cli.options import day_option, example

app = Typer()
fields = Typer(
    help="List, import and describe fields.", epilog=example("fields import boundaries.kml")
)
app.add_typer(fields, name="fields")


@fields.callback(invoke_without_command=True)
def _fields(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_fields()


@fields.command("list", epilog=example("fields list"))
def list_fields() -> None:
    """List the fields."""
    from worker.commands.fields import print_fields

    print_fields()


@fields.command("import", epilog=example("fields import boundaries.kml"))
def import_(
    file: Annotated[
        Path, Argument(help="GeoJSON, KML, KMZ, GeoPackage, a zipped shapefile or CSV.")
    ],
    name_column: Annotated[
        str | None, Option(help="The attribute that holds each boundary's name.")
    ] = None,
) -> None:
    """Read boundaries, or a list of cameras, bays or fields."""
    from worker.commands.fields import import_fields

    import_fields(file, name_column)


@fields.command("set", epilog=example("fields set north --variety Roma --planted-on 2027-04-20"))
def set_(
    name: str,
    time_zone: Annotated[str | None, Option(metavar="ZONE", help="Such as Europe/Rome.")] = None,
    farm: str | None = None,
    variety: str | None = None,
    planted_on: Annotated[date | None, day_option("The day of planting.")] = None,
    harvest_on: Annotated[date | None, day_option("The day of harvest.")] = None,
    survey_every_days: Annotated[int | None, Option(min=1, max=366)] = None,
    action_threshold_pct: Annotated[
        float | None,
        Option(min=0, max=100, help="The incidence that raises an alert. At first, 5."),
    ] = None,
    watch: Annotated[
        str | None,
        Option(metavar="DISEASE,...", help="These alert however rare, as late blight always does."),
    ] = None,
) -> None:
    """Make a field, or change its details."""
    from worker.commands.fields import set_field

    set_field(
        name,
        watch,
        action_threshold_pct=action_threshold_pct,
        time_zone=time_zone,
        farm=farm,
        variety=variety,
        planted_on=planted_on,
        harvest_on=harvest_on,
        survey_every_days=survey_every_days,
    )
