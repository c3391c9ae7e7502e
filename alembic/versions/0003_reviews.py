"""Sick leaves' candidates, and reviews that correct the figures."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "leaves", sa.Column("candidates", sa.ARRAY(sa.Text()), nullable=True), schema="leafscout"
    )
    known = op.f("corrections_outcome_is_known")
    op.drop_constraint(known, "corrections", schema="leafscout")
    op.create_check_constraint(
        known,
        "corrections",
        "outcome IN ('diagnosed', 'diseased', 'uncertain', 'not_tomato', 'unusable', 'no_leaf')",
        schema="leafscout",
    )
