"""Removed photos, the record of copies, and smaller rows for leaves."""

from pathlib import Path

import sqlalchemy as sa
from alembic import op

import db.sql

revision = "0007"
down_revision = "0006"

SCHEMA = "leafscout"


def upgrade() -> None:
    _add_removals()
    _add_copies()
    _record_stored_copies()
    # The views rest on the columns that are packed.
    db.sql.uninstall(op.get_bind())
    packing = Path(__file__).with_name("0007_packing.sql").read_text("utf-8")
    op.get_bind().exec_driver_sql(packing, execution_options={"no_parameters": True})


def _now(name: str) -> sa.schema.SchemaItem:
    return sa.Column(name, sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False)


def _index(name: str, table: str, column: str, where: str) -> None:
    op.create_index(name, table, [column], schema=SCHEMA, postgresql_where=where)


def _add_removals() -> None:
    op.create_table(
        "former_names",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["field_id"], ["leafscout.fields.id"], ondelete="CASCADE"),
        schema=SCHEMA,
    )
    op.create_table(
        "deletions",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("bucket", "key", "version")),
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("upload_id", sa.BigInteger()),
        _now("deleted_at"),
        sa.ForeignKeyConstraint(["upload_id"], ["leafscout.uploads.id"], ondelete="SET NULL"),
        schema=SCHEMA,
    )
    _index("deletions_unfinished", "deletions", "upload_id", "upload_id IS NOT NULL")


def _add_copies() -> None:
    op.create_table(
        "copies",
        sa.Column("sha256", sa.Text(), primary_key=True),
        sa.Column("size_bytes", sa.BigInteger()),
        _now("kept_at"),
        sa.Column("check_at", sa.DateTime(timezone=True)),
        sa.Column("removed_at", sa.DateTime(timezone=True)),
        sa.Column("is_video", sa.Boolean(), server_default="false", nullable=False),
        schema=SCHEMA,
    )
    _index("copies_by_age", "copies", "kept_at", "removed_at IS NULL")
    _index("copies_to_check", "copies", "check_at", "check_at IS NOT NULL")
    _index("copies_to_measure", "copies", "sha256", "size_bytes IS NULL")
    op.create_table(
        "storage_days",
        sa.Column("day", sa.Date(), primary_key=True),
        sa.Column("slot", sa.Integer(), primary_key=True),
        sa.Column("photos_added", sa.Integer(), nullable=False),
        sa.Column("photos_removed", sa.Integer(), nullable=False),
        sa.Column("bytes_added", sa.BigInteger(), nullable=False),
        sa.Column("bytes_removed", sa.BigInteger(), nullable=False),
        schema=SCHEMA,
    )
    op.add_column("jobs", sa.Column("fetched", sa.Text()), schema=SCHEMA)
    _index("uploads_unfetched", "uploads", "version", "sha256 IS NULL")


def _record_stored_copies() -> None:
    """Only the bucket knows their sizes, so workers measure them later."""
    op.execute("""
        INSERT INTO leafscout.copies (sha256, kept_at)
        SELECT coalesce(sha256, version), max(arrived_at) FROM leafscout.uploads
        WHERE sha256 IS NOT NULL OR starts_with(key, 'leafscout/originals/') GROUP BY 1;

        INSERT INTO leafscout.storage_days
        SELECT kept_at::date, 0, count(*), 0, 0, 0 FROM leafscout.copies GROUP BY 1;
    """)
