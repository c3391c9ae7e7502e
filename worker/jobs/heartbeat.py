"""The thread beside each worker that renews its leases, and ends it if it hangs."""

import faulthandler
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import NoReturn
from uuid import UUID, uuid4

from db.jobs import ledger, progress
from db.schema import brief_transaction
from models.pipeline.stopwatch import Stopwatch
from worker.errors import QUEUE_OUTAGES, describe
from worker.jobs.sweeper import Sweeper
from worker.services import Services

log = logging.getLogger(__name__)

RENEWALS_PER_LEASE = 8
FINISH_WITHIN_S = 5
STALLED_AFTER_S = 45
FAULT_EXIT_STATUS = 70


class LeaseHeartbeat:
    def __init__(self, services: Services) -> None:
        self._services, self._sweeper = services, Sweeper(services)
        self.lease_duration = timedelta(seconds=services.settings.lease_s)
        self._held: dict[UUID, Stopwatch] = {}
        self._watched: set[UUID] = set()
        self._videos: set[UUID] = set()
        self._active_at = time.monotonic()
        self._wake_up = threading.Event()

    @contextmanager
    def lease(self, timed: Stopwatch) -> Iterator[UUID]:
        """A new lease, renewed until the block ends."""
        lease = uuid4()
        self._held[lease] = timed
        try:
            yield lease
        finally:
            del self._held[lease]
            self._active_at = time.monotonic()

    @contextmanager
    def video_lease(self) -> Iterator[UUID]:
        """Unlike a batch's, it does not show that messages arrive, and no stop waits for it."""
        self._videos.add(lease := uuid4())
        try:
            yield lease
        finally:
            self._videos.remove(lease)

    def _leases(self) -> list[UUID]:
        return [*self._held.copy(), *self._videos.copy()]

    @contextmanager
    def watching(self, lease: UUID) -> Iterator[None]:
        """In this block, the lease's work must keep passing from stage to stage."""
        self._watched.add(lease)
        try:
            yield
        finally:
            self._watched.discard(lease)

    def start(self) -> None:
        self._active_at = time.monotonic()
        threading.Thread(target=self._run, name="heartbeat", daemon=True).start()

    def _run(self) -> None:
        settings = self._services.settings
        while True:
            # This timer needs no interpreter lock, so it also ends a process that is wholly stuck.
            faulthandler.dump_traceback_later(settings.hang_s + 60, exit=True)
            try:
                self._end_if_hung()
                with brief_transaction(self._services.database) as connection:
                    ledger.renew_leases(connection, self._leases(), self.lease_duration)
                    progress.mark_alive(connection, "worker")
                self._end_if_stalled(self._sweeper.sweep())
            except Exception as error:  # Whatever went wrong, leases must be renewed next round.
                log.warning("cannot renew or sweep: %s", describe(error))
                self._active_at = time.monotonic()
                self._sweeper.after_outage()
            self._wake_up.wait(min(settings.lease_s / RENEWALS_PER_LEASE, 5))
            self._wake_up.clear()

    def sweep_if_queue_is_empty(self) -> None:
        """Redis holds only the head of a large backlog, and a quick worker empties it."""
        with suppress(*QUEUE_OUTAGES):
            if not self._services.queue.waiting():
                self._wake_up.set()

    def _end_if_hung(self) -> None:
        """A thread cannot be killed, so the whole process goes."""
        hang_s = self._services.settings.hang_s
        for lease, timed in self._held.copy().items():
            if lease in self._watched and time.monotonic() - timed.moved_at > hang_s:
                reason = f"a worker made no progress on it for {hang_s:g} s"
                with brief_transaction(self._services.database) as connection:
                    ledger.give_up(connection, lease, reason)
                self.exit_at_fault(f"a batch made no progress for {hang_s:g} s")

    def _end_if_stalled(self, messages_wait: bool) -> None:
        """After Redis restarts, Celery can be connected and yet take no message."""
        if self._held or not messages_wait:
            self._active_at = time.monotonic()
        elif time.monotonic() - self._active_at > STALLED_AFTER_S:
            self.exit_at_fault("messages wait, but none reaches this worker")

    def exit_at_fault(self, why: str) -> NoReturn:
        log.error("exiting: %s", why)
        self._exit(FAULT_EXIT_STATUS, why)

    def shut_down(self) -> NoReturn:
        """Give the batches in hand a moment to end, within a container's grace period."""
        deadline = time.monotonic() + FINISH_WITHIN_S
        while self._held and time.monotonic() < deadline:
            time.sleep(0.01)
        self._exit(0, None)

    def _exit(self, status: int, reason: str | None) -> NoReturn:
        """If the jobs cannot be handed back at once, their leases will run out."""
        threading.Timer(2, os._exit, [status]).start()
        with suppress(Exception), brief_transaction(self._services.database) as connection:
            for lease in self._leases():
                ledger.hand_back(connection, lease, reason)
            progress.mark_gone(connection)
        os._exit(status)
