import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from sqlalchemy.exc import IntegrityError

import db.sql
from db import schema
from db.tables import Table
from tests.support.records import ask, leaf, store
from worker.local.programs import install_programs

CONSTRAINTS = """
    SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE connamespace = 'leafscout'::regnamespace AND conname !~ 'alembic' ORDER BY 1, 2
"""
DEFINITIONS = """
    SELECT oid::regclass::text, pg_get_viewdef(oid) FROM pg_class
    WHERE relkind = 'v' AND relnamespace::regnamespace::text IN ('leafscout', 'report')
    UNION ALL
    SELECT oid::regprocedure::text, pg_get_functiondef(oid) FROM pg_proc
    WHERE pronamespace::regnamespace::text IN ('leafscout', 'report')
    UNION ALL
    SELECT tgname, pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
    ORDER BY 1, 2
"""


@pytest.mark.filterwarnings("ignore:Did not recognize type")
def test_migrations_make_exactly_the_declared_tables_views_and_functions(empty_database_url):
    database = schema.connect(empty_database_url)
    schema.migrate(database)
    with database.connect() as connection:
        connection.exec_driver_sql("SET search_path = public")
        config = schema.alembic_config(connection)
        command.check(config)
        assert ScriptDirectory.from_config(config).get_current_head() == schema.REVISION
        migrated = ask(connection, CONSTRAINTS), ask(connection, DEFINITIONS)
        connection.exec_driver_sql(
            "DROP SCHEMA leafscout, report CASCADE; CREATE SCHEMA leafscout; CREATE SCHEMA report"
        )
        Table.metadata.create_all(connection)
        db.sql.install(connection)
        assert (ask(connection, CONSTRAINTS), ask(connection, DEFINITIONS)) == migrated


def test_plain_alembic_commands_work_from_a_checkout(hosted, empty_database_url):
    def alembic(*arguments):
        process = hosted.start(*arguments, program="alembic")
        stdout, stderr = process.communicate()
        assert process.returncode == 0, stderr
        return stdout

    hosted.folder = Path(__file__).parents[2]
    assert f"{schema.REVISION} (head)" in alembic("history")
    alembic("upgrade", "head")
    with schema.connect(empty_database_url).connect() as connection:
        assert ask(connection, "SELECT date_doubt FROM report.photos") == []


def test_commands_that_start_together_migrate_once(hosted):
    with ThreadPoolExecutor(3) as threads:
        counts = list(threads.map(hosted.value, ["select count(*) from photos"] * 3))
    assert counts == ["0"] * 3


def test_a_newer_database_is_refused(database, hosted):
    with database.begin() as connection:
        connection.exec_driver_sql("UPDATE leafscout.alembic_version SET version_num = '9999'")
    assert "newer leafscout" in hosted.error("sql", "select 1")


def test_every_view_and_column_says_what_it_holds(database):
    with database.connect() as connection:
        described = ask(
            connection,
            """
            SELECT relname, attname, obj_description(c.oid), col_description(c.oid, attnum)
            FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
            WHERE relnamespace = 'report'::regnamespace
            """,
        )
    views = {"leaves", "lesions", "photos", "surveys", "survey_diseases", "sites", "hotspots"}
    views |= {"field_status", "disease_progress", "alerts", "error_rates", "survey_causes"}
    views |= {"fields", "plantings", "treatments", "treatment_diseases", "trials", "trial_plots"}
    views |= {"edits", "stops"}
    assert {row.relname for row in described} == views
    assert [row[:2] for row in described if None in row] == []


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE leafscout.jobs SET state = 'running'",
        "UPDATE leafscout.jobs SET state = 'failed'",
        "UPDATE leafscout.leaves SET outcome = 'uncertain'",
        "UPDATE leafscout.leaves SET severity_pct = 101",
        "UPDATE leafscout.leaves SET x1 = x0",
        "UPDATE leafscout.photos SET latitude = 10",
        "INSERT INTO leafscout.results (sha256, bundle_id, quality)"
        " SELECT sha256, bundle_id, quality FROM leafscout.results",
    ],
)
def test_the_database_refuses_impossible_rows(database, change):
    with database.connect() as connection:
        store(connection, [[leaf("early_blight", 10)]])
        with pytest.raises(IntegrityError):
            connection.exec_driver_sql(change)


def test_the_documented_backup_restores_every_figure(
    database, empty_database_url, servers, tmp_path
):
    def figures():
        with database.connect() as connection:
            return ask(connection, "SELECT * FROM report.survey_diseases ORDER BY disease")

    programs, dump = install_programs(servers.settings.cache), tmp_path / "leafscout.dump"
    with database.begin() as connection:
        store(connection, [[leaf("early_blight", 10), leaf()]])
    before = figures()
    saving = ["--format=custom", "--no-owner", "--schema=leafscout", "--schema=report"]
    subprocess.run(
        [programs / "pg_dump", *saving, f"--file={dump}", empty_database_url], check=True
    )
    with database.begin() as connection:
        connection.exec_driver_sql("DROP SCHEMA leafscout, report CASCADE")
    subprocess.run(
        [programs / "pg_restore", "--no-owner", f"--dbname={empty_database_url}", dump], check=True
    )
    assert figures() == before != []
