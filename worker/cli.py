"""The command line. Each command imports its own work, so none waits for another's libraries."""

import logging
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

app = Typer(
    help="Per-leaf diagnoses and field-level disease figures from photos of tomato plants.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

BundleName = Annotated[str, Option(metavar="B", help="A shipped bundle's name, or a folder.")]
Data = Annotated[Path, Argument(help="The labelled data, laid out as docs/models.md describes.")]
ReportPath = Annotated[
    Path | None, Option(help="The report's file. By default it goes to the current folder.")
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"leafscout {version('leafscout')}")
        raise Exit


@app.callback()
def _options(
    _: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def scan(
    source: Annotated[
        str, Argument(metavar="PATH_OR_S3_URL", help="A photo, a folder or s3://BUCKET/FOLDER.")
    ],
    field: Annotated[str, Option(metavar="NAME", help="The field or greenhouse they show.")],
    camera: Annotated[
        str | None, Option(metavar="NAME", help="The fixed camera that took them all.")
    ] = None,
    method: Annotated[
        Literal["drone", "fixed_camera", "handheld"] | None,
        Option(case_sensitive=False, help="How they were taken, if the photos do not say."),
    ] = None,
    targeted: Annotated[
        bool, Option("--targeted", help="They are aimed at sick plants: leave out of incidence.")
    ] = False,
    time_zone: Annotated[
        str | None,
        Option(metavar="ZONE", help="The field's, such as Europe/Rome. At first, this machine's."),
    ] = None,
    out: ReportPath = None,
) -> None:
    """Diagnose photos, store the results, and print and write the field's summary."""
    from worker.commands.scan import scan_photos

    raise Exit(scan_photos(source, field, camera, method, targeted, time_zone, out))


@app.command()
def demo(
    remove: Annotated[bool, Option("--remove", help="Delete the demo's fields.")] = False,
    out: ReportPath = None,
) -> None:
    """Scan a rendered, synthetic survey on the local servers."""
    from worker.commands.demo import remove_demo, run_demo

    raise Exit(remove_demo() if remove else run_demo(out))


@app.command()
def diagnose(
    files: Annotated[list[str], Argument(metavar="FILE...")],
    json: Annotated[bool, Option("--json", help="Print one line of JSON a file.")] = False,
    leaf: Annotated[bool, Option("--leaf", help="Each file is one leaf, cropped.")] = False,
    bundle: BundleName = "default",
) -> None:
    """Diagnose photos with no servers, and store nothing."""
    from worker.commands.diagnose import diagnose_files

    raise Exit(diagnose_files(files, json, leaf, bundle))


@app.command()
def report(
    field: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeat for several. By default, all.")
    ] = None,
    out: ReportPath = None,
) -> None:
    """Write the HTML report of each field's latest surveys."""
    from worker.commands.report import report_fields

    report_fields(field or [], out)


@app.command()
def sql(
    query: Annotated[str, Argument(help="Such as: select * from report.surveys")],
    csv: Annotated[bool, Option("--csv", help="Print CSV with a header row.")] = False,
) -> None:
    """Ask the database. It cannot be changed from here."""
    from worker.commands.sql import print_answer

    print_answer(query, csv)


@app.command()
def up(
    env: Annotated[
        bool, Option("--env", help="Print their addresses and passwords as shell settings.")
    ] = False,
) -> None:
    """Start the local servers, and bring the database's schema up to date."""
    from worker.commands.servers import start_servers

    start_servers(env)


@app.command()
def down() -> None:
    """Stop the local servers. Their data stays."""
    from worker.commands.servers import stop_servers

    stop_servers()


@app.command()
def status() -> None:
    """Show the servers, the queue, the workers and the failures."""
    from worker.commands.status import print_status

    print_status()


@app.command()
def jobs(
    action: Annotated[Literal["list", "retry"], Argument()] = "list",
) -> None:
    """List the failed jobs by cause, or queue them again."""
    from worker.commands.status import print_failures, retry_failures

    (retry_failures if action == "retry" else print_failures)()


@app.command()
def worker(
    local: Annotated[bool, Option(hidden=True)] = False,
    until_stdin_closes: Annotated[bool, Option(hidden=True)] = False,
) -> None:
    """Run a worker until it is stopped."""
    from worker.commands.worker import run_worker

    run_worker(local, until_stdin_closes)


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option(help="The new bundle's folder. A stopped run resumes from it.")],
    seed: Annotated[int, Option(min=0)] = 0,
    length: Annotated[float, Option(min=0.0001, help="Multiplies the number of steps.")] = 1,
) -> None:
    """Train a bundle, and choose its thresholds on the validation split."""
    from worker.commands.bundles import train_on

    train_on(data, out, seed, length)


@app.command()
def evaluate(
    data: Data = Path("../shared/data"),
    bundle: BundleName = "default",
    split: Literal["test", "val"] = "test",
    json: Annotated[bool, Option("--json", help="Print one line of JSON a figure.")] = False,
    plots: Annotated[
        Path | None, Option(help="The plots' PNG file. By default it goes to the current folder.")
    ] = None,
) -> None:
    """Measure a bundle on labelled photos."""
    from worker.commands.bundles import print_figures

    print_figures(data, bundle, split, json, plots)


def main() -> None:
    to_stderr = logging.StreamHandler()
    for name in ("worker.local", "models"):
        logging.getLogger(name).addHandler(to_stderr)
        logging.getLogger(name).setLevel(logging.INFO)
    try:
        app(prog_name="leafscout")
    except Exception as error:
        from reports.text import printable
        from worker.errors import explain

        if (line := explain(error)) is None:
            raise
        sys.exit(f"leafscout: {printable(line)}")
