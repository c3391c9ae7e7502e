"""Videos, and schedules that watch a folder."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for table, flag in (("jobs", "splits_video"), ("photos", "position_is_of_video")):
        column = sa.Column[bool](flag, sa.Boolean(), server_default="false", nullable=False)
        op.add_column(table, column, schema="leafscout")
    op.create_index(
        "jobs_of_waiting_videos",
        "jobs",
        ["priority"],
        schema="leafscout",
        postgresql_where="splits_video AND finished_at IS NULL",
    )
    op.add_column("runs", sa.Column("being_written", sa.Integer()), schema="leafscout")
    _add_videos()
    _add_flight_logs()
    _create(
        "watched_files",
        _required("schedule_id", sa.BigInteger()),
        _required("name", sa.Text()),
        _required("size_bytes", sa.BigInteger()),
        _required("modified_ns", sa.BigInteger()),
        _part_of("watched_files", "schedule_id", "schedules.id"),
        key=["schedule_id", "name"],
    )
    # Earlier releases failed a video that was named outright. A retry or a scan now splits it.
    op.execute(r"""
        WITH refused AS (
            UPDATE leafscout.jobs j SET splits_video = true FROM leafscout.uploads u
            WHERE u.id = j.upload_id AND j.state = 'failed' AND u.name ~* '\.(mp4|mov|m4v)$'
                AND NOT EXISTS (SELECT FROM leafscout.results r WHERE r.sha256 = u.sha256)
            RETURNING u.id
        ), unread AS (
            DELETE FROM leafscout.photos WHERE upload_id IN (SELECT id FROM refused)
        )
        UPDATE leafscout.uploads
        SET sha256 = NULL,
            key = CASE WHEN key LIKE '%/' || version THEN key || '.video' ELSE key END
        WHERE id IN (SELECT id FROM refused)
    """)


def _add_videos() -> None:
    _create(
        "videos",
        _required("sha256", sa.Text()),
        _required("name", sa.Text()),
        _required("upload_id", sa.BigInteger()),
        _required("duration_s", sa.Double()),
        _required("is_live_photo", sa.Boolean()),
        sa.Column("flight_log", sa.Text()),
        sa.UniqueConstraint("flight_log", name=op.f("videos_flight_log_key")),
        key=["sha256"],
    )
    _create(
        "video_frames",
        _required("upload_id", sa.BigInteger()),
        _required("video_sha256", sa.Text()),
        _required("second", sa.Double()),
        _part_of("video_frames", "upload_id", "uploads.id"),
        _part_of("video_frames", "video_sha256", "videos.sha256"),
        key=["upload_id"],
        indexed="video_sha256",
    )


def _add_flight_logs() -> None:
    _create(
        "video_stems",
        _required("stem", sa.Text()),
        _required("upload_id", sa.BigInteger()),
        _part_of("video_stems", "upload_id", "uploads.id"),
        key=["stem", "upload_id"],
        indexed="upload_id",
    )
    _create(
        "flight_logs",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        _required("stem", sa.Text()),
        _required("version", sa.Text()),
        _required("sha256", sa.Text()),
        _required("duration_s", sa.Double()),
        _required("fixes", postgresql.JSONB()),
        key=["id"],
        indexed="stem",
    )


def _required(name: str, kind: sa.types.TypeEngine[Any]) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _part_of(table: str, column: str, whole: str) -> sa.ForeignKeyConstraint:
    name = op.f(f"{table}_{column}_fkey")
    return sa.ForeignKeyConstraint([column], [f"leafscout.{whole}"], name, ondelete="CASCADE")


def _create(table: str, *parts: Any, key: list[str], indexed: str | None = None) -> None:
    primary = sa.PrimaryKeyConstraint(*key, name=op.f(f"{table}_pkey"))
    op.create_table(table, *parts, primary, schema="leafscout")
    if indexed:
        op.create_index(f"{table}_{indexed}_idx", table, [indexed], schema="leafscout")
