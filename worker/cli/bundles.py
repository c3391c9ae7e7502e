"""`leafscout bundles` and `leafscout reprocess`."""

from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from db.jobs import bundles, progress
from db.jobs.tally import Tally
from db.queries.selection import Selection
from models.bundle import mixing
from models.bundle.manifest import open_bundle, shipped_names
from models.pipeline.self_check import check_networks
from models.pipeline.stages import Pipeline
from models.runtimes import open_runtime
from reports.summary import counted
from reports.text import printable, table_lines
from worker.cli.options import Fields, day_option, example
from worker.fields import FieldRegistry
from worker.ingest.scans import scanning
from worker.jobs.bundles import choose, ensure_active, fetch_bundle
from worker.jobs.supervisor import temporary_worker
from worker.services import Services
from worker.settings import read_settings

app = Typer()
group = Typer(epilog=example("bundles activate fast"))
app.add_typer(group, name="bundles")


@group.callback(invoke_without_command=True)
def _bundles(context: Context) -> None:
    if context.invoked_subcommand is None:
        list_bundles()


@group.command("list", epilog=example("bundles list"))
def list_bundles() -> None:
    """List the bundles that are in the database or the package."""
    with Services(read_settings()).database.connect() as connection:
        rows = {row.id: tuple(row) for row in bundles.known_bundles(connection)}
    for bundle_id, name in shipped_names().items():
        rows.setdefault(bundle_id, (bundle_id, name, False, "not yet", 0))
    print(*table_lines(("id", "name", "active", "added", "results"), rows.values()), sep="\n")


@group.command(epilog=example("bundles activate fast"))
def activate(
    which: Annotated[
        str, Argument(metavar="BUNDLE", help="A listed id, a shipped bundle's name, or a folder.")
    ],
) -> None:
    """Use this bundle for new photos."""
    services = Services(read_settings())
    with services.database.connect() as connection:
        listed = {row.id for row in bundles.known_bundles(connection)} | shipped_names().keys()
    bundle = fetch_bundle(services, which) if which in listed else open_bundle(which)
    # One that cannot be loaded would stop every worker.
    settings = services.settings
    check_networks(Pipeline(bundle, open_runtime(bundle, settings.device, settings.cache)))
    choose(services, bundle)
    print(
        f"Bundle {bundle.id} is active for new photos and for those that wait."
        " `leafscout reprocess` runs it on old ones."
    )


@app.command(epilog=example("reprocess --field north --since 2027-06-01"))
def reprocess(
    field: Fields = None,
    since: Annotated[date | None, day_option("The first day.")] = None,
    until: Annotated[date | None, day_option("The last day.")] = None,
) -> None:
    services = Services(read_settings())
    services.check()
    ensure_active(services)
    with services.database.begin() as connection:
        names = FieldRegistry(connection).stored_names(field or [])
        selection = Selection(fields=names, first_day=since or date.min, last_day=until or date.max)
        job_ids = bundles.reprocess(connection, selection)
        left = bundles.surveys_lacking_photos(connection, selection)
    services.queue.send(job_ids)
    with (
        temporary_worker(services) as worker,
        scanning(services, worker, Tally(None)) as scan,
    ):
        scan.expect(set(job_ids))
    with services.database.connect() as connection:
        failures = progress.failures_by_reason(connection, job_ids)
    failed = sum(count for _, count, _ in failures)
    print(f"Reprocessed {counted(len(job_ids) - failed, 'photo')}; {failed:,} failed.")
    for reason, count, _ in failures:
        print(printable(f"  {count:,}: {reason}"))
    if left:
        print(f"The photos of {counted(left, 'survey')} are gone, so the old figures stay.")
    raise Exit(int(failed > 0))


@group.command(epilog=example("bundles mix --out mixed --detector paper"))
def mix(
    out: Annotated[Path, Option(help="The new bundle's folder.")],
    detector: Annotated[str, Option(metavar="B", help="Whose leaf detector.")] = "default",
    classifier: Annotated[str, Option(metavar="B", help="Whose classes.")] = "default",
    lesions: Annotated[str, Option(metavar="B", help="Whose lesions.")] = "default",
) -> None:
    """Make a bundle from the stages of others."""
    mixed = mixing.mix(open_bundle(detector), open_bundle(classifier), open_bundle(lesions), out)
    print(f"Bundle {mixed.id} is in {out}")
