"""Sick leaves' candidates, and reviews that correct the figures."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "leaves", sa.Column("candidates", sa.ARRAY(sa.Text()), nullable=True), schema="leafscout"
    )
