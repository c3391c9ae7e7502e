"""How far the work has come, and who is doing it."""

import os
import socket
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    delete,
    func,
    literal,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import insert

from db.rows import read_rows
from db.tables import Job, Process, Upload

ALIVE_WITHIN = timedelta(seconds=15)
RECENT = timedelta(minutes=5)


class Health(NamedTuple):
    jobs_queued: int
    oldest_wait_seconds: float
    jobs_running: int
    jobs_failed: int
    recently_failed: int
    recently_done: int
    done_a_second: float
    newest_result_age_seconds: float | None
    workers: int
    beats: int
    schedules: int
    schedule_overdue_seconds: float
    report_age_seconds: float | None


def _among(job_ids: Collection[int]) -> ColumnElement[bool]:
    return Job.id == func.any(literal(list(job_ids), ARRAY(BigInteger)))


def unfinished(connection: Connection, job_ids: Collection[int]) -> dict[int, str | None]:
    """Those of the jobs that are queued or running, each with the reason why it came back."""
    waiting = select(Job.id, Job.reason).where(_among(job_ids), Job.finished_at.is_(None))
    return dict(connection.execute(waiting).all())


def read_health(connection: Connection) -> Health:
    """It reads no job that was done long ago, so it stays quick as the ledger grows."""
    health = """
        SELECT * FROM (
            SELECT count(*) AS jobs_queued,
                coalesce(date_part('epoch', now() - min(queued_at)), 0) AS oldest_wait_seconds
            FROM leafscout.jobs WHERE state = 'queued'
        ) queued, (
            SELECT count(*) AS jobs_running FROM leafscout.jobs WHERE state = 'running'
        ) running, (
            SELECT count(*) AS jobs_failed,
                count(*) FILTER (WHERE finished_at > now() - :recent) AS recently_failed
            FROM leafscout.jobs WHERE state = 'failed' AND finished_at IS NOT NULL
        ) failed, (
            SELECT count(*) AS recently_done,
                count(*) / greatest(date_part('epoch', now() - min(finished_at)), 5)
                    AS done_a_second
            FROM leafscout.jobs WHERE state = 'done' AND finished_at > now() - :recent
        ) done, (
            SELECT date_part('epoch', now() - max(finished_at)) AS newest_result_age_seconds
            FROM leafscout.jobs WHERE state = 'done'
        ) newest, (
            SELECT count(*) FILTER (WHERE role = 'worker') AS workers,
                count(*) FILTER (WHERE role = 'beat') AS beats
            FROM leafscout.processes WHERE seen_at > now() - :alive
        ) alive, (
            SELECT count(*) AS schedules,
                greatest(date_part('epoch', now() - min(due_at)), 0) AS schedule_overdue_seconds
            FROM leafscout.schedules
        ) due, (
            SELECT date_part('epoch', now() - max(written_at)) AS report_age_seconds
            FROM leafscout.morning_reports
        ) report
    """
    return read_rows(connection, Health, health, recent=RECENT, alive=ALIVE_WITHIN)[0]


def now(connection: Connection) -> datetime:
    return connection.scalars(select(func.now())).one()


def count_waiting_videos(connection: Connection) -> int:
    waiting = select(func.count()).where(Job.splits_video, Job.finished_at.is_(None))
    return connection.scalars(waiting).one()


def count_done(connection: Connection) -> int:
    return connection.scalars(select(func.count()).where(Job.state == "done")).one()


def failures_by_reason(
    connection: Connection, job_ids: Collection[int] | None = None
) -> list[tuple[str | None, int, str]]:
    """Each reason, with how many jobs failed for it and one of their photos."""
    grouped = (
        select(Job.reason, func.count(), func.min(Upload.name))
        .join_from(Job, Upload)
        .where(Job.state == "failed", true() if job_ids is None else _among(job_ids))
        .group_by(Job.reason)
        .order_by(func.count().desc())
    )
    return [(reason, count, name) for reason, count, name in connection.execute(grouped)]


def _this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def mark_alive(connection: Connection, role: str) -> None:
    seen = insert(Process).values(name=_this_process(), role=role)
    connection.execute(
        seen.on_conflict_do_update(
            index_elements=[Process.name], set_={"role": role, "seen_at": func.now()}
        )
    )


def mark_gone(connection: Connection) -> None:
    """Forget this process, and any that were killed before they could say so."""
    long_dead = Process.seen_at < func.now() - timedelta(days=1)
    connection.execute(delete(Process).where((Process.name == _this_process()) | long_dead))


def live_workers(connection: Connection, role: str = "worker") -> list[str]:
    alive = select(Process.name).where(Process.seen_at > func.now() - ALIVE_WITHIN)
    return list(connection.scalars(alive.where(Process.role == role).order_by(Process.name)))


def is_alive_here(connection: Connection, role: str) -> bool:
    hosts = (name.rpartition(":")[0] for name in live_workers(connection, role))
    return socket.gethostname() in hosts


def hand_back_reason(connection: Connection) -> str | None:
    """Why a worker last handed back a job that is still queued."""
    waiting = select(Job.reason).where(Job.state == "queued", Job.attempts == 0)
    latest = waiting.where(Job.reason.is_not(None)).order_by(Job.sent_at.desc()).limit(1)
    return connection.scalar(latest)
