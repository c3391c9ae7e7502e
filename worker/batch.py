"""A photo's way through a worker: lease, fetch, decode, diagnose, commit."""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import TypeVar
from uuid import UUID

from sqlalchemy import Connection

from db import ledger, results
from db.ledger import LeasedJob
from db.results import Ending
from models.errors import LeafscoutError, UnreadablePhotoError
from models.photo import Photo, decode
from models.pipeline import Pipeline
from models.stopwatch import Stopwatch
from models.stream import diagnose_each
from worker import rows
from worker.errors import DATABASE_OUTAGES, OUTAGES, UNREACHABLE_STORAGE, explain
from worker.keeper import LEASE, Keeper
from worker.queue import BATCH_JOBS
from worker.services import Services
from worker.storage import original_key

log = logging.getLogger(__name__)

Returned = TypeVar("Returned")
RETRY_AFTER_S = 2


class Batches:
    def __init__(
        self, services: Services, keeper: Keeper, pipeline_of: Callable[[str], Pipeline]
    ) -> None:
        self._services, self._keeper, self._pipeline_of = services, keeper, pipeline_of
        self.stopping = threading.Event()

    def process(self, job_ids: Sequence[int]) -> None:
        """Do whichever of these jobs are still queued, after any that are more urgent."""
        while not self.stopping.is_set():
            ahead = self._write(lambda db: ledger.waiting_ahead(db, job_ids, BATCH_JOBS))
            self._batch(ahead or job_ids)
            if not ahead:
                return

    def _batch(self, job_ids: Sequence[int]) -> None:
        """Take the queued ones to their end, or back to the queue."""
        timed = Stopwatch()
        with self._keeper.lease() as lease:
            with timed("lease"):
                jobs = self._write(lambda db: ledger.take_lease(db, job_ids, lease, LEASE))
            if not jobs:
                return
            try:
                endings = list(self._diagnose(jobs, timed))
                with timed("commit"):
                    ended = self._write(lambda db: results.commit(db, lease, endings))
            except Exception as error:
                self._let_go(lease, error)
                return
            if len(endings) < len(jobs):
                self._write(lambda db: ledger.hand_back(db, lease, None))
        seconds = {stage: round(spent, 4) for stage, spent in timed.seconds.items()}
        log.info("batch %s", json.dumps({"first": jobs[0].id, "ended": ended, "seconds": seconds}))

    def _diagnose(self, jobs: Sequence[LeasedJob], timed: Stopwatch) -> Iterator[Ending]:
        hashes: dict[int, str] = {}

        def load(job: LeasedJob) -> Photo:
            with timed("fetch"):
                data, hashes[job.id] = self._fetch(job)
            with timed("decode"):
                return decode(data)

        for bundle_id in {job.bundle_id for job in jobs}:
            mine = (job for job in jobs if job.bundle_id == bundle_id)
            wanted = takewhile(lambda _: not self.stopping.is_set(), mine)
            for job, outcome in diagnose_each(self._pipeline_of(bundle_id), wanted, load, timed):
                yield rows.ending(job, hashes.get(job.id), outcome)

    def _fetch(self, job: LeasedJob) -> tuple[bytes, str]:
        """The bytes of the job's version of its object, and their hash."""
        storage = self._services.storage
        if kept := job.version if job.key == original_key(job.version) else job.sha256:
            data = storage.fetch(storage.bucket, original_key(kept))
            if hashlib.sha256(data).hexdigest() != kept:
                raise UnreadablePhotoError("its copy in the bucket is damaged")
            return data, kept
        data = storage.fetch(job.bucket, job.key, job.version)
        sha256 = hashlib.sha256(data).hexdigest()
        storage.keep(original_key(sha256), data)
        return data, sha256

    def _let_go(self, lease: UUID, error: Exception) -> None:
        """An outage costs no attempt. After any other error, each photo is tried on its own."""
        if isinstance(error, (*OUTAGES, LeafscoutError, OSError)):
            reason = explain(error)
            log.warning("handing a batch back: %s", reason)
            self._write(lambda db: ledger.hand_back(db, lease, reason))
            self.stopping.wait(RETRY_AFTER_S)
        else:
            log.error("a batch failed", exc_info=error)
            cause = explain(error) or f"{type(error).__name__}: {error}"
            again = self._write(lambda db: ledger.give_up(db, lease, cause))
            self._services.queue.send(again, batch_jobs=1)

    def _write(self, change: Callable[[Connection], Returned]) -> Returned:
        def transaction() -> Returned:
            with self._services.database.begin() as connection:
                return change(connection)

        return self.outlast(transaction)

    def outlast(self, attempt: Callable[[], Returned]) -> Returned:
        """Repeat the attempt for as long as a server that it needs is away."""
        while True:
            try:
                return attempt()
            except (*DATABASE_OUTAGES, *UNREACHABLE_STORAGE) as error:
                log.warning("waiting: %s", explain(error))
                if self.stopping.wait(RETRY_AFTER_S):
                    raise
