"""Plantings, treatments and trials."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    _add_treatments()


def _of_a_field(table: str) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f(f"{table}_pkey")),
        sa.ForeignKeyConstraint(
            ["field_id"],
            ["leafscout.fields.id"],
            name=op.f(f"{table}_field_id_fkey"),
            ondelete="CASCADE",
        ),
    ]


def _add_treatments() -> None:
    op.create_table(
        "treatments",
        *_of_a_field("treatments"),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("product", sa.Text(), nullable=False),
        sa.Column("dose", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.CheckConstraint("product <> ''", name=op.f("treatments_have_a_product")),
        schema="leafscout",
    )
    op.create_index(
        "treatments_product_key",
        "treatments",
        ["field_id", "day", sa.text("lower(product)")],
        unique=True,
        schema="leafscout",
    )
