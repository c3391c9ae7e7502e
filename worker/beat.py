"""Celery beat's scheduler. Schedules live in Postgres, so any number of beats can share them."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery.beat import Scheduler

from db.progress import mark_alive
from db.schedules import every_schedule
from worker.errors import explain
from worker.schedules import run_if_due

log = logging.getLogger(__name__)

TICK_S = 2
RETRY_AFTER_S = 60


class LedgerScheduler(Scheduler):  # type: ignore[misc]
    """Lists the bucket itself: as a task, a scan would wait behind the backlog."""

    def setup_schedule(self) -> None:
        self._failed_at: dict[str, float] = {}

    def tick(self, *_: Any, **__: Any) -> float:
        services, names = self.app.services, []
        with _surviving("the schedules cannot be read"), services.database.begin() as connection:
            mark_alive(connection, "beat")
            names = [schedule.name for schedule in every_schedule(connection)]
        for name in names:
            if time.monotonic() > self._failed_at.get(name, -RETRY_AFTER_S) + RETRY_AFTER_S:
                self._failed_at[name] = time.monotonic()
                with _surviving(f"schedule {name} failed, and will be tried again"):
                    run_if_due(services, name)
                    del self._failed_at[name]
        return TICK_S


@contextmanager
def _surviving(failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # One schedule's fault must not stop the others.
        log.warning("%s: %s", failure, explain(error) or repr(error))
