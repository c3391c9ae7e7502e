"""People who sign in to the pages, and what they changed."""

import secrets
from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _now(name: str) -> sa.Column[datetime]:
    return sa.Column(name, sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False)


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("can_edit", sa.Boolean(), nullable=False),
        sa.Column("link_sha256", sa.Text(), nullable=False),
        _now("added_at"),
        sa.PrimaryKeyConstraint("id", name="people_pkey"),
        sa.UniqueConstraint("link_sha256", name="people_link_sha256_key"),
        schema="leafscout",
    )
    op.create_index(
        "people_name_key", "people", [sa.text("lower(name)")], unique=True, schema="leafscout"
    )
    op.create_table(
        "sessions",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("person_id", sa.BigInteger(), nullable=False),
        _now("started_at"),
        sa.PrimaryKeyConstraint("sha256", name="sessions_pkey"),
        sa.ForeignKeyConstraint(
            ["person_id"],
            ["leafscout.people.id"],
            name="sessions_person_id_fkey",
            ondelete="CASCADE",
        ),
        schema="leafscout",
    )
    cookie_keys = op.create_table(
        "cookie_keys",
        sa.Column("key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="cookie_keys_pkey"),
        schema="leafscout",
    )
    op.bulk_insert(cookie_keys, [{"key": secrets.token_hex(32)}])
    op.create_table(
        "edits",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        _now("edited_at"),
        sa.Column("person", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("field", sa.Text(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="edits_pkey"),
        schema="leafscout",
    )
    op.create_index("edits_subject_idx", "edits", ["subject"], schema="leafscout")
