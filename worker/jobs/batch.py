"""A photo's way through a worker: lease, fetch, decode, diagnose, commit."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from uuid import UUID

from sqlalchemy import Connection

from db.jobs import ledger, results
from db.jobs.ledger import LeasedJob
from db.jobs.results import JobResult
from models.errors import NotEnoughMemoryError
from models.photo.decoding import Photo
from models.pipeline.stages import Pipeline
from models.pipeline.stopwatch import Stopwatch
from models.pipeline.stream import diagnose_each
from worker.errors import naming_a_full_disk
from worker.jobs import rows
from worker.jobs.context import WorkerContext
from worker.jobs.fetching import fetch_photo
from worker.jobs.recovery import recover

log = logging.getLogger(__name__)


def process_batch(worker: WorkerContext, job_ids: Sequence[int], alone: bool) -> None:
    """Take those of the jobs that are still queued to their end, or back to the queue.

    A job that has used an attempt is taken only if the batch runs `alone` in this process.
    """
    timed = Stopwatch()
    with worker.heartbeat.lease(timed) as lease:
        batch = Batch(worker, lease, timed, alone)
        if not (jobs := batch.take_lease(job_ids)):
            return
        try:
            job_results = batch.diagnose(jobs)
            committed = batch.commit(job_results)
        except Exception as error:
            recover(worker, lease, jobs, error)
            return
        if len(job_results) < len(jobs):
            batch.hand_back_the_rest()
    worker.backoff.reset()
    _log_end(committed, job_results, timed)


@dataclass
class Batch:
    """The stages of the jobs under one lease."""

    worker: WorkerContext
    lease: UUID
    timed: Stopwatch
    alone: bool
    hashes: dict[int, str] = field(default_factory=dict)
    """The SHA-256 of each job's photo, once it has been fetched."""
    shortage: NotEnoughMemoryError | None = None
    """Set if a photo ran out of memory that other photos may have been using."""

    def take_lease(self, job_ids: Sequence[int]) -> list[LeasedJob]:
        if self.worker.is_stopping:
            return []
        duration = self.worker.heartbeat.lease_duration
        with self.timed("lease"):
            return self.worker.backoff.write(
                lambda db: ledger.take_lease(db, job_ids, self.lease, duration, self.alone)
            )

    def fetch(self, job: LeasedJob) -> bytes:
        with self.timed("fetch"):
            data, self.hashes[job.id] = fetch_photo(self.worker.services, job)
        return data

    def decode(self, pipeline: Pipeline, data: bytes) -> Photo:
        with self.timed("decode"):
            return pipeline.runtime.decode(data)

    def diagnose(self, jobs: Sequence[LeasedJob]) -> list[JobResult]:
        """Later photos are fetched and decoded while earlier ones are in the networks."""
        job_results: list[JobResult] = []
        with self.worker.heartbeat.watching(self.lease):
            for bundle_id in {job.bundle_id for job in jobs}:
                its_jobs = [job for job in jobs if job.bundle_id == bundle_id]
                job_results += self._diagnose_with(self.worker.pipeline_of(bundle_id), its_jobs)
        return job_results

    def _diagnose_with(self, pipeline: Pipeline, jobs: Sequence[LeasedJob]) -> Iterator[JobResult]:
        def load(job: LeasedJob) -> Photo:
            return self.decode(pipeline, self.fetch(job))

        until_stopped = takewhile(lambda _: not self.worker.is_stopping, jobs)
        for job, outcome in diagnose_each(pipeline, until_stopped, load, self.timed):
            if isinstance(outcome, NotEnoughMemoryError) and not self.alone:
                self.shortage = outcome
            else:
                yield rows.job_result(job, self.hashes.get(job.id), outcome)

    def commit(self, job_results: Sequence[JobResult]) -> set[int]:
        """Returns the jobs that were still under the lease, and so were stored."""

        def store(connection: Connection) -> set[int]:
            with naming_a_full_disk():
                return results.commit(connection, self.lease, job_results)

        with self.timed("commit"):
            return self.worker.backoff.write(store)

    def hand_back_the_rest(self) -> None:
        """The rest ran out of memory, or were not started because the worker is stopping."""
        write = self.worker.backoff.write
        if self.shortage:
            # Having used an attempt, each will be tried alone.
            to_retry = write(lambda db: ledger.give_up(db, self.lease, str(self.shortage)))
            self.worker.services.queue.send(to_retry)
        else:
            write(lambda db: ledger.hand_back(db, self.lease, None))


def _log_end(
    committed: Collection[int], job_results: Sequence[JobResult], timed: Stopwatch
) -> None:
    facts = {
        "jobs": sorted(committed),
        "failed": {each.job.id: each.reason for each in job_results if each.reason},
        "seconds": {stage: round(spent, 4) for stage, spent in timed.seconds.items()},
    }
    log.info("batch ended", extra={"facts": facts})
