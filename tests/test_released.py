"""What users stored with a released leafscout still opens, whole."""

import hashlib
import json
from pathlib import Path

from alembic import command
from safetensors.numpy import load_file

from db import schema
from models.bundle import Manifest, open_bundle, shipped_bundles
from tests.records import ask, leaf, store

RELEASED = Path(__file__).parent / "released"
COLUMNS = """
    SELECT table_schema || '.' || table_name, string_agg(quote_ident(column_name), ', ')
    FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_schema = 'report'
        OR table_schema = 'leafscout' AND table_type = 'BASE TABLE' AND table_name !~ 'alembic'
    GROUP BY 1
"""


def contents(connection, columns):
    return {
        table: sorted(map(repr, ask(connection, f"SELECT {names} FROM {table}")))
        for table, names in columns
    }


def test_a_filled_database_of_the_first_revision_upgrades_with_nothing_lost(empty_database_url):
    engine = schema.connect(empty_database_url)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA leafscout")
        command.upgrade(schema.alembic_config(connection), "0001")
        connection.exec_driver_sql("SET LOCAL session_replication_role = replica")
        connection.exec_driver_sql("DELETE FROM leafscout.fields")
        connection.connection.cursor().execute((RELEASED / "0001.sql").read_text())
        columns = ask(connection, COLUMNS)
        before = contents(connection, columns)
    assert len(before["report.leaves"]) == 15
    schema.migrate(engine)
    with engine.begin() as connection:
        assert schema.stored_revision(connection) == schema.REVISION
        assert contents(connection, columns) == before
        store(connection, [[leaf()]])
        assert len(ask(connection, "SELECT FROM report.leaves")) == 16
    engine.dispose()


def test_a_manifest_of_the_first_format_is_read_whole():
    text = (RELEASED / "manifest-1.json").read_text()
    read = Manifest.model_validate_json(text)
    assert read.model_dump(mode="json", exclude_unset=True) == json.loads(text)


def test_each_architecture_keeps_the_layers_that_users_weights_have():
    layers = {}
    for bundle in map(open_bundle, shipped_bundles()):
        for role, network in bundle.manifest.networks.items():
            shapes = sorted(
                (name, it.shape) for name, it in load_file(bundle.weights(role)).items()
            )
            layers[network.architecture] = hashlib.sha256(repr(shapes).encode()).hexdigest()[:16]
    assert json.loads((RELEASED / "weights-1.json").read_text()).items() <= layers.items()
