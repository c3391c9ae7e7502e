"""Celery beat's scheduler. Schedules live in Postgres, so any number of beats can share them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from celery.beat import Scheduler

from db.jobs.progress import mark_alive
from db.jobs.schedules import every_schedule
from worker.errors import describe
from worker.ingest.schedules import run_if_due
from worker.periodic.morning_report import write_if_due
from worker.periodic.summaries import store_summaries
from worker.periodic.tidying import TIDY_EVERY_S, tidy_up
from worker.periodic.webhook import send_alerts

log = logging.getLogger(__name__)

TICK_S = 2
RETRY_AFTER_S = 60
ALERTS_EVERY_S = 30
# Each holds two of the database's connections, and the other duties need theirs.
SCHEDULES_AT_ONCE = 3


class LedgerScheduler(Scheduler):  # type: ignore[misc]
    """Runs each duty in a thread of its own, so that a long one holds up no other.

    As a Celery task, a duty would wait behind the backlog of photos.
    """

    def setup_schedule(self) -> None:
        self._next_at: dict[str, float] = {}
        self._running: set[str] = set()
        self._semaphore = threading.Semaphore(SCHEDULES_AT_ONCE)

    def tick(self, *_: Any, **__: Any) -> float:
        services, names = self.app.services, []
        with _surviving("the schedules cannot be read"), services.database.begin() as connection:
            mark_alive(connection, "beat")
            names = [schedule.name for schedule in every_schedule(connection)]
        self._attempt("the morning report", partial(write_if_due, services))
        self._attempt("summing up", partial(store_summaries, services))
        self._attempt("sending alerts", partial(send_alerts, services), every_s=ALERTS_EVERY_S)
        self._attempt("tidying up", partial(tidy_up, services), every_s=TIDY_EVERY_S)
        for name in names:
            self._attempt(f"schedule {name}", partial(self._run_schedule, name))
        return TICK_S

    def _run_schedule(self, name: str) -> None:
        with self._semaphore:
            run_if_due(self.app.services, name)

    def _attempt(self, duty: str, do: Callable[[], None], every_s: float = 0) -> None:
        """Start the duty, unless it is still running or not yet due."""

        def run() -> None:
            pause_s: float = RETRY_AFTER_S
            with _surviving(f"{duty} failed, and will be tried again"):
                do()
                pause_s = every_s
            self._next_at[duty] = time.monotonic() + pause_s
            self._running.remove(duty)

        if duty not in self._running and time.monotonic() >= self._next_at.get(duty, 0):
            self._running.add(duty)
            threading.Thread(target=run, name=duty, daemon=True).start()


@contextmanager
def _surviving(failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # One duty's fault must not stop the others.
        log.warning("%s: %s", failure, describe(error))
