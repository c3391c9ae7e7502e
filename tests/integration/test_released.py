"""What users stored with a released leafscout still opens, whole."""

import gzip
import hashlib
import json
from pathlib import Path

import pytest
from alembic import command
from safetensors.numpy import load_file

from db import schema
from db.sql import FOLDER
from models.bundle.manifest import Manifest, open_bundle, shipped_bundles
from tests.support.records import ask, leaf, store

RELEASED = Path(__file__).parents[1] / "released"
COLUMNS = """
    SELECT
        table_schema || '.' || table_name,
        string_agg(quote_ident(column_name), ', ' ORDER BY ordinal_position)
    FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
    WHERE table_schema = 'report'
        OR table_schema = 'leafscout' AND table_type = 'BASE TABLE' AND table_name !~ 'alembic'
            -- An upgrade makes these again, and the views show what they hold.
            AND table_name !~ '_summaries$'
    GROUP BY 1
"""
GRANTS = """
    SELECT relname, relacl::text FROM pg_class
    WHERE relnamespace = 'report'::regnamespace ORDER BY 1
"""
MOVED = {
    "leafscout.fields": "leafscout.planted_fields",
    "leafscout.leaves": "leafscout.unpacked_leaves",
    "leafscout.lesions": "leafscout.lesions",
}
"""Where the columns of a released table are all found today."""


def contents(connection, columns, moved=None):
    return {
        table: sorted(
            map(repr, ask(connection, f"SELECT {names} FROM {(moved or {}).get(table, table)}"))
        )
        for table, names in columns
    }


@pytest.fixture
def first_revision(empty_database_url):
    """A filled database, as releases 0.1 and 0.2 left it."""
    engine = schema.connect(empty_database_url)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA leafscout")
        command.upgrade(schema.alembic_config(connection), "0001")
        connection.exec_driver_sql("SET LOCAL session_replication_role = replica")
        connection.exec_driver_sql("DELETE FROM leafscout.fields")
        connection.connection.cursor().execute((RELEASED / "0001.sql").read_text())
    yield engine
    engine.dispose()


@pytest.fixture
def second_revision(empty_database_url):
    """A filled database with its views and functions, as release 0.3 left it."""
    engine = schema.connect(empty_database_url)
    with engine.begin() as connection:
        dump = gzip.decompress((RELEASED / "0002.sql.gz").read_bytes())
        connection.connection.cursor().execute(dump.decode())
    yield engine
    engine.dispose()


def test_a_change_to_the_sql_after_a_release_comes_with_a_new_revision():
    """Without one, existing databases would keep their old views."""
    sql = b"".join(path.read_bytes() for path in sorted(FOLDER.glob("*.sql")))
    released = json.loads((RELEASED / "sql-hashes.json").read_text())
    assert max(released) < schema.REVISION or (
        released[schema.REVISION] == hashlib.sha256(sql).hexdigest()
    )


@pytest.mark.parametrize(
    ("stored", "revision", "leaves"),
    [("first_revision", "0001", 15), ("second_revision", "0002", 69)],
)
def test_a_filled_database_of_each_release_upgrades_with_nothing_lost(
    request, stored, revision, leaves
):
    engine = request.getfixturevalue(stored)
    with engine.begin() as connection:
        assert schema.stored_revision(connection) == revision != schema.REVISION
        connection.exec_driver_sql(
            "CREATE VIEW public.own AS SELECT * FROM report.surveys;"
            " GRANT SELECT ON ALL TABLES IN SCHEMA report TO PUBLIC"
        )
        columns = ask(connection, COLUMNS)
        before = contents(connection, columns)
        grants = ask(connection, GRANTS)
    assert len(before["report.leaves"]) == leaves
    schema.migrate(engine)
    with engine.begin() as connection:
        assert schema.stored_revision(connection) == schema.REVISION
        assert contents(connection, columns, MOVED) == before
        grown = dict(ask(connection, COLUMNS))
        kept = [(table, names) for table, names in columns if table not in MOVED]
        assert [table for table, names in kept if not grown[table].startswith(names)] == []
        assert set(ask(connection, GRANTS)) >= set(grants)
        assert len(ask(connection, "SELECT FROM public.own")) == len(before["report.surveys"])
        store(connection, [[leaf()]])
        assert len(ask(connection, "SELECT FROM report.leaves")) == leaves + 1


def test_an_upgrade_judges_the_stored_surveys_by_todays_rules(first_revision):
    """One photo gains 60 healthy leaves, three that resemble late blight, and 100 of no use."""
    judged = """
        SELECT status, s.inconclusive, credible
        FROM report.surveys s JOIN report.survey_diseases USING (field, day, method)
        WHERE field = 'house 1' AND disease = 'late_blight'
    """
    with first_revision.begin() as connection:
        connection.exec_driver_sql("""
            INSERT INTO leafscout.leaves (
                result_id, outcome, diagnosis, confidence, ranked, area_px, score, outline,
                x0, y0, x1, y1
            )
            SELECT r.id, outcome, diagnosis, 0.8, '[["late_blight", 0.4]]', 1, 1, '[]', 0, 0, 9, 9
            FROM leafscout.results r JOIN leafscout.uploads u USING (sha256), (VALUES
                ('diagnosed', 'healthy', 60), ('diseased', NULL, 3), ('not_tomato', NULL, 100)
            ) added (outcome, diagnosis, leaves), generate_series(1, leaves)
            WHERE u.camera = 'bay-2';
            UPDATE leafscout.uploads SET day = day
        """)
    with first_revision.connect() as connection:
        assert ask(connection, judged) == [("disease_found", False, True)]
    schema.migrate(first_revision)
    with first_revision.connect() as connection:
        assert ask(connection, "SELECT FROM leafscout.changes") == []
        assert ask(connection, judged) == [("inconclusive", True, False)]


def test_an_upgrade_mends_the_days_that_a_wrong_clock_or_event_gave(first_revision):
    with first_revision.begin() as connection:
        connection.exec_driver_sql("""
            UPDATE leafscout.photos SET camera_clock = '2090-01-01' WHERE upload_id = 1;
            UPDATE leafscout.uploads SET uploaded_at = '0001-01-01 00:00+14' WHERE id = 9
        """)
    schema.migrate(first_revision)
    days = "SELECT day::text, date_doubt FROM report.photos WHERE photo_id IN (1, 9) ORDER BY 1"
    with first_revision.connect() as connection:
        assert ask(connection, days) == [("2026-07-01", "future_date"), ("2027-01-02", "no_date")]


def test_a_manifest_of_the_first_format_is_read_whole():
    text = (RELEASED / "manifest-1.json").read_text()
    read = Manifest.model_validate_json(text)
    assert read.model_dump(mode="json", exclude_unset=True) == json.loads(text)


def test_each_architecture_keeps_the_layers_that_users_weights_have():
    layers = {}
    for bundle in map(open_bundle, shipped_bundles()):
        for role, network in bundle.manifest.networks.items():
            # The layers that have a row for each class are compared at the released 13 classes.
            rows = {15: 14} if "leaf_miner" in bundle.manifest.classes else {}
            shapes = sorted(
                (name, (*(rows.get(size, size) for size in it.shape[:1]), *it.shape[1:]))
                for name, it in load_file(bundle.weights(role)).items()
            )
            layers[network.architecture] = hashlib.sha256(repr(shapes).encode()).hexdigest()[:16]
    assert json.loads((RELEASED / "weights-1.json").read_text()).items() <= layers.items()
