"""`leafscout status`, `leafscout alive` and `leafscout jobs`."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Literal

from rich.filesize import decimal
from typer import Argument, Typer

from db.alerts import refused_alerts
from db.jobs import ledger, progress
from db.tidying.copies import Stored, read_stored
from errors import LeafscoutError
from reports.summary import counted, refusal_words
from reports.text import table_lines
from worker.cli.options import example
from worker.cli.servers import server_lines
from worker.services import Services
from worker.settings import read_settings

app = Typer()


@app.command(epilog=example("status"))
def status() -> None:
    # This starts no server, and asks only Postgres: the other two clients take long to load.
    services = Services(read_settings())
    print(*server_lines(services), sep="\n", flush=True)
    if set(services.local) - set(services.servers.running()):
        print("`leafscout up` starts the local servers, as does any command that needs them.")
        return
    with services.database.connect() as connection:
        health, workers = progress.read_health(connection), progress.live_workers(connection)
        done, refused = progress.count_done(connection), refused_alerts(connection)
        stored, videos = read_stored(connection), progress.count_waiting_videos(connection)
    backlog, rate = health.jobs_queued + health.jobs_running, health.done_a_second
    print(
        f"{'jobs':9} {health.jobs_queued:,} queued, {health.jobs_running:,} running,"
        f" {done:,} done, {health.jobs_failed:,} failed"
    )
    if backlog:
        print(f"{'backlog':9} the oldest job has waited {_span(health.oldest_wait_seconds)}")
    if videos:
        # Nobody knows yet how many photos they hold, and so when the backlog will end.
        print(f"{'videos':9} {videos:,} of those jobs will each queue a video's frames")
    elif backlog and rate and workers:
        print(f"{'rate':9} {rate:.1f} photos/s, so about {_span(backlog / rate)} to finish")
    print(f"{'workers':9} {', '.join(workers) or 'none alive'}")
    if health.schedules:
        beat = "beat is alive" if health.beats else "no beat is alive: run `leafscout beat`"
        print(f"{'schedules':9} {health.schedules}, and {beat}")
    if refused:
        print(f"{'webhook':9} {refusal_words(refused)}")
    print(*_storage_lines(stored, services.settings.keep_photos_days), sep="\n")
    if health.jobs_failed:
        print()
        print_failures()


@app.command(epilog=example("alive worker"))
def alive(role: Annotated[Literal["worker", "beat"], Argument()]) -> None:
    with Services(read_settings()).database.connect() as connection:
        if not progress.is_alive_here(connection, role):
            raise LeafscoutError(f"no {role} is alive on this machine")


@app.command(epilog=example("jobs retry"))
def jobs(
    action: Annotated[Literal["list", "retry"], Argument()] = "list",
) -> None:
    if action == "retry":
        retry_failures()
    else:
        print_failures()


def _storage_lines(stored: Stored, keep_days: int | None) -> Iterator[str]:
    size = f"{'' if stored.is_measured else 'at least '}{_size(stored.bucket_bytes)}"
    kept = f"for {counted(keep_days, 'day')}" if keep_days else "for ever"
    yield (
        f"{'stored':9} {counted(stored.photos, 'photo')} in {size} of the bucket, kept {kept};"
        f" {_size(stored.database_bytes)} in the database"
    )
    if stored.bytes_added_a_day or stored.bytes_removed_a_day:
        yield (
            f"{'growth':9} each day lately, the bucket gains {_size(stored.bytes_added_a_day)} and"
            f" loses {_size(stored.bytes_removed_a_day)}, and the database gains about"
            f" {_size(stored.database_bytes_a_day)}"
        )


def _size(size_bytes: float) -> str:
    return decimal(round(size_bytes))


def _span(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def print_failures() -> None:
    with Services(read_settings()).database.connect() as connection:
        failures = progress.failures_by_reason(connection)
    lines = table_lines(("Cause", "Jobs", "For example"), failures)
    print("\n".join(lines) if failures else "No job has failed.")


def retry_failures() -> None:
    services = Services(read_settings())
    with services.database.begin() as connection:
        job_ids = ledger.retry_failed(connection)
        alive = progress.live_workers(connection)
    services.queue.send(job_ids)
    print(f"Queued {counted(len(job_ids), 'job')} again.")
    if job_ids and not alive:
        print("No worker is alive: run `leafscout worker`, or the scan again.")
