"""`diagnose`, `sql`, the local servers, and mistakes on the command line."""

import json
import re
import stat
import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

import psutil
import pytest

from tests.support.installation import eventually


def test_diagnose_gives_one_line_a_file_in_order_and_needs_no_server(leafscout, photos):
    printed = leafscout("diagnose", photos[-8], "missing.jpg", photos[0], "--json", status=1)
    sick, missing, clean = map(json.loads, printed.stdout.splitlines())
    assert (missing["photo"], missing["leaves"]) == ("missing.jpg", [])
    assert "No such file" in missing["error"]
    assert (sick["error"], sick["width"], sick["height"]) == (None, 960, 720)
    assert (sick["taken_at"], sick["latitude"]) == ("2026-07-10T09:01:00", pytest.approx(41.503))
    worst = max(sick["leaves"], key=lambda leaf: leaf["severity_pct"] or 0)
    assert (worst["outcome"], worst["diagnosis"]) == ("diagnosed", "late_blight")
    assert len(worst["ranked"]) == 3
    assert (worst["candidates"][0], clean["leaves"][0]["candidates"]) == ("late_blight", [])
    assert list(worst["lesions"][0]) == ["box", "area_px", "score"]
    assert [leaf["diagnosis"] for leaf in clean["leaves"]] == ["healthy"] * 12
    assert not leafscout.servers.home.exists()
    assert "12 leaves" in leafscout("diagnose", photos[0]).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["scan", "nowhere", "--field", "a"], "nowhere does not exist"),
        (["scan", ".", "--field", "a"], "no JPEG, PNG, TIFF, WebP or HEIC photos in ."),
        (["scan", ".", "--field", " "], "--field needs a name"),
        (["scan", "ftp://photos", "--field", "a"], "neither a path nor an s3:// URL"),
        (["scan", ".", "--field", "a", "--out", "no/such.html"], "cannot write the report"),
        (["diagnose", "a.jpg", "--bundle", "mine"], "mine is not a bundle"),
    ],
)
def test_a_mistake_gives_one_line_and_starts_no_server(leafscout, arguments, cause):
    assert cause in leafscout.error(*arguments)
    assert not leafscout.servers.home.exists()


def test_an_unknown_time_zone_is_refused(hosted, photos):
    assert "not a time zone" in hosted.error("scan", photos[0], "--field", "a", "--time-zone", "X")


def test_sql_takes_a_query_as_it_is_typed_and_changes_nothing(hosted):
    query = """SELECT '50%' AS a, ':b' AS b, -1 AS c, NULL AS d, true AS e, '[1]'::jsonb AS f;"""
    assert list(hosted.rows(query)[0].values()) == ["50%", ":b", "-1", "", "true", "[1]"]
    assert len(hosted.rows("select generate_series(1, 12000)")) == 12000
    assert "Scan" in hosted("sql", "explain select * from photos").stdout
    assert hosted("sql", "select day from surveys", "--csv").stdout == "day\n"
    assert 'column "colour" does not exist' in hosted.error("sql", "select colour from leaves")
    delete = "delete from leafscout.fields"
    for query in (
        delete,
        f"select 1; commit; begin read write; {delete}; commit",
        f"with gone as ({delete} returning id) select * from gone",
        f"explain analyze {delete}",
    ):
        assert re.search(
            "read-only|not allowed|must not|permission denied", hosted.error("sql", query)
        )
    assert hosted.stored("select name from leafscout.fields") == [("unassigned",)]


def test_local_servers_are_private_and_come_back_after_being_killed(leafscout):
    assert leafscout("status").stdout.count("stopped") == 3
    assert leafscout("up").stdout.count("running") == 3
    settings = leafscout("up", "--env").stdout
    assert stat.S_IMODE(leafscout.servers.home.stat().st_mode) == 0o700
    ports = sorted(address.port for address in leafscout.servers.running().values())
    for port in ports:
        listening = [
            each.laddr.ip
            for each in psutil.net_connections()
            if each.status == "LISTEN" and each.laddr.port == port
        ]
        assert listening == ["127.0.0.1"]

    for process in leafscout.server_processes():
        process.kill()
    eventually(lambda: not leafscout.servers.running())
    assert leafscout("up", "--env").stdout == settings
    assert "0 queued" in leafscout("status").stdout
    leafscout("down")
    assert leafscout.servers.running() == {}


def test_the_wheel_holds_the_migrations_the_weights_and_the_page(tmp_path):
    unwanted = ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    source = copytree(Path(__file__).parents[2], tmp_path / "source", ignore=unwanted)
    build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", source]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    held = set(zipfile.ZipFile(wheel).namelist())
    for package in ("alembic", "db", "errors", "models", "reports", "worker"):
        files = [path for path in (source / package).rglob("*") if path.is_file()]
        names = [path.relative_to(source).as_posix() for path in files]
        assert {name.replace("alembic/", "db/migrations/") for name in names} <= held
