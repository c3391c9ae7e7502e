"""`leafscout amend`."""

from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from db.queries.selection import NO_CAMERA, Amendment, Selection, amend, selected_days
from errors import LeafscoutError
from reports.summary import counted
from reports.text import table_lines
from worker.cli.options import day_option, example
from worker.cli.tidying import Yes, delete_flight
from worker.fields import FieldRegistry, clean_name
from worker.services import Services
from worker.settings import read_settings

app = Typer()


@app.command("amend", epilog=example("amend --field unassigned --day 2027-06-03 --to-field north"))
def amend_flight(
    field: Annotated[
        str | None, Option(metavar="NAME", help="Choose photos in this field.")
    ] = None,
    day: Annotated[date | None, day_option("Choose photos of this day.")] = None,
    under: Annotated[
        str | None, Option(metavar="PATH_OR_S3_URL", help="Choose photos that came from here.")
    ] = None,
    to_field: Annotated[str | None, Option(metavar="NAME", help="Move them to this field.")] = None,
    to_day: Annotated[date | None, day_option("Move them to this day.")] = None,
    shift_hours: Annotated[
        float | None, Option(min=-1e6, max=1e6, help="Correct a camera's wrong clock.")
    ] = None,
    excluded: Annotated[
        bool | None, Option("--exclude/--include", help="Leave them out of all figures, or not.")
    ] = None,
    targeted: Annotated[
        bool | None,
        Option("--targeted/--no-targeted", help="They are aimed at sick plants, or are not."),
    ] = None,
    camera: Annotated[
        str | None, Option("--to-camera", metavar="NAME", help="Give them this fixed camera.")
    ] = None,
    no_camera: Annotated[
        bool, Option("--no-camera", help="They are not from a fixed camera.")
    ] = False,
    method: Annotated[
        Literal["drone", "fixed_camera", "handheld"] | None,
        Option("--to-method", case_sensitive=False, help="Give them this method."),
    ] = None,
    delete: Annotated[
        bool, Option("--delete", help="Delete them from leafscout. Your own files stay.")
    ] = False,
    yes: Yes = False,
) -> None:
    # With no change asked for, it only shows what the choice holds.
    if not under and not (field and day):
        raise LeafscoutError("choose a flight with --under, or with --field and --day")
    if camera is not None:
        if no_camera:
            raise LeafscoutError("give --to-camera or --no-camera, not both")
        camera = clean_name("a camera", camera)
    if under and not under.startswith("s3://"):
        under = str(Path(under).expanduser().resolve())
    changes = (to_field, to_day, shift_hours, excluded, targeted, camera, no_camera or None, method)
    if delete and any(change is not None for change in changes):
        raise LeafscoutError("give --delete or a change, not both")
    services = Services(read_settings())
    with services.database.connect() as connection:
        selection = Selection(
            fields=[FieldRegistry(connection).get(field).name] if field else [],
            first_day=day or date.min,
            last_day=day or date.max,
            under=under or "",
        )
    if delete:
        delete_flight(services, selection, yes)
        return
    with services.database.begin() as connection:
        registry = FieldRegistry(connection)
        days = selected_days(connection, selection)
        if not days:
            raise LeafscoutError("no photo fits that choice")
        shift = None if shift_hours is None else timedelta(hours=shift_hours)
        if to_day:
            if len({row.day for row in days}) > 1:
                raise LeafscoutError("these photos span several days: choose one with --day")
            shift = (shift or timedelta()) + (to_day - days[0].day)
        field_id = None if to_field is None else registry.get_or_create(to_field).id
        amendment = Amendment(
            field_id=field_id,
            shift=shift,
            excluded=excluded,
            targeted=targeted,
            camera=NO_CAMERA if no_camera else camera,
            method=method,
        )
        if amendment != Amendment():
            amend(connection, selection, amendment)
    photos = counted(sum(row.photos for row in days), "photo")
    print(f"Amended {photos}, from:" if amendment != Amendment() else f"{photos}, unchanged:")
    print(*table_lines(days[0]._fields, days), sep="\n")
