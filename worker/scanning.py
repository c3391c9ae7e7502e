"""Queues a scan's photos and waits until each one has ended."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from db import ledger, progress
from db.ledger import Assignment, Enqueued, Refusal, StoredObject
from reports.summary import counted
from reports.text import printable
from worker.bundles import ensure_active
from worker.companion import Companion
from worker.intake import Found, store
from worker.queue import BATCH_JOBS
from worker.services import Services

UPLOADERS = 4
LARGEST_CHUNK = 64 * BATCH_JOBS
POLL_S = 0.05
LINE_EVERY_S = 10
NO_WORKER = "No worker is alive. The photos are queued: start one with `leafscout worker`."


class Scan:
    def __init__(self, services: Services, companion: Companion | None, bars: Progress) -> None:
        self._services, self._companion, self._bars = services, companion, bars
        self._bundle_id = ensure_active(services)
        self._unfinished: set[int] = set()
        self._total = self._read = 0
        self._reading = bars.add_task("Queueing", total=None)
        self._said: set[str] = set()
        self._line_due = time.monotonic() + LINE_EVERY_S

    def submit(self, found: Found, assignment: Assignment) -> Enqueued:
        """Chunks start small, so that the worker is busy while later photos are uploaded."""
        jobs, start, size = Enqueued([], []), 0, BATCH_JOBS
        total = self._read + len(found.photos)
        with ThreadPoolExecutor(UPLOADERS, "upload") as uploaders:
            while chunk := found.photos[start : start + size]:
                stored = []
                for each in uploaders.map(partial(store, self._services.storage), chunk):
                    stored.append(each)
                    self._read += 1
                    self._bars.update(self._reading, completed=self._read, total=total)
                    self._now_and_then(f"Queued {self._read:,} of {total:,} photos")
                for added in self._enqueue(stored, assignment):
                    jobs.new.extend(added.new)
                    jobs.known.extend(added.known)
                start, size = start + size, min(2 * size, LARGEST_CHUNK)
        return jobs

    def _enqueue(
        self, stored: list[StoredObject | Refusal], assignment: Assignment
    ) -> tuple[Enqueued, Enqueued]:
        objects = [each for each in stored if isinstance(each, StoredObject)]
        refusals = [each for each in stored if isinstance(each, Refusal)]
        with self._services.database.begin() as connection:
            ledger.forget_refusals(connection, [each.name for each in objects])
            queued = ledger.enqueue(connection, objects, assignment, self._bundle_id)
            refused = ledger.refuse(connection, refusals, assignment, self._bundle_id)
            self._unfinished.update(progress.unfinished(connection, queued.new + queued.known))
        self._services.queue.send(queued.new)
        self._total = len(self._unfinished)
        if self._companion and self._unfinished:
            self._companion.keep_running(0)
        return queued, refused

    def wait(self) -> None:
        if not self._unfinished:
            return
        self._bars.console.out(f"Diagnosing {counted(self._total, 'photo')}")
        diagnosing = self._bars.add_task("Diagnosing", total=self._total)
        while self._unfinished:
            asked = time.monotonic()
            with self._services.database.connect() as connection:
                waiting = progress.unfinished(connection, self._unfinished)
                deserted = not self._companion and not progress.live_workers(connection)
            self._unfinished = set(waiting)
            ended = self._total - len(waiting)
            self._bars.update(diagnosing, completed=ended)
            self._now_and_then(f"Diagnosed {ended:,} of {self._total:,} photos")
            notes = {f"Trying again: {reason}" for reason in waiting.values() if reason}
            for note in (notes | {NO_WORKER} if deserted and waiting else notes) - self._said:
                self._said.add(note)
                self._bars.console.out(printable(note))
            if waiting:
                # A long list of jobs is asked after less often, so asking stays a small cost.
                time.sleep(max(POLL_S, 20 * min(time.monotonic() - asked, 0.5)))
                if self._companion:
                    self._companion.keep_running(ended)

    def _now_and_then(self, line: str) -> None:
        """Progress for a log file, where bars cannot be drawn."""
        if self._bars.disable and time.monotonic() >= self._line_due:
            self._line_due = time.monotonic() + LINE_EVERY_S
            self._bars.console.out(line)


@contextmanager
def scanning(services: Services, companion: Companion | None) -> Iterator[Scan]:
    """The block submits photos, and ends once they have all ended."""
    console = Console(stderr=True, highlight=False)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    bars = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    try:
        with bars:
            scan = Scan(services, companion, bars)
            yield scan
            scan.wait()
    except KeyboardInterrupt:
        console.out("Stopped. Nothing is lost: run the same command to go on.")
        raise
    finally:
        if companion:
            companion.dismiss()
