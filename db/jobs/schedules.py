"""Scheduled scans, and the record of each run."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from db.rows import read_rows
from db.tables import Run, Schedule, WatchedFile


class StoredSchedule(NamedTuple):
    id: int
    name: str
    url: str
    cron: str
    time_zone: str
    field: str | None
    camera: str | None
    due_at: datetime
    now: datetime
    """The database's time when it was read."""


class Listed(NamedTuple):
    found: int
    being_written: int = 0


class FileState(NamedTuple):
    name: str
    size_bytes: int
    modified_ns: int


class RunOutcome(NamedTuple):
    schedule: str
    started: datetime
    found: int | None
    skipped: int | None
    done: int
    failed: int
    waiting: int
    being_written: int | None
    error: str | None


_SCHEDULES = "SELECT *, now() FROM leafscout.schedules"


def save(connection: Connection, name: str, **values: Any) -> None:
    """Replaces any schedule of this name, and keeps its runs. A folder is read afresh."""
    replaced = select(Schedule.id).where(Schedule.name == name)
    connection.execute(delete(WatchedFile).where(WatchedFile.schedule_id.in_(replaced)))
    saving = insert(Schedule).values(name=name, **values)
    connection.execute(saving.on_conflict_do_update(index_elements=[Schedule.name], set_=values))


def remove(connection: Connection, name: str) -> bool:
    return connection.execute(delete(Schedule).where(Schedule.name == name)).rowcount > 0


def every_schedule(connection: Connection) -> list[StoredSchedule]:
    return read_rows(connection, StoredSchedule, f"{_SCHEDULES} ORDER BY name")


def make_due(connection: Connection, name: str) -> bool:
    due = update(Schedule).where(Schedule.name == name)
    return (
        connection.execute(due.values(due_at=func.least(Schedule.due_at, func.now()))).rowcount > 0
    )


def take_if_due(connection: Connection, name: str) -> StoredSchedule | None:
    """Nobody else gets it during this transaction."""
    due = f"{_SCHEDULES} WHERE name = :name AND due_at <= now() FOR NO KEY UPDATE SKIP LOCKED"
    return next(iter(read_rows(connection, StoredSchedule, due, name=name)), None)


def begin_run(connection: Connection, schedule_id: int, due_at: datetime) -> int:
    """A run that was cut short goes on under the same id."""
    run = insert(Run).values(schedule_id=schedule_id, due_at=due_at)
    run = run.on_conflict_do_update(
        index_elements=[Run.schedule_id, Run.due_at], set_={"due_at": due_at}
    )
    return connection.scalars(run.returning(Run.id)).one()


def note_error(connection: Connection, run_id: int, error: str) -> None:
    connection.execute(update(Run).where(Run.id == run_id).values(error=error))


def end_run(connection: Connection, run_id: int, listed: Listed, next_due_at: datetime) -> None:
    ending = update(Run).where(Run.id == run_id)
    ending = ending.values(**listed._asdict(), error=None, listed_at=func.clock_timestamp())
    schedule_id = connection.scalars(ending.returning(Run.schedule_id)).one()
    connection.execute(
        update(Schedule).where(Schedule.id == schedule_id).values(due_at=next_due_at)
    )


def taken_before(
    connection: Connection, schedule_id: int, files: Iterable[FileState]
) -> set[FileState]:
    """How the files of these names were when the schedule last took them."""
    taken = """
        SELECT * FROM leafscout.watched_files
        WHERE schedule_id = :id AND name = ANY(CAST(:names AS text[]))
    """
    names = [file.name for file in files]
    return set(read_rows(connection, FileState, taken, id=schedule_id, names=names))


def note_taken(connection: Connection, schedule_id: int, files: Sequence[FileState]) -> None:
    noting = insert(WatchedFile)
    noting = noting.on_conflict_do_update(
        index_elements=[WatchedFile.schedule_id, WatchedFile.name], set_=dict(noting.excluded)
    )
    if files:
        connection.execute(
            noting, [file._asdict() | {"schedule_id": schedule_id} for file in files]
        )


def latest_runs(connection: Connection, count: int) -> list[RunOutcome]:
    runs = """
        SELECT
            s.name AS schedule, date_trunc('second', started_at AT TIME ZONE time_zone) AS started,
            found, found - coalesce(being_written, 0) - files AS skipped, done, failed, waiting,
            being_written, error
        FROM (SELECT * FROM leafscout.runs ORDER BY started_at DESC LIMIT :count) r
        JOIN leafscout.schedules s ON s.id = r.schedule_id
        CROSS JOIN LATERAL (
            -- A video is one of the files that were found, and its frames are what is done.
            SELECT count(*) FILTER (WHERE video_sha256 IS NULL) AS files,
                count(*) FILTER (WHERE state = 'done' AND NOT splits_video) AS done,
                count(*) FILTER (WHERE state = 'failed') AS failed,
                count(*) FILTER (WHERE finished_at IS NULL) AS waiting
            FROM leafscout.jobs LEFT JOIN leafscout.video_frames USING (upload_id)
            WHERE run_id = r.id
        ) j
        ORDER BY started_at DESC
    """
    return read_rows(connection, RunOutcome, runs, count=count)
