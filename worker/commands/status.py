"""`leafscout status` and `leafscout jobs`."""

from db import ledger, progress
from reports.summary import counted
from reports.text import table_lines
from worker.commands.servers import server_lines
from worker.services import Services
from worker.settings import read_settings

STATES = ("queued", "running", "done", "failed")


def print_status() -> None:
    """Starts no server."""
    services = Services(read_settings())
    print(*server_lines(services), sep="\n", flush=True)
    if set(services.local) - set(services.servers.running()):
        print("`leafscout up` starts the local servers, as does any command that needs them.")
        return
    services.check()
    with services.database.connect() as connection:
        jobs, workers = progress.jobs_by_state(connection), progress.live_workers(connection)
    print(f"{'jobs':9} {', '.join(f'{jobs[state]:,} {state}' for state in STATES)}")
    print(f"{'workers':9} {', '.join(workers) or 'none alive'}")
    if jobs["failed"]:
        print()
        print_failures()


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
