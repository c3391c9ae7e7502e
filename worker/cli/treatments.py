"""`leafscout treatments`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, Typer

from db import summaries
from db.queries.seasons import read_treatments
from db.treatments import add_treatments, list_treatments, remove_treatments
from errors import LeafscoutError
from reports.summary import counted
from reports.text import table_lines
from reports.treatments import NO_CAUSE, change_words
from worker.cli.options import Fields, day_option, example
from worker.fields import FieldRegistry, clean_name
from worker.importing.messages import print_left_out, reading
from worker.importing.sheets import check_size
from worker.services import Services
from worker.settings import read_settings
from worker.treatments import new_treatment

Day = Annotated[date, day_option("The day on which it was applied.")]

app = Typer()
treatments = Typer(epilog=example("treatments add north --day 2027-06-14 --product Copper"))
app.add_typer(treatments, name="treatments")


@treatments.callback(invoke_without_command=True)
def _treatments(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_()


@treatments.command("list", epilog=example("treatments list --field north"))
def list_(field: Fields = None) -> None:
    """List the treatments, with the disease before and after each."""
    database = Services(read_settings()).database
    summaries.refresh(database)
    with database.connect() as connection:
        found = read_treatments(connection, FieldRegistry(connection).stored_names(field or []))
    if not found:
        print("No treatment is recorded.")
        return
    rows = [
        (each.field, each.day, each.product, each.dose, change_words(each), each.note)
        for each in found
    ]
    print(*table_lines(("Field", "Day", "Product", "Dose", "Surveys", "Note"), rows), sep="\n")
    if any(each.trend for each in found):
        print(f"\n{NO_CAUSE}")


@treatments.command(
    epilog=example('treatments add north --day 2027-06-14 --product Copper --dose "2 kg/ha"')
)
def add(
    field: str,
    day: Day,
    product: Annotated[str, Option(metavar="TEXT", help="What was applied.")],
    dose: Annotated[str | None, Option(metavar="TEXT", help="With its unit.")] = None,
    note: Annotated[str | None, Option(metavar="TEXT")] = None,
) -> None:
    """Record a treatment, or change the dose or note of one."""
    with Services(read_settings()).database.begin() as connection:
        stored = FieldRegistry(connection).get(field)
        treatment = new_treatment(stored.id, day, product, dose, note)
        added, changed = add_treatments(connection, [treatment])
    done = "Recorded" if added else "Changed" if changed else "Already recorded:"
    print(f"{done} {treatment.product} on {stored.name}, {day}.")


@treatments.command("import", epilog=example("treatments import sprays.csv"))
def import_(
    path: Annotated[
        Path, Argument(metavar="FILE", help="A CSV file of fields, dates and products.")
    ],
    field: Annotated[
        str | None, Option(metavar="NAME", help="The field of the rows that name none.")
    ] = None,
) -> None:
    """Read a spray record. What is already recorded is not added again."""
    from worker.importing.spray_records import LARGEST_MB, read_spray_record

    database = Services(read_settings()).database
    with reading(path), database.begin() as connection:
        check_size(path, LARGEST_MB)
        record = read_spray_record(path.read_bytes(), FieldRegistry(connection), field)
        added, changed = add_treatments(connection, record.treatments)
    known = len(record.treatments) - added - changed
    print(f"Added {counted(added, 'treatment')}, changed {changed:,}, and knew {known:,} already.")
    print_left_out(record.left_out)


@treatments.command(epilog=example("treatments remove north --day 2027-06-14 --product Copper"))
def remove(
    field: str,
    day: Day,
    product: Annotated[
        str | None, Option(metavar="TEXT", help="Needed if the day has several.")
    ] = None,
) -> None:
    """Remove a treatment that was recorded by mistake."""
    with Services(read_settings()).database.begin() as connection:
        name = FieldRegistry(connection).get(field).name
        of_day = [each for each in list_treatments(connection, [name]) if each.day == day]
        if not of_day:
            raise LeafscoutError(f"{name} has no treatment on {day}")
        wanted = None if product is None else clean_name("a product", product).lower()
        chosen = [each for each in of_day if wanted in (None, each.product.lower())]
        if len(chosen) != 1:
            products = ", ".join(each.product for each in of_day)
            raise LeafscoutError(f"give --product as one of that day's: {products}")
        [gone] = chosen
        remove_treatments(connection, [gone.treatment_id])
    details = "".join(f" ({each})" for each in (gone.dose, gone.note) if each)
    print(f"Removed {gone.product}{details} from {name}, {day}.")
