"""Queues a scan's photos and waits until each one has ended."""

import time
from collections.abc import Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from db.jobs import progress
from db.jobs.deleted import Restoring
from db.jobs.tally import Tally
from db.jobs.uploads import Assignment, Refusal, StoredObject
from db.tables import Priority
from reports.summary import counted
from reports.text import printable
from worker.errors import explain, is_unreachable
from worker.ingest.arrivals import Arrivals
from worker.ingest.discovery import Found, Source, store
from worker.jobs.queue import BATCH_JOBS
from worker.jobs.supervisor import Supervisor
from worker.services import Services

UPLOADERS = 4
LARGEST_CHUNK = 64 * BATCH_JOBS
POLL_S = 0.05
LINE_EVERY_S = 10
DELETED = "deleted earlier"
NO_WORKER = "No worker is alive. The photos are queued: start one with `leafscout worker`."


class Scan:
    def __init__(
        self, services: Services, worker: Supervisor | None, bars: Progress, tally: Tally
    ) -> None:
        self._services, self._worker, self._bars, self._tally = services, worker, bars, tally
        self._awaited: set[int] = set()
        self._printed: set[str] = set()
        self._line_due = time.monotonic() + LINE_EVERY_S

    def submit(self, found: Found[Source], assignment: Assignment, restore: bool = False) -> None:
        """Chunks start small, so that the worker is busy while later photos are uploaded."""
        restoring = Restoring(everything=restore, into_field_id=assignment.field_id)
        arrivals = Arrivals(self._services, assignment, Priority.SCAN, restoring=restoring)
        total = len(found.photos) if isinstance(found.photos, Sized) else None
        reading = self._bars.add_task("Queueing", total=total)
        photos, size, read = iter(found.photos), BATCH_JOBS, 0
        with ThreadPoolExecutor(UPLOADERS, "upload") as uploaders:
            while chunk := list(islice(photos, size)):
                each = uploaders.map if isinstance(chunk[0], Path) else map
                self._admit(arrivals, list(each(partial(store, self._services, restoring), chunk)))
                read, size = (
                    read + len(chunk),
                    min(2 * size, LARGEST_CHUNK if total is None else 128),
                )
                self._bars.update(reading, completed=read)
                self._log_progress(f"Queued {read:,} photos")
        self._tally.skipped.update(found.skipped)

    def _admit(self, arrivals: Arrivals, stored: list[StoredObject | Refusal]) -> None:
        enqueued = arrivals.admit([each for each in stored if isinstance(each, StoredObject)])
        refused = [
            job for each in stored if isinstance(each, Refusal) for job in arrivals.refuse(each)
        ]
        self._tally.skipped[DELETED] += len(stored) - len(enqueued.jobs) - len(refused)
        # Local files with the same bytes share one job.
        distinct = set(enqueued.jobs) - self._awaited
        self._tally.skipped["copy of a photo"] += len(enqueued.jobs) - len(distinct)
        ended = distinct - enqueued.waiting | set(refused)
        with self._services.database.connect() as connection:
            self._tally.add(connection, ended, fresh=False)
        self.expect(enqueued.waiting)

    def expect(self, job_ids: set[int]) -> None:
        self._awaited |= job_ids
        if self._worker and job_ids:
            self._worker.keep_running_or_raise()

    def wait(self) -> None:
        """Jobs end roughly in order, so only the first few that remain are watched at a time."""
        total, later = len(self._awaited), iter(sorted(self._awaited))
        if not total:
            return
        self._bars.console.out(f"Diagnosing {counted(total, 'photo')}")
        diagnosing = self._bars.add_task("Diagnosing", total=total)
        waiting: set[int] = set()
        ended = 0
        while watched := {*waiting, *islice(later, LARGEST_CHUNK - len(waiting))}:
            waiting = self._unfinished(watched)
            ended += len(watched) - len(waiting)
            self._bars.update(diagnosing, completed=ended)
            self._log_progress(f"Diagnosed {ended:,} of {total:,} photos")
            if waiting:
                self._services.require_space()
                time.sleep(POLL_S * (1 + len(waiting) // 100))
                if self._worker:
                    self._worker.keep_running_or_raise()
        with self._services.database.connect() as connection:
            self._tally.add(connection, self._awaited, fresh=True)

    def _unfinished(self, watched: set[int]) -> set[int]:
        """Those that have not ended. Says, once each, why they may be slow to."""
        try:
            with self._services.database.connect() as connection:
                reasons = progress.unfinished(connection, watched)
                no_worker = not self._worker and not progress.live_workers(connection)
        except Exception as error:
            if not is_unreachable(error):
                raise
            reasons, no_worker = dict.fromkeys(watched, explain(error)), False
        notes = {f"Trying again: {reason}" for reason in reasons.values() if reason}
        for note in (notes | {NO_WORKER} if no_worker and reasons else notes) - self._printed:
            self._printed.add(note)
            self._bars.console.out(printable(note))
        return set(reasons)

    def _log_progress(self, line: str) -> None:
        """Progress for a log file, where bars cannot be drawn."""
        if self._bars.disable and time.monotonic() >= self._line_due:
            self._line_due = time.monotonic() + LINE_EVERY_S
            self._bars.console.out(line)


@contextmanager
def scanning(services: Services, worker: Supervisor | None, tally: Tally) -> Iterator[Scan]:
    """The block submits photos, and ends once they have all ended."""
    console = Console(stderr=True, highlight=False)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bars = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    try:
        with bars:
            scan = Scan(services, worker, bars, tally)
            yield scan
            scan.wait()
    except KeyboardInterrupt:
        console.out("Stopped. Nothing is lost: run the same command to go on.")
        raise
    finally:
        if worker:
            worker.ask_to_stop()
