"""Uploads, the jobs that diagnose them, and the bundles and processes that do the jobs."""

from datetime import date, datetime
from enum import IntEnum
from uuid import UUID

from sqlalchemy import (
    BigInteger,
    CheckConstraint,
    DateTime,
    ForeignKey,
    Index,
    UniqueConstraint,
    func,
)
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Id, Names, Now, Table, part_of


class PlacedBy(IntEnum):
    """How an upload got its field. A higher one overrules a lower one."""

    POSITION = 0
    KEY = 1
    NAME = 2
    AMENDMENT = 3


class Priority(IntEnum):
    """A lower one goes first."""

    UPLOAD = 0
    SCAN = 1
    SCHEDULE = 2
    REPROCESS = 3


class Bundle(Table):
    __tablename__ = "bundles"
    __table_args__ = (
        Index("bundles_one_active", "active", unique=True, postgresql_where="active"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    diseases: Mapped[Names]
    without_lesions: Mapped[Names]
    false_alarm_share: Mapped[float]
    """Of the healthy leaves that it assesses, those that it calls diseased."""
    estimates_severity: Mapped[bool]
    active: Mapped[bool]
    added_at: Mapped[Now]
    pinned: Mapped[bool] = mapped_column(server_default="false")
    """A person chose it, so no upgrade replaces it."""
    has_lessons: Mapped[bool] = mapped_column(server_default="false")
    """`leafscout learn` made it, so it may have learnt from any leaf that was reviewed before."""


class Upload(Table):
    """One version of an object in a bucket. Several can hold the same photo."""

    __tablename__ = "uploads"
    __table_args__ = (
        UniqueConstraint("bucket", "key", "version"),
        CheckConstraint("method IN ('drone', 'fixed_camera', 'handheld')", "method_is_known"),
        Index(None, "field_id", "day"),
        Index("uploads_unfetched", "version", postgresql_where="sha256 IS NULL"),
    )

    id: Mapped[Id]
    bucket: Mapped[str]
    key: Mapped[str]
    version: Mapped[str]
    """The object's ETag or, under a key that is a hash of the content, that hash."""
    name: Mapped[str]
    """The path or URL by which the user knows it."""
    uploaded_at: Mapped[datetime]
    field_id: Mapped[int] = part_of("fields.id")
    placed_by: Mapped[int]
    camera: Mapped[str | None]
    method: Mapped[str | None]
    targeted: Mapped[bool]
    excluded: Mapped[bool] = mapped_column(server_default="false")
    given_clock: Mapped[datetime | None] = mapped_column(DateTime)
    """With its offset, a capture time from the user, which overrules the photo's own."""
    given_offset_min: Mapped[int | None]
    bundle_id: Mapped[str] = mapped_column(ForeignKey("bundles.id"))
    """The bundle whose result the views show."""
    sha256: Mapped[str | None] = mapped_column(index=True)
    """Known once a worker has fetched it."""
    taken_at: Mapped[datetime]
    day: Mapped[date]
    """A trigger keeps this and `taken_at`."""
    same_view_as: Mapped[int | None] = mapped_column(BigInteger)
    """The upload that opened its site. It only names the site, so it may outlive that upload."""
    arrived_at: Mapped[datetime] = mapped_column(server_default=func.statement_timestamp())
    """When leafscout learnt of it. Unlike the other times, no camera or event can make it wrong."""
    name_clock: Mapped[datetime | None] = mapped_column(DateTime)
    """The capture time in its file name."""
    date_doubt: Mapped[str | None]
    """`no_date`, `future_date` or `old_date`. The trigger that keeps `day` keeps this too."""
    amended: Mapped[bool] = mapped_column(server_default="false")
    """A person corrected its camera, method or `targeted`, so no later scan changes those."""


class Job(Table):
    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("upload_id", "bundle_id"),
        CheckConstraint("state IN ('queued', 'running', 'done', 'failed')", "state_is_known"),
        CheckConstraint(
            "(state = 'running') = (lease IS NOT NULL)"
            " AND (lease IS NULL) = (lease_expires_at IS NULL)",
            "leased_while_running",
        ),
        CheckConstraint(
            "(state IN ('done', 'failed')) = (finished_at IS NOT NULL)", "finished_at_the_end"
        ),
        CheckConstraint("state <> 'failed' OR reason IS NOT NULL", "fail_with_a_reason"),
        Index("jobs_queued", "priority", "id", postgresql_where="state = 'queued'"),
        Index("jobs_suspect", "id", postgresql_where="state = 'queued' AND attempts > 0"),
        Index("jobs_redoing", "redoes", postgresql_where="finished_at IS NULL AND redoes <> ''"),
        Index("jobs_ended", "state", "finished_at", postgresql_where="finished_at IS NOT NULL"),
        Index("jobs_of_run", "run_id", postgresql_where="run_id IS NOT NULL"),
        Index("jobs_running", "lease", postgresql_where="state = 'running'"),
        Index(
            "jobs_of_waiting_videos",
            "priority",
            postgresql_where="splits_video AND finished_at IS NULL",
        ),
    )

    id: Mapped[Id]
    upload_id: Mapped[int] = part_of("uploads.id")
    bundle_id: Mapped[str] = mapped_column(ForeignKey("bundles.id"))
    priority: Mapped[int]
    run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id", ondelete="SET NULL"))
    redoes: Mapped[str | None]
    """For reprocessing: names the survey, which changes bundle when the last such job ends."""
    state: Mapped[str] = mapped_column(server_default="queued")
    attempts: Mapped[int] = mapped_column(server_default="0")
    lease: Mapped[UUID | None]
    lease_expires_at: Mapped[datetime | None]
    reason: Mapped[str | None]
    """Why it failed or, while it is queued, why it came back."""
    queued_at: Mapped[Now]
    sent_at: Mapped[Now]
    finished_at: Mapped[datetime | None]
    splits_video: Mapped[bool] = mapped_column(server_default="false")
    """Its upload is a video. It ends by queueing a job for each frame that is kept."""
    fetched: Mapped[str | None]
    """The hash of the photo that its worker is copying to the bucket, which must not be deleted."""


class Process(Table):
    """A worker or a beat, which says every few seconds that it is alive."""

    __tablename__ = "processes"

    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    seen_at: Mapped[Now]
