"""The thread beside each worker that renews its leases and sweeps up after other workers."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from uuid import UUID, uuid4

from db import ledger, progress
from worker.errors import OUTAGES, explain
from worker.services import Services

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=25)
ROUND_S = 3
RESEND_AFTER = timedelta(seconds=6)
# After an outage every lease looks expired. Their holders get this long to renew them.
GRACE_S = 5 * ROUND_S


class Keeper:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._held: set[UUID] = set()
        self._reclaim_from = 0.0
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="keeper", daemon=True)

    @contextmanager
    def lease(self) -> Iterator[UUID]:
        """A new lease, renewed until the block ends."""
        lease = uuid4()
        self._held.add(lease)
        try:
            yield lease
        finally:
            self._held.discard(lease)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()
        with suppress(*OUTAGES), self._services.database.begin() as connection:
            progress.mark_gone(connection, self._name)

    def _run(self) -> None:
        while not self._stopped.is_set():
            try:
                with self._services.database.begin() as connection:
                    ledger.renew_leases(connection, self._held.copy(), LEASE)
                    progress.mark_alive(connection, self._name)
                self._sweep()
            except Exception as error:  # Whatever went wrong, leases must be renewed next round.
                self._reclaim_from = time.monotonic() + GRACE_S
                log.warning("cannot renew or sweep: %s", explain(error) or repr(error))
            self._stopped.wait(ROUND_S)

    def _sweep(self) -> None:
        """Send again the jobs of dead workers, and those whose message may be lost."""
        queue = self._services.queue
        # While messages wait, a queued job is most likely among them.
        idle = not queue.waiting()
        with self._services.database.begin() as connection:
            if not ledger.may_sweep(connection):
                return
            waiting = ledger.resend_waiting(connection, RESEND_AFTER) if idle else []
            settled = time.monotonic() >= self._reclaim_from
            suspects = ledger.reclaim_expired(connection) if settled else []
        # A photo that may have killed a worker goes alone, so that it takes no other with it.
        queue.send(suspects + [job_id for job_id, tried in waiting if tried], batch_jobs=1)
        queue.send([job_id for job_id, tried in waiting if not tried])
