"""`leafscout fields`."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Context, Option, Typer

from db import summaries
from db.corrections import known_classes
from db.fields import FieldDetails, describe_fields
from db.plantings import remove_planting
from errors import LeafscoutError
from models.bundle.classes import as_class
from reports.summary import counted
from reports.text import table_lines
from worker.cli.options import day_option, example
from worker.cli.tidying import field_commands
from worker.fields import FieldRegistry, clean_name
from worker.importing.messages import print_left_out, reading
from worker.jobs.bundles import ensure_active
from worker.services import Services
from worker.settings import read_settings

app = Typer()
fields = Typer(epilog=example("fields import boundaries.kml"))
fields.add_typer(field_commands)
app.add_typer(fields, name="fields")


@fields.callback(invoke_without_command=True)
def _fields(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_fields()


@fields.command("list", epilog=example("fields list"))
def list_fields() -> None:
    """List the fields."""
    with Services(read_settings()).database.connect() as connection:
        rows = describe_fields(connection)
    print(*table_lines(rows[0]._fields, rows), sep="\n")


@fields.command("import", epilog=example("fields import boundaries.kml"))
def import_(
    path: Annotated[
        Path,
        Argument(metavar="FILE", help="GeoJSON, KML, KMZ, GeoPackage, a zipped shapefile or CSV."),
    ],
    name_column: Annotated[
        str | None, Option(help="The attribute or column that holds each field's name.")
    ] = None,
) -> None:
    """Read boundaries, or a list of cameras, bays or fields."""
    from worker.importing.field_files import read_field_file, store_entries

    services = Services(read_settings())
    with reading(path):
        contents = read_field_file(path, name_column)
        with services.database.begin() as connection:
            imported = store_entries(connection, contents.entries)
    print(
        f"Imported {counted(imported.fields, 'field')}, with"
        f" {counted(imported.boundaries, 'boundary', 'boundaries')} and"
        f" {counted(imported.cameras, 'camera')}."
        f" {counted(imported.photos_moved, 'photo')} changed field."
    )
    if imported.new_fields:
        print(f"New fields: {', '.join(imported.new_fields)}")
    if imported.attributes:
        print(f"Kept the attributes: {', '.join(sorted(imported.attributes))}")
    print_left_out(contents.left_out)
    print_left_out(f"the attribute {name} {why}" for name, why in imported.left_out.items())
    summaries.refresh(services.database)


@fields.command("set", epilog=example("fields set north --variety Roma --planted-on 2027-04-20"))
def set_(
    name: str,
    time_zone: Annotated[str | None, Option(metavar="ZONE", help="Such as Europe/Rome.")] = None,
    farm: str | None = None,
    variety: str | None = None,
    planted_on: Annotated[date | None, day_option("The day of planting.")] = None,
    harvest_on: Annotated[date | None, day_option("The day of harvest.")] = None,
    forget_planting: Annotated[
        date | None, day_option("Remove the planting of this day, if it was a mistake.")
    ] = None,
    trial: Annotated[str | None, Option(help="The trial that this plot is in.")] = None,
    treatment: Annotated[str | None, Option(help="The plot's treatment in a trial.")] = None,
    replicate: Annotated[str | None, Option(help="The plot's block in a trial.")] = None,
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
    given: dict[str, Any] = {
        "action_threshold_pct": action_threshold_pct,
        "time_zone": time_zone,
        "farm": farm,
        "variety": variety,
        "planted_on": planted_on,
        "harvest_on": harvest_on,
        "survey_every_days": survey_every_days,
    }
    labels = {"trial": trial, "treatment": treatment, "replicate": replicate}
    given["attributes"] = {
        label: typed and clean_name(f"a {label}", typed)
        for label, typed in labels.items()
        if typed is not None
    } or None
    services = Services(read_settings())
    if watch is not None:
        ensure_active(services)
    with services.database.begin() as connection:
        if watch is not None:
            given["watched"] = _diseases(watch, known_classes(connection).keys() - {"healthy"})
        registry = FieldRegistry(connection)
        field = registry.get(name) if registry.find(name) else registry.get_or_create(name)
        if forget_planting and not remove_planting(connection, field.id, forget_planting):
            raise LeafscoutError(f"{field.name} has no planting of {forget_planting}")
        details = {key: value for key, value in given.items() if value is not None}
        registry.update(field.id, cast(FieldDetails, details))
    print(f"Saved {field.name}.")


def _diseases(typed: str, known: set[str]) -> list[str]:
    names = sorted({as_class(each) for each in typed.split(",")} - {""})
    if unknown := [name for name in names if name not in known]:
        raise LeafscoutError(f"{unknown[0]} is none of the diseases: {', '.join(sorted(known))}")
    return names
