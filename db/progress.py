"""How far the work has come, and who is doing it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ARRAY, BigInteger, ColumnElement, Connection, delete, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from db.tables import Field, Job, Photo, Upload, Worker

ALIVE_WITHIN = timedelta(seconds=15)


@dataclass(frozen=True, kw_only=True)
class Tally:
    """What became of a set of jobs."""

    done: int
    copies: int
    failures: list[tuple[str, str]]
    """Each one's name and reason."""
    elsewhere: Counter[str]
    """Photos that count under another field, by that field's name."""


def _among(job_ids: Collection[int]) -> ColumnElement[bool]:
    return Job.id == func.any(literal(list(job_ids), ARRAY(BigInteger)))


def unfinished(connection: Connection, job_ids: Collection[int]) -> dict[int, str | None]:
    """Those of the jobs that are queued or running, each with the reason why it came back."""
    waiting = select(Job.id, Job.reason).where(_among(job_ids), Job.finished_at.is_(None))
    return {job_id: reason for job_id, reason in connection.execute(waiting)}  # noqa: C416


def tally(connection: Connection, job_ids: Collection[int], field_id: int) -> Tally:
    counted = Upload.__table__.alias()
    rows = connection.execute(
        select(Upload.name, Job.state, Job.reason, (counted.c.id != Upload.id).label("copy"))
        .add_columns(Field.id.label("field_id"), Field.name.label("field"))
        .join_from(Job, Upload)
        .outerjoin(Photo, Photo.sha256 == Upload.sha256)
        .join(counted, counted.c.id == func.coalesce(Photo.upload_id, Upload.id))
        .join(Field, Field.id == counted.c.field_id)
        .where(_among(job_ids))
        .order_by(Upload.name)
    ).all()
    here = [row for row in rows if row.field_id == field_id]
    return Tally(
        done=sum(row.state == "done" and not row.copy for row in here),
        copies=sum(row.copy for row in here),
        failures=[(row.name, row.reason) for row in here if row.state == "failed" and not row.copy],
        elsewhere=Counter(row.field for row in rows if row.field_id != field_id),
    )


def jobs_by_state(connection: Connection) -> Counter[str]:
    counts = connection.execute(select(Job.state, func.count()).group_by(Job.state))
    return Counter({state: count for state, count in counts})  # noqa: C416


def failures_by_reason(connection: Connection) -> list[tuple[str | None, int, str]]:
    """Each reason, with how many jobs failed for it and one of their photos."""
    grouped = (
        select(Job.reason, func.count(), func.min(Upload.name))
        .join_from(Job, Upload)
        .where(Job.state == "failed")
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
