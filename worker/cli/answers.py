"""The commands that answer an agronomist's questions, and take their corrections."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from worker.cli.options import Fields, ReportPath, day_option, example

app = Typer()


@app.command(epilog=example("report --field north --out north.html"))
def report(
    field: Fields = None,
    out: ReportPath = None,
) -> None:
    """Write the HTML report of each field's latest surveys."""
    from worker.commands.report import report_fields

    report_fields(field or [], out)


@app.command(epilog=example('sql "select field, status from field_status" --csv'))
def sql(
    query: Annotated[str, Argument(help="Such as: select * from report.surveys")],
    csv: Annotated[bool, Option("--csv", help="Print CSV with a header row.")] = False,
) -> None:
    """Ask the database. It cannot be changed from here."""
    from worker.commands.sql import print_answer

    print_answer(query, csv)


@app.command(epilog=example("reader agronomist"))
def reader(name: Annotated[str, Argument(help="The Postgres role.")] = "agronomist") -> None:
    """Make a login that can only read the views, or give it a new password."""
    from worker.commands.sql import make_reader

    make_reader(name)


@app.command(epilog=example("export leaves --field north --out leaves.csv"))
def export(
    view: Annotated[str, Argument(help="A view of the schema report.")] = "leaves",
    out: Annotated[
        Path | None, Option(help="A file or, for pictures, a folder. By default, standard output.")
    ] = None,
    format: Annotated[
        Literal["csv", "geojson", "coco", "photos", "training"] | None,
        Option(case_sensitive=False, help="By default, as --out ends: .csv, .geojson or .json."),
    ] = None,
    field: Fields = None,
    since: Annotated[date | None, day_option("The first day.")] = None,
    until: Annotated[date | None, day_option("The last day.")] = None,
    decimal_comma: Annotated[
        bool, Option("--decimal-comma", help="For an Excel that writes 0,5 and separates with ;")
    ] = False,
) -> None:
    """Write a view as CSV or GeoJSON, the leaves as COCO, annotated photos, or corrected crops."""
    from worker.commands.export import export_as

    export_as(format, view, out, field or [], since, until, decimal_comma)


@app.command(epilog=example("review --field north --out to-check"))
def review(
    sheet: Annotated[
        Path | None, Argument(help="A filled-in sheet to read. Without it, one is written.")
    ] = None,
    out: Annotated[Path | None, Option(help="A new folder for the sheet and its crops.")] = None,
    field: Fields = None,
    sample: Annotated[int, Option(min=0, max=5000, help="Leaves to draw at random.")] = 50,
) -> None:
    """Write the leaves behind alerts, and a random sample, for checking; or read the answers."""
    from worker.commands.review import read_review, write_review

    read_review(sheet) if sheet else write_review(out, field or [], sample)


alerts = Typer(help="List and acknowledge alerts.", epilog=example("alerts list"))
app.add_typer(alerts, name="alerts")


@alerts.callback(invoke_without_command=True)
def _alerts(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_alerts()


@alerts.command("list", epilog=example("alerts list"))
def list_alerts() -> None:
    """List the open alerts, the most urgent first."""
    from worker.commands.alerts import print_alerts

    print_alerts()


@alerts.command(epilog=example('alerts ack 3f2a9c1b --note "sprayed on Monday"'))
def ack(
    ids: Annotated[list[str], Argument(metavar="ID...")],
    note: Annotated[str | None, Option(help="What was seen or done.")] = None,
) -> None:
    """Acknowledge alerts, which closes them."""
    from worker.commands.alerts import acknowledge_alerts

    acknowledge_alerts(ids, note)
