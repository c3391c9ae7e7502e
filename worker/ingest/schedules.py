"""Runs the scheduled scans that are due."""

import logging
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from db.jobs import schedules
from db.jobs.schedules import Listed
from db.tables import Priority
from errors import LeafscoutError
from worker.errors import describe
from worker.ingest.arrivals import Arrivals, PhotoHints, assignment_of
from worker.ingest.watching import FolderRun
from worker.services import Services

log = logging.getLogger(__name__)

LOOK_AGAIN_AFTER, LOOK_AGAIN_FOR = timedelta(minutes=5), timedelta(hours=1)


def next_due(cron: str, time_zone: str, after: datetime) -> datetime:
    """A time that daylight saving skips comes as the clocks change; one that it repeats, once."""
    try:
        if len(cron.split()) != 5:
            raise CronSimError("give five parts, such as '30 2 * * *'")
        times = (
            each.astimezone(UTC) for each in CronSim(cron, after.astimezone(ZoneInfo(time_zone)))
        )
        return next(each for each in times if each > after)
    except (CronSimError, StopIteration) as error:
        raise LeafscoutError(f"'{cron}' is not a cron time: {error}") from None


def run_if_due(services: Services, name: str) -> None:
    """However many times were missed, one run makes up for them. A failed run stays due."""
    with services.database.begin() as holding:
        if (schedule := schedules.take_if_due(holding, name)) is None:
            return
        with services.database.begin() as connection:
            run_id = schedules.begin_run(connection, schedule.id, schedule.due_at)
        try:
            listed = _scan(services, schedule, run_id)
        except Exception as error:
            with services.database.begin() as connection:
                schedules.note_error(connection, run_id, describe(error))
            raise
        due_at = _next_run(schedule, listed)
        schedules.end_run(holding, run_id, listed, due_at)
    log.info("schedule %s found %d files; the next run is at %s", name, listed.found, due_at)


def _next_run(schedule: schedules.StoredSchedule, listed: Listed) -> datetime:
    """A file that is being written need not wait for a day. But some cameras never stop writing."""
    due_after = partial(next_due, schedule.cron, schedule.time_zone)
    if listed.being_written and due_after(schedule.now - LOOK_AGAIN_FOR) <= schedule.now:
        return min(due_after(schedule.now), schedule.now + LOOK_AGAIN_AFTER)
    return due_after(schedule.now)


def _scan(services: Services, schedule: schedules.StoredSchedule, run_id: int) -> Listed:
    """Queue each object or file that the ledger lacks."""
    assignment = assignment_of(services, PhotoHints(field=schedule.field, camera=schedule.camera))
    arrivals = Arrivals(services, assignment, Priority.SCHEDULE, run_id)
    if schedule.url.startswith("s3://"):
        return Listed(arrivals.admit_all(schedule.url))
    return FolderRun(services, schedule.id, arrivals).admit_all(Path(schedule.url))
