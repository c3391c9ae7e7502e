"""Sick leaves' candidates, reviews that correct the figures, and alerts that are held."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

NAMES = sa.ARRAY(sa.Text())


def upgrade() -> None:
    op.execute("TRUNCATE leafscout.survey_summaries, leafscout.disease_summaries")
    _change_columns()
    known = op.f("corrections_outcome_is_known")
    op.drop_constraint(known, "corrections", schema="leafscout")
    op.create_check_constraint(
        known,
        "corrections",
        "outcome IN ('diagnosed', 'diseased', 'uncertain', 'not_tomato', 'unusable', 'no_leaf')",
        schema="leafscout",
    )
    _create_table_of_days(
        "error_summaries",
        ["bundle", "measure"],
        *_required(sa.Integer(), "leaves", "happened"),
    )
    _create_table_of_days(
        "held_alerts",
        ["method", "kind", "disease"],
        *_numbers("incidence", "incidence_low", "incidence_high", "effective_leaves"),
        *_required(sa.Integer(), "leaves_affected", "leaves_assessed"),
        sa.Column("leaf_id", sa.BigInteger()),
        *_required(sa.Boolean(), "seen_clearly"),
        *_required(sa.Double(), "focus_limit"),
    )


def _required(kind: sa.types.TypeEngine[Any], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _numbers(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Double()) for name in names]


def _change_columns() -> None:
    renamed = {
        "false_alarm_share": "bundles_false_alarms",
        "beyond_false_alarms": "has_three_leaves",
        "credible": "seen_clearly",
        "singled_out": "picked_by_a_person",
    }
    for old, new in renamed.items():
        # Postgres names a NOT NULL after its column, so that is made again.
        op.alter_column(
            "disease_summaries", old, nullable=True, new_column_name=new, schema="leafscout"
        )
        op.alter_column("disease_summaries", new, nullable=False, schema="leafscout")
    added: dict[str, list[sa.Column[Any]]] = {
        "bundles": [sa.Column("has_lessons", sa.Boolean(), server_default="false", nullable=False)],
        "leaves": [sa.Column("candidates", NAMES)],
        "changes": [sa.Column("retracts", sa.Boolean(), server_default="false", nullable=False)],
        "survey_summaries": _required(sa.Boolean(), "alerts_are_held"),
        "disease_summaries": [
            *_required(sa.Text(), "bundle_id"),
            *_required(sa.Double(), "focus_limit"),
            sa.Column("causes", NAMES),
            sa.Column("cause_shares", sa.ARRAY(sa.Double())),
            sa.Column("likeliest_causes", NAMES),
            *_required(sa.Integer(), "leaves_in_sample"),
            *_numbers("corrected_incidence", "corrected_incidence_low", "corrected_incidence_high"),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column, schema="leafscout")


def _create_table_of_days(table: str, keys: list[str], *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        *_required(sa.BigInteger(), "field_id"),
        *_required(sa.Date(), "day"),
        *_required(sa.Text(), *keys),
        *columns,
        sa.ForeignKeyConstraint(
            ["field_id"],
            ["leafscout.fields.id"],
            name=op.f(f"{table}_field_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("field_id", "day", *keys, name=op.f(f"{table}_pkey")),
        schema="leafscout",
    )
