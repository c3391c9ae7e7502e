"""The job ledger: every change of a job's state.

    queued -> running -> done | failed
       ^---------'  handed back, or the lease ran out

Only the holder of a job's lease can move it out of `running`, so a lost, late or doubled message
does no harm.
"""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Update,
    case,
    delete,
    func,
    literal,
    select,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from db.tables import Job, Upload

MAX_ATTEMPTS = 3
SWEEP_LOCK = 0x1EAF_0002
SWEEP_JOBS = 2000
NO_BUCKET = ""
NO_LEASE = {"lease": None, "lease_expires_at": None}


@dataclass(frozen=True, kw_only=True)
class StoredObject:
    bucket: str
    key: str
    version: str
    name: str
    uploaded_at: datetime


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """A local file that could not be uploaded."""

    name: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """What the user said of a set of photos."""

    field_id: int
    camera: str | None = None
    method: str | None = None
    targeted: bool = False


@dataclass(frozen=True, kw_only=True)
class LeasedJob:
    id: int
    bundle_id: str
    upload_id: int
    bucket: str
    key: str
    version: str


@dataclass(frozen=True)
class Enqueued:
    new: list[int]
    known: list[int]


def enqueue(
    connection: Connection, objects: Sequence[StoredObject], assignment: Assignment, bundle_id: str
) -> Enqueued:
    """Give each object version a job, unless it has one. Returns job ids."""
    if not objects:
        return Enqueued([], [])
    # One order for everyone keeps two scans of the same photos from deadlocking.
    rows = [asdict(each) | asdict(assignment) for each in sorted(objects, key=lambda o: o.key)]
    connection.execute(insert(Upload).on_conflict_do_nothing().returning(Upload.id), rows)
    these = tuple_(Upload.bucket, Upload.key, Upload.version).in_(
        [(each.bucket, each.key, each.version) for each in objects]
    )
    wanted = select(Upload.id, literal(bundle_id)).where(these).order_by(Upload.id)
    adding = insert(Job).from_select(["upload_id", "bundle_id"], wanted).on_conflict_do_nothing()
    new = set(connection.scalars(adding.returning(Job.id)))
    every = select(Job.id).join(Upload).where(these, Job.bundle_id == bundle_id)
    return Enqueued(sorted(new), sorted(set(connection.scalars(every)) - new))


def refuse(
    connection: Connection, refusals: Sequence[Refusal], assignment: Assignment, bundle_id: str
) -> Enqueued:
    """Record files that never reached the bucket as failed, so that their survey shows them."""
    jobs = Enqueued([], [])
    for each in refusals:
        nowhere = StoredObject(
            bucket=NO_BUCKET,
            key=each.name,
            version=str(assignment.field_id),
            name=each.name,
            uploaded_at=datetime.now(UTC),
        )
        added = enqueue(connection, [nowhere], assignment, bundle_id)
        failing = update(Job).where(Job.id.in_(added.new), Job.state == "queued")
        connection.execute(
            failing.values(state="failed", reason=each.reason, finished_at=func.now())
        )
        jobs.new.extend(added.new)
        jobs.known.extend(added.known)
    return jobs


def forget_refusals(connection: Connection, names: Collection[str]) -> None:
    """These files have been read after all."""
    connection.execute(delete(Upload).where(Upload.bucket == NO_BUCKET, Upload.key.in_(names)))


def take_lease(
    connection: Connection, job_ids: Collection[int], lease: UUID, lasting: timedelta
) -> list[LeasedJob]:
    """Start those of the jobs that are still queued."""
    taking = (
        update(Job)
        .where(Job.id.in_(_unlocked(Job.id.in_(job_ids), Job.state == "queued")))
        .where(Upload.id == Job.upload_id)
        .values(state="running", attempts=Job.attempts + 1)
        .values(lease=lease, lease_expires_at=func.now() + lasting)
        .returning(Job.id, Job.bundle_id, Job.upload_id, Upload.bucket, Upload.key, Upload.version)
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
    return _retry_or_fail(connection, Job.lease == lease, reason)


def reclaim_expired(connection: Connection) -> list[int]:
    """Count an attempt against jobs whose worker is gone, and return those to try again."""
    reason = "the worker died or stopped answering while it held this photo"
    return _retry_or_fail(connection, Job.lease_expires_at < func.now(), reason)


def resend_waiting(connection: Connection, longer_than: timedelta) -> list[tuple[int, int]]:
    """The ids and attempts of the oldest jobs whose message may be lost, marked as sent now."""
    waiting = _unlocked(Job.state == "queued", Job.sent_at <= func.now() - longer_than)
    marking = (
        update(Job)
        .where(Job.id.in_(waiting.order_by(Job.id).limit(SWEEP_JOBS)))
        .values(sent_at=func.now())
    )
    marked = connection.execute(marking.returning(Job.id, Job.attempts))
    return sorted((job_id, attempts) for job_id, attempts in marked)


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


def _retry_or_fail(connection: Connection, which: ColumnElement[bool], reason: str) -> list[int]:
    spent = Job.attempts >= MAX_ATTEMPTS
    values: dict[str, Any] = {
        "state": case((spent, "failed"), else_="queued"),
        "finished_at": case((spent, func.now())),
        "reason": reason,
        "sent_at": func.now(),
    }
    moving = update(Job).where(Job.id.in_(_unlocked(Job.state == "running", which)))
    moved = connection.execute(moving.values(values | NO_LEASE).returning(Job.id, Job.state))
    return sorted(job_id for job_id, state in moved if state == "queued")
