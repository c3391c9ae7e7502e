"""The job ledger: every change of a job's state.

    queued -> running -> done | failed
       ^---------'  handed back, or the lease ran out

Only the holder of a job's lease can move it out of `running`, so a lost, late or doubled message
does no harm.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Update,
    case,
    func,
    select,
    true,
    update,
)

from db.jobs import bundles
from db.jobs.uploads import NO_BUCKET
from db.tables import Job, Priority, Upload

MAX_ATTEMPTS = 3
# A video is held for long and is decoded apart, so it is seldom what killed its worker.
MAX_WORKERS_FOR_A_VIDEO = 10
SWEEP_LOCK = 0x1EAF_0002
SWEEP_JOBS = 2000
NO_LEASE = {"lease": None, "lease_expires_at": None}
QUEUED_PHOTO = (Job.state == "queued") & ~Job.splits_video


@dataclass(frozen=True, kw_only=True)
class LeasedJob:
    id: int
    bundle_id: str
    upload_id: int
    redoes: str | None
    bucket: str
    key: str
    version: str
    sha256: str | None
    """Set if a worker has fetched these bytes before."""


def waiting_ahead(connection: Connection, job_ids: Collection[int], count: int) -> list[int]:
    """Queued uploads, and other jobs that outrank these. Their messages may be far behind."""
    theirs = select(func.min(Job.priority)).where(Job.id.in_(job_ids), Job.state == "queued")
    bound = max(connection.scalar(theirs) or 0, Priority.UPLOAD + 1)
    ahead = select(Job.id).where(QUEUED_PHOTO, Job.priority < bound)
    untried = ahead.where(Job.attempts == 0, Job.reason.is_(None))
    return list(connection.scalars(untried.order_by(Job.priority, Job.id).limit(count)))


def suspects(connection: Connection) -> list[int]:
    """Queued jobs that have used an attempt, and so may be what killed a worker."""
    tried = select(Job.id).where(QUEUED_PHOTO, Job.attempts > 0)
    return list(connection.scalars(tried.order_by(Job.id).limit(SWEEP_JOBS)))


def take_lease(
    connection: Connection,
    job_ids: Collection[int],
    lease: UUID,
    lasting: timedelta,
    suspects_too: bool = True,
) -> list[LeasedJob]:
    """Start those of the photos' jobs that are still queued. Repeating it gives the same jobs."""
    free = QUEUED_PHOTO & (true() if suspects_too else Job.attempts == 0)
    return _lease(connection, job_ids, free, lease, lasting)


def take_video(connection: Connection, lease: UUID, lasting: timedelta) -> LeasedJob | None:
    """Start the most urgent video. One that came back waits behind the others."""
    free = Job.state == "queued"
    waiting = _unlocked(Job.splits_video & Job.finished_at.is_(None), free | (Job.lease == lease))
    first = waiting.order_by(Job.lease, Job.priority, Job.sent_at, Job.id).limit(1)
    job_ids = connection.scalars(first).all()
    return _lease(connection, job_ids, free, lease, lasting)[0] if job_ids else None


def _lease(
    connection: Connection,
    job_ids: Collection[int],
    free: ColumnElement[bool],
    lease: UUID,
    lasting: timedelta,
) -> list[LeasedJob]:
    # A job may have been queued, or come back, since another bundle became active.
    bundles.follow_active(connection, job_ids)
    taking = (
        update(Job)
        .where(Job.id.in_(_unlocked(Job.id.in_(job_ids), free | (Job.lease == lease))))
        .where(Upload.id == Job.upload_id)
        .values(state="running", attempts=Job.attempts + case((Job.lease == lease, 0), else_=1))
        .values(lease=lease, lease_expires_at=func.now() + lasting)
        .returning(Job.id, Job.bundle_id, Job.upload_id, Job.redoes)
        .returning(Upload.bucket, Upload.key, Upload.version, Upload.sha256)
    )
    jobs = [LeasedJob(**row._asdict()) for row in connection.execute(taking)]
    return sorted(jobs, key=lambda job: job.id)


def renew_leases(connection: Connection, leases: Collection[UUID], lasting: timedelta) -> None:
    held = _unlocked(Job.state == "running", Job.lease.in_(leases))
    connection.execute(
        update(Job).where(Job.id.in_(held)).values(lease_expires_at=func.now() + lasting)
    )


def finish(connection: Connection, lease: UUID, reasons: dict[int, str | None]) -> set[int]:
    """End jobs: as done, or as failed where there is a reason. Returns those still under the lease.

    Their results belong in the same transaction.
    """
    ended: set[int] = set()
    for reason in set(reasons.values()):
        ids = [job_id for job_id, each in reasons.items() if each == reason]
        ending = _leaving(lease, Job.id.in_(ids)).values(
            state="done" if reason is None else "failed", reason=reason, finished_at=func.now()
        )
        ended.update(connection.scalars(ending.returning(Job.id)))
    return ended


def hand_back(connection: Connection, lease: UUID, reason: str | None) -> None:
    """Queue a lease's unfinished jobs again, with no attempt used: the photos are not at fault."""
    connection.execute(
        _leaving(lease).values(
            state="queued", attempts=Job.attempts - 1, reason=reason, sent_at=func.now()
        )
    )


def give_up(connection: Connection, lease: UUID, reason: str) -> list[int]:
    """Count an attempt against a lease's unfinished jobs, and return those to try again."""
    return _retry_or_fail(connection, Job.lease == lease, reason, MAX_ATTEMPTS)


def reclaim_expired(connection: Connection, grace: timedelta = timedelta()) -> list[int]:
    """Count an attempt against jobs whose worker is gone, and return those to try again.

    No lease is reclaimed until Postgres has been up for `grace`.
    """
    reason = "the worker died or stopped answering while it held this photo"
    settled = func.pg_postmaster_start_time() <= func.now() - grace
    attempts = case((Job.splits_video, MAX_WORKERS_FOR_A_VIDEO), else_=MAX_ATTEMPTS)
    return _retry_or_fail(
        connection, (Job.lease_expires_at < func.now()) & settled, reason, attempts
    )


def resend_waiting(connection: Connection, longer_than: timedelta) -> list[int]:
    """The first of the jobs that may have no message, marked as sent now."""
    waiting = _unlocked(QUEUED_PHOTO, Job.sent_at <= func.now() - longer_than)
    first = waiting.order_by(Job.priority, Job.id).limit(SWEEP_JOBS)
    marking = update(Job).where(Job.id.in_(first)).values(sent_at=func.now())
    marked = connection.execute(marking.returning(Job.priority, Job.id))
    return [job_id for _, job_id in sorted(marked)]


def retry_failed(connection: Connection) -> list[int]:
    retrying = update(Job).where(
        Job.state == "failed", Upload.id == Job.upload_id, Upload.bucket != NO_BUCKET
    )
    retrying = retrying.values(
        state="queued", attempts=0, reason=None, finished_at=None, sent_at=func.now()
    )
    return sorted(connection.scalars(retrying.returning(Job.id)))


def may_sweep(connection: Connection) -> bool:
    """True for one transaction at a time."""
    return bool(connection.scalar(select(func.pg_try_advisory_xact_lock(SWEEP_LOCK))))


def _unlocked(*conditions: ColumnElement[bool]) -> Select[int]:
    return select(Job.id).where(*conditions).with_for_update(skip_locked=True).correlate(None)


def _leaving(lease: UUID, *conditions: ColumnElement[bool]) -> Update:
    held = update(Job).where(Job.state == "running", Job.lease == lease, *conditions)
    return held.values(NO_LEASE)


def _retry_or_fail(
    connection: Connection,
    which: ColumnElement[bool],
    reason: str,
    attempts: ColumnElement[int] | int,
) -> list[int]:
    spent = Job.attempts >= attempts
    values: dict[str, Any] = {
        "state": case((spent, "failed"), else_="queued"),
        "finished_at": case((spent, func.now())),
        "reason": reason,
        "sent_at": func.now(),
    }
    moving = update(Job).where(Job.id.in_(_unlocked(Job.state == "running", which)))
    moved = connection.execute(moving.values(values | NO_LEASE).returning(Job.id, Job.state))
    return sorted(job_id for job_id, state in moved if state == "queued")
