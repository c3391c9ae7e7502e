"""Records each version of an object once, with its first job."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from db.jobs import placement
from db.jobs.deleted import columns_of, deleted_among
from db.jobs.file_names import clock_in_name
from db.rows import read_rows
from db.tables import UNASSIGNED_ID, Field, Job, PlacedBy, Priority, Upload, Video, VideoFrame
from errors import LeafscoutError

NO_BUCKET = ""
# An event and a listing can disagree this much on when one upload happened.
SAME_MOMENT = timedelta(seconds=2)


@dataclass(frozen=True, kw_only=True)
class StoredObject:
    bucket: str
    key: str
    version: str
    name: str
    uploaded_at: datetime
    is_video: bool = False


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """A local file that could not be uploaded."""

    name: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """What is known of a photo before it is read."""

    field_id: int = UNASSIGNED_ID
    placed_by: PlacedBy = PlacedBy.POSITION
    camera: str | None = None
    method: str | None = None
    targeted: bool = False
    given_clock: datetime | None = None
    given_offset_min: int | None = None


@dataclass(frozen=True, kw_only=True)
class Order:
    """How a set of uploads is to be processed."""

    bundle_id: str
    priority: Priority
    run_id: int | None = None


@dataclass(frozen=True)
class Enqueued:
    jobs: list[int] = field(default_factory=list)
    """Each object's job, in the order given. An object that a user has deleted has none."""
    new: set[int] = field(default_factory=set)
    waiting: set[int] = field(default_factory=set)
    """The jobs, new or not, that have yet to end."""
    videos: list[tuple[int, str]] = field(default_factory=list)
    """The job and the name of each object that is a video."""


NOTHING_KNOWN = Assignment()
Assigned = tuple[StoredObject, Assignment]


class Known(NamedTuple):
    """A recorded upload with its first job."""

    at: int
    id: int
    field_id: int
    placed_by: int
    camera: str | None
    method: str | None
    targeted: bool
    amended: bool
    given_clock: datetime | None
    given_offset_min: int | None
    job_id: int
    waiting: bool
    unfetched: bool
    uploaded_at: datetime
    """Read only if it is `unfetched`."""


def enqueue(connection: Connection, objects: Sequence[Assigned], order: Order) -> Enqueued:
    """Give each object version a job, unless it has one under any bundle or was deleted."""
    placement.begin_commit(connection)
    deleted = deleted_among(connection, [stored for stored, _ in objects])
    objects = [each for at, each in enumerate(objects) if at not in deleted]
    _require_fields(connection, {assignment.field_id for _, assignment in objects})
    known, new = _look_up(connection, objects), set()
    if len(known) < len(objects):
        new = _add(connection, [each for at, each in enumerate(objects) if at not in known], order)
        known = _look_up(connection, objects)
    refined = {}
    for at, (stored, assignment) in enumerate(objects):
        row = known[at]
        if row.unfetched and stored.bucket and stored.uploaded_at > row.uploaded_at + SAME_MOMENT:
            new.update(_revive(connection, row, stored, order))
        if assignment is not NOTHING_KNOWN and (changes := _refinement(row, assignment)):
            refined[row.id] = changes
    if refined:
        _refine(connection, refined)
        placement.pass_on_to_photos(connection, list(refined))
        pass_on_to_frames(connection, list(refined))
    waiting = new | {row.job_id for row in known.values() if row.waiting}
    jobs = [known[at].job_id for at in range(len(objects))]
    videos = [(jobs[at], stored.name) for at, (stored, _) in enumerate(objects) if stored.is_video]
    return Enqueued(jobs, new, waiting, videos)


def placed_among(connection: Connection, objects: Sequence[StoredObject]) -> set[int]:
    """The places of the objects that are known, and whose field no key can change."""
    known = _look_up(connection, [(stored, NOTHING_KNOWN) for stored in objects])
    return {at for at, row in known.items() if row.placed_by >= PlacedBy.KEY}


def _require_fields(connection: Connection, field_ids: set[int]) -> None:
    if set(connection.scalars(select(Field.id).where(Field.id.in_(field_ids)))) != field_ids:
        raise LeafscoutError("the photos' field has just been merged or removed: send them again")


def _look_up(connection: Connection, objects: Sequence[Assigned]) -> dict[int, Known]:
    """The recorded uploads, by their place among the objects."""
    recorded = """
        SELECT
            given.place - 1 AS at, u.id, u.field_id, u.placed_by, u.camera, u.method, u.targeted,
            u.amended, u.given_clock, u.given_offset_min, j.id AS job_id,
            j.finished_at IS NULL AS waiting,
            unfetched, CASE WHEN unfetched THEN u.uploaded_at END AS uploaded_at
        FROM unnest(:buckets, :keys, :versions)
            WITH ORDINALITY AS given (bucket, key, version, place)
        CROSS JOIN LATERAL (
            SELECT * FROM leafscout.uploads
            WHERE (bucket, key, version) = (given.bucket, given.key, given.version) LIMIT 1
        ) u
        CROSS JOIN LATERAL (
            SELECT id, finished_at, state = 'failed' AND u.sha256 IS NULL AS unfetched
            FROM leafscout.jobs WHERE upload_id = u.id ORDER BY queued_at LIMIT 1
        ) j
    """
    columns = columns_of([stored for stored, _ in objects])
    return (
        {row.at: row for row in read_rows(connection, Known, recorded, **columns)}
        if objects
        else {}
    )


def _add(connection: Connection, objects: Sequence[Assigned], order: Order) -> set[int]:
    # One order for everyone keeps two scans of the same photos from deadlocking.
    rows = [
        {name: value for name, value in vars(stored).items() if name != "is_video"}
        | vars(assignment)
        | {"bundle_id": order.bundle_id}
        | {"uploaded_at": _storable(stored.uploaded_at), "name_clock": clock_in_name(stored.name)}
        for stored, assignment in sorted(objects, key=lambda each: (each[0].key, each[0].version))
    ]
    adding = insert(Upload).on_conflict_do_nothing().returning(Upload.id)
    added = connection.scalars(adding, rows).all()
    wanted = select(
        Upload.id,
        Upload.bundle_id,
        literal(int(order.priority)),
        literal(order.run_id, Job.run_id.type),
        Upload.key.in_([stored.key for stored, _ in objects if stored.is_video]),
    )
    jobs = insert(Job).from_select(
        ["upload_id", "bundle_id", "priority", "run_id", "splits_video"],
        wanted.where(Upload.id.in_(added)).order_by(Upload.id),
    )
    return set(connection.scalars(jobs.returning(Job.id)))


def _storable(moment: datetime) -> datetime:
    """An event can give a year or an offset that Postgres refuses. The database judges the rest."""
    return min(max(moment, datetime.fromtimestamp(0, UTC)), datetime.now(UTC)).astimezone(UTC)


def _revive(
    connection: Connection, row: Known, stored: StoredObject, order: Order
) -> Sequence[int]:
    """A version that was gone when a worker came for it has been uploaded again."""
    times = {"uploaded_at": _storable(stored.uploaded_at), "arrived_at": func.statement_timestamp()}
    connection.execute(update(Upload).where(Upload.id == row.id).values(times))
    again = update(Job).where(Job.id == row.job_id, Job.state == "failed")
    again = again.values(state="queued", attempts=0, reason=None, finished_at=None)
    again = again.values(priority=order.priority, run_id=order.run_id, sent_at=func.now())
    return connection.scalars(again.returning(Job.id)).all()


def _refine(connection: Connection, refined: Mapping[int, dict[str, Any]]) -> None:
    for upload_id, changes in sorted(refined.items()):
        if changes:
            connection.execute(update(Upload).where(Upload.id == upload_id).values(changes))


def pass_on_to_frames(connection: Connection, upload_ids: Collection[int]) -> None:
    """What has been said of a video, or of a copy of it, is a second mention of each frame."""
    videos = select(Upload.__table__).join(Video, Video.sha256 == Upload.sha256)
    for video in connection.execute(videos.where(Upload.id.in_(upload_ids))).all():
        said = Assignment(**{name: getattr(video, name) for name in vars(NOTHING_KNOWN)})
        frames = select(Upload.__table__, VideoFrame.second).join(VideoFrame)
        refined = {}
        for frame in connection.execute(frames.where(VideoFrame.video_sha256 == video.sha256)):
            clock = said.given_clock and said.given_clock + timedelta(seconds=frame.second)
            refined[frame.id] = _refinement(frame, replace(said, given_clock=clock))
        _refine(connection, refined)


def _refinement(row: Known | Row[Any], given: Assignment) -> dict[str, Any]:
    """What a second mention of an upload adds. It never moves one whose field was as well known."""
    if row.placed_by == PlacedBy.AMENDMENT:
        return {}
    details = () if row.amended else ("camera", "method", "targeted")
    wanted = {name: value for name in details if (value := getattr(given, name))}
    if given.placed_by > row.placed_by:
        wanted |= {"field_id": given.field_id, "placed_by": given.placed_by}
    elif given.field_id not in (row.field_id, UNASSIGNED_ID):
        return {}
    elif given.placed_by < row.placed_by:
        wanted = {name: value for name, value in wanted.items() if not getattr(row, name)}
    if given.given_clock:
        wanted |= {"given_clock": given.given_clock, "given_offset_min": given.given_offset_min}
    return {name: value for name, value in wanted.items() if getattr(row, name) != value}


def refuse(
    connection: Connection, refusal: Refusal, assignment: Assignment, order: Order
) -> list[int]:
    """Record a file that never reached the bucket as a failed job, so that its survey shows it.

    Returns that job, unless a user has deleted the failure.
    """
    nowhere = StoredObject(
        bucket=NO_BUCKET,
        key=refusal.name,
        version=str(assignment.field_id),
        name=refusal.name,
        uploaded_at=datetime.now(UTC),
    )
    job_ids = enqueue(connection, [(nowhere, assignment)], order).jobs
    failing = update(Job).where(Job.id.in_(job_ids), Job.state == "queued")
    connection.execute(
        failing.values(state="failed", reason=refusal.reason, finished_at=func.now())
    )
    return job_ids


def forget_refusals(connection: Connection, names: Collection[str]) -> None:
    """These files have been read after all."""
    connection.execute(delete(Upload).where(Upload.bucket == NO_BUCKET, Upload.key.in_(names)))
