"""How far the work has come, and who is doing it."""

from collections import Counter
from collections.abc import Collection
from datetime import timedelta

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

from db.tables import Job, Upload, Worker

ALIVE_WITHIN = timedelta(seconds=15)


def _among(job_ids: Collection[int]) -> ColumnElement[bool]:
    return Job.id == func.any(literal(list(job_ids), ARRAY(BigInteger)))


def unfinished(connection: Connection, job_ids: Collection[int]) -> dict[int, str | None]:
    """Those of the jobs that are queued or running, each with the reason why it came back."""
    waiting = select(Job.id, Job.reason).where(_among(job_ids), Job.finished_at.is_(None))
    return {job_id: reason for job_id, reason in connection.execute(waiting)}  # noqa: C416


def jobs_by_state(connection: Connection) -> Counter[str]:
    counts = connection.execute(select(Job.state, func.count()).group_by(Job.state))
    return Counter({state: count for state, count in counts})  # noqa: C416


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


def mark_alive(connection: Connection, worker: str) -> None:
    connection.execute(
        insert(Worker)
        .values(name=worker)
        .on_conflict_do_update(index_elements=[Worker.name], set_={"seen_at": func.now()})
    )


def mark_gone(connection: Connection, worker: str) -> None:
    """Forget this worker, and any that were killed before they could say so."""
    long_dead = Worker.seen_at < func.now() - timedelta(days=1)
    connection.execute(delete(Worker).where((Worker.name == worker) | long_dead))


def live_workers(connection: Connection) -> list[str]:
    alive = select(Worker.name).where(Worker.seen_at > func.now() - ALIVE_WITHIN)
    return list(connection.scalars(alive.order_by(Worker.name)))
