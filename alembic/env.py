"""Runs the migrations on the connection that `db.schema.alembic_config` passes in."""

from alembic import context

import db.summaries  # noqa: F401 - declares its tables
from db.tables import SCHEMA, Table

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Table.metadata,
    version_table_schema=SCHEMA,
    include_schemas=True,
    include_name=lambda name, kind, _: kind != "schema" or name == SCHEMA,
)
with context.begin_transaction():
    context.run_migrations()
