"""`leafscout fields rename`, `merge` and `remove`, and `leafscout amend --delete`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option, Typer

from db import summaries
from db.fields import StoredField, find_field
from db.queries.selection import Selection
from db.tables import UNASSIGNED_ID
from db.tidying import copies, deleting, merging, names, removing
from db.tidying.deleting import DoomedDay
from errors import LeafscoutError
from reports.summary import counted
from reports.text import printable, table_lines
from worker.cli.options import example
from worker.fields import FieldRegistry, clean_name
from worker.services import Services
from worker.settings import read_settings

Yes = Annotated[bool, Option("--yes", help="Do it. Without this, it only shows what would change.")]
Old = Annotated[str, Argument(metavar="OLD")]
New = Annotated[str, Argument(metavar="NEW")]

field_commands = Typer()


@field_commands.command(epilog=example("fields rename nroth north"))
def rename(old: Old, new: New) -> None:
    """Give a field another name. Photos sent under the old one follow it."""
    name = clean_name("a field", new)
    with Services(read_settings()).database.begin() as connection:
        field = _growers(FieldRegistry(connection).get(old))
        if (holder := find_field(connection, name)) and holder != field:
            raise LeafscoutError(
                f"{_growers(holder).name} exists: `leafscout fields merge` joins two fields"
            )
        names.rename(connection, field, name)
    print(f"Renamed {field.name} to {name}.")


@field_commands.command(epilog=example("fields merge nroth north --yes"))
def merge(old: Old, new: New, yes: Yes = False) -> None:
    """Move all that the field OLD has into the field NEW, and remove OLD."""
    database = Services(read_settings()).database
    with database.begin() as connection:
        source, target = (_growers(FieldRegistry(connection).get(name)) for name in (old, new))
        if source == target:
            raise LeafscoutError(f"{source.name} cannot be merged into itself")
        days = deleting.describe(connection, Selection(fields=[source.name]))
        held = removing.belongings(connection, source)
        print(f"{source.name} has {_photos(days)}{_listed(held)}. They all pass to {target.name}.")
        print(f"Where both have a detail, that of {source.name} is lost. This cannot be undone.")
        _require(yes)
        merging.merge(connection, source, target)
    summaries.refresh(database)
    print(f"Merged {source.name} into {target.name}.")


@field_commands.command(epilog=example("fields remove test-plot --yes"))
def remove(name: str, yes: Yes = False) -> None:
    """Delete a field with its photos, or free the name that a field once had."""
    from worker.tidying.removals import remove_field

    services = Services(read_settings())
    with services.database.begin() as connection:
        if renamed := names.find_by_former_name(connection, name := clean_name("a field", name)):
            print(f"{name} is a former name of {renamed.name}. Only that name goes.")
            _require(yes)
            names.free_name(connection, name)
            print(f"The name {name} is free for a new field.")
            return
        field = FieldRegistry(connection).get(name)
        if not field.synthetic:
            _growers(field)
        days = deleting.describe(connection, Selection(fields=[field.name]))
        held = removing.belongings(connection, field)
    print(f"Removing {field.name} deletes {_photos(days)}{_listed(held)}.")
    _print_days(days)
    _require(yes)
    remove_field(services, field)
    print(f"Removed {field.name}.")


def delete_flight(services: Services, selection: Selection, yes: bool) -> None:
    from worker.tidying.removals import delete_photos

    with services.database.connect() as connection:
        days = deleting.describe(connection, selection)
        was_cut_short = deleting.is_unfinished(connection) or copies.due_a_check(connection)
        if not days and not (yes and was_cut_short):
            raise LeafscoutError("no photo fits that choice")
    if days:
        print(f"This deletes {_photos(days)}, and their alerts.")
    _print_days(days)
    _require(yes)
    delete_photos(services, selection)
    print(f"Deleted {_photos(days)}." if days else "No photo fits. Earlier deletions are finished.")


def _growers(field: StoredField) -> StoredField:
    if field.id == UNASSIGNED_ID:
        raise LeafscoutError(
            f"{field.name} is leafscout's own: `leafscout amend` moves or deletes its photos"
        )
    if field.synthetic:
        raise LeafscoutError(f"{field.name} belongs to the demo, and can only be removed")
    return field


def _require(yes: bool) -> None:
    if not yes:
        raise LeafscoutError("nothing was changed: to go ahead, add --yes")


def _photos(days: Sequence[DoomedDay]) -> str:
    return counted(sum(day.photos for day in days), "photo")


def _listed(held: removing.Belongings) -> str:
    counts = [
        (held.boundaries, "boundary", "boundaries"),
        (held.cameras, "camera", None),
        (held.plantings, "planting", None),
        (held.treatments, "treatment", None),
        (held.alerts, "alert", None),
    ]
    parts = [counted(*count) for count in counts if count[0]]
    parts += [f"the schedule {printable(name)}" for name in held.schedules]
    return "".join(f", {part}" for part in parts[:-1]) + (f" and {parts[-1]}" if parts else "")


def _print_days(days: Sequence[DoomedDay]) -> None:
    if not days:
        return
    print(*table_lines(DoomedDay._fields[:-1], (day[:-1] for day in days)), sep="\n")
    if staying := sum(day.uploaded_elsewhere for day in days):
        print(f"{staying:,} of the photos were also uploaded elsewhere, and will count there.")
    print(
        "leafscout's own copies go too. No file in your own folders or buckets is touched.",
        flush=True,
    )
