"""Plantings, treatments and trials."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

import db.sql

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    _add_treatments()
    _add_plantings()
    _move_plantings_out_of_fields()
    _add_site_grids()
    op.add_column(
        "disease_summaries", sa.Column("severity_effective_leaves", sa.Double()), schema="leafscout"
    )


def _of_a_field(table: str) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f(f"{table}_pkey")),
        _link_to_field(table),
    ]


def _link_to_field(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["field_id"],
        ["leafscout.fields.id"],
        name=op.f(f"{table}_field_id_fkey"),
        ondelete="CASCADE",
    )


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


def _add_plantings() -> None:
    op.create_table(
        "plantings",
        *_of_a_field("plantings"),
        sa.Column("planted_on", sa.Date()),
        sa.Column("harvest_on", sa.Date()),
        sa.Column("variety", sa.Text()),
        sa.Column("attributes", postgresql.JSONB(), server_default="{}", nullable=False),
        sa.CheckConstraint(
            "harvest_on >= planted_on", name=op.f("plantings_harvest_follows_planting")
        ),
        sa.UniqueConstraint(
            "field_id", "planted_on", name=op.f("plantings_field_id_planted_on_key")
        ),
        schema="leafscout",
    )
    op.create_index(
        "plantings_undated_key",
        "plantings",
        ["field_id"],
        unique=True,
        schema="leafscout",
        postgresql_where="planted_on IS NULL",
    )


def _move_plantings_out_of_fields() -> None:
    """Of earlier plantings, only the days were kept."""
    op.execute("""
        INSERT INTO leafscout.plantings (field_id, planted_on, harvest_on, variety)
        SELECT id, day, NULL, NULL FROM leafscout.fields, unnest(plantings) AS day
        WHERE day < planted_on
        UNION
        SELECT id, planted_on, harvest_on, variety FROM leafscout.fields
        WHERE num_nonnulls(planted_on, harvest_on, variety) > 0
    """)
    # The earlier release's views and triggers rest on these columns.
    db.sql.uninstall(op.get_bind())
    for column in ("variety", "planted_on", "harvest_on", "plantings"):
        op.drop_column("fields", column, schema="leafscout")


def _add_site_grids() -> None:
    measures = ("longitude", "latitude", "heading_rad", "along_m", "across_m", "site_width_m")
    op.create_table(
        "site_grids",
        sa.Column("field_id", sa.BigInteger(), nullable=False),
        *(sa.Column(name, sa.Double(), nullable=False) for name in measures),
        sa.PrimaryKeyConstraint("field_id", name=op.f("site_grids_pkey")),
        _link_to_field("site_grids"),
        schema="leafscout",
    )
