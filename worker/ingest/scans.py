"""Queues a scan's photos and waits until each one has ended."""

import time
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from itertools import islice

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from db.jobs import progress
from db.jobs.deleted import Restoring
from db.jobs.tally import VIDEO_COPY, Tally
from db.jobs.uploads import Assignment, Refusal, StoredObject
from db.tables import Priority
from reports.summary import counted
from reports.text import printable
from worker.errors import explain, is_unreachable
from worker.ingest.arrivals import Arrivals
from worker.ingest.discovery import Found, Source
from worker.ingest.flight_logs import admit_log
from worker.ingest.local_files import LOCAL_CHUNK, stored_in_chunks
from worker.jobs.queue import BATCH_JOBS
from worker.jobs.supervisor import Supervisor
from worker.services import Services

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
        self._videos: set[int] = set()
        with services.database.connect() as connection:
            self._began_at = progress.now(connection)
        self._printed: set[str] = set()
        self._line_due = time.monotonic() + LINE_EVERY_S

    def submit(self, found: Found[Source], assignment: Assignment, restore: bool = False) -> None:
        restoring = Restoring(everything=restore, into_field_id=assignment.field_id)
        arrivals = Arrivals(self._services, assignment, Priority.SCAN, restoring=restoring)
        total = len(found.photos) if isinstance(found.photos, Sized) else None
        reading, read = self._bars.add_task("Queueing", total=total), 0
        largest = LARGEST_CHUNK if total is None else LOCAL_CHUNK
        for chunk in stored_in_chunks(self._services, restoring, found.photos, largest):
            self._admit(arrivals, chunk)
            read += len(chunk)
            self._bars.update(reading, completed=read)
            self._log_progress(f"Queued {read:,} files")
        for flight_log in found.logs:
            admit_log(self._services, flight_log)
        self._tally.skipped.update(found.skipped)

    def _admit(self, arrivals: Arrivals, stored: list[StoredObject | Refusal]) -> None:
        enqueued = arrivals.admit([each for each in stored if isinstance(each, StoredObject)])
        refused = [
            job for each in stored if isinstance(each, Refusal) for job in arrivals.refuse(each)
        ]
        self._tally.skipped[DELETED] += len(stored) - len(enqueued.jobs) - len(refused)
        # Local files with the same bytes share one job.
        videos = {job_id for job_id, _ in enqueued.videos}
        self._tally.skipped[VIDEO_COPY] += len(enqueued.videos) - len(videos - self._videos)
        self._videos |= videos
        distinct = set(enqueued.jobs) - videos - self._awaited
        photos = len(enqueued.jobs) - len(enqueued.videos)
        self._tally.skipped["copy of a photo"] += photos - len(distinct)
        ended = distinct - enqueued.waiting | set(refused)
        with self._services.database.connect() as connection:
            self._tally.add(connection, ended, fresh=False)
        self.expect(enqueued.waiting - videos)
        if self._worker and enqueued.waiting & videos:
            self._worker.keep_running_or_raise()

    def expect(self, job_ids: set[int]) -> None:
        self._awaited |= job_ids
        if self._worker and job_ids:
            self._worker.keep_running_or_raise()

    def wait(self) -> None:
        if self._videos:
            self._watch(self._unfinished(self._videos), "video", "Splitting", "Split")
            with self._services.database.connect() as connection:
                self._awaited |= self._tally.add_videos(connection, self._videos, self._began_at)
        self._watch(self._awaited, "photo", "Diagnosing", "Diagnosed")
        with self._services.database.connect() as connection:
            self._tally.add(connection, self._awaited, fresh=True)

    def _watch(self, job_ids: set[int], kind: str, doing: str, done: str) -> None:
        """Jobs end roughly in order, so only the first few that remain are watched at a time."""
        total, later = len(job_ids), iter(sorted(job_ids))
        if not total:
            return
        self._bars.console.out(f"{doing} {counted(total, kind)}")
        bar = self._bars.add_task(doing, total=total)
        waiting: set[int] = set()
        ended = 0
        while watched := {*waiting, *islice(later, LARGEST_CHUNK - len(waiting))}:
            waiting = self._unfinished(watched)
            ended += len(watched) - len(waiting)
            self._bars.update(bar, completed=ended)
            self._log_progress(f"{done} {ended:,} of {counted(total, kind)}")
            if waiting:
                self._services.require_space()
                time.sleep(POLL_S * (1 + len(waiting) // 100))
                if self._worker:
                    self._worker.keep_running_or_raise()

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
