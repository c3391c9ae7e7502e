"""The report, the exports and the read-only role, in the programs that users read them with."""

import csv
import hashlib
import io
import json

import numpy as np
import psycopg2
import pyogrio.raw
import pytest
import shapely
from PIL import Image
from pycocotools.coco import COCO
from sqlalchemy.exc import DBAPIError

from db.queries import user_query
from tests.support.browser import open_browser
from tests.support.installation import Installation
from tests.support.records import leaf, store
from worker.originals import original_pixels
from worker.storage import original_key

SCRIPT, FORMULA = "<script>document.title='ran'</script>", "=1+1"
NEED_A_PERSON = (
    "edits",
    "error_rates",
    "plantings",
    "treatments",
    "treatment_diseases",
    "trials",
    "trial_plots",
)
"""These views are empty until someone records or reviews something."""


@pytest.fixture(scope="module")
def farm(tmp_path_factory, photos):
    """A field with an outbreak and a boundary, and a greenhouse with a camera that sent nothing."""
    leafscout = Installation(tmp_path_factory.mktemp("farm"))
    try:
        ring = [[15.619, 41.502], [15.622, 41.502], [15.622, 41.504], [15.619, 41.502]]
        shape = {"type": "Polygon", "coordinates": [ring]}
        feature = {"type": "Feature", "properties": {"name": SCRIPT}, "geometry": shape}
        (leafscout.folder / "f.geojson").write_text(json.dumps(feature))
        (leafscout.folder / "c.csv").write_text(f"field,camera\n{FORMULA},<b>é\n{FORMULA},idle\n")
        for file in ("f.geojson", "c.csv"):
            leafscout("fields", "import", file)
        leafscout("scan", photos[-1].parent, "--field", SCRIPT)
        leafscout("scan", photos[0], "--field", FORMULA, "--camera", "<b>é")
        yield leafscout
    finally:
        leafscout.close()


def test_the_report_shows_in_a_browser_with_no_request(farm):
    farm("report")
    url, requests = (farm.folder / "leafscout-report.html").as_uri(), []
    with open_browser() as browser:
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        assert [each for each in requests if not each.startswith("data:")] == [url]
        assert page.locator(".ranking a").all_inner_texts() == [SCRIPT, FORMULA]
        assert page.locator("script").count() == 0
        assert "No photo was waiting" in page.locator("#age").inner_text()
        assert "Go and check: late blight" in page.locator(".alert").first.inner_text()
        assert page.locator(".field").first.locator(".map, .chart").count() == 3
        assert page.locator(".bay b").all_inner_texts() == ["<b>é", "idle"]
        assert page.locator(".worst .lesion").first.is_visible()
        leaf_picture = page.locator(".worst svg").first.screenshot()
        assert np.asarray(Image.open(io.BytesIO(leaf_picture)))[..., 1].mean() > 55
        with page.expect_download() as download:
            page.get_by_text("Save GPX").click()
        assert download.value.path().read_text() == farm("export", "--format", "gpx").stdout
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_stops_are_exported_for_a_past_day_and_only_from_their_own_view(farm):
    assert "<Placemark>" not in farm("export", "--format", "kml", "--until", "2026-07-09").stdout
    farm("export", "stops", "--out", "walk.kml", "--until", "2026-07-11")
    assert "1. Late blight" in (farm.folder / "walk.kml").read_text()
    assert "only CSV and GeoJSON take a view" in farm.error("export", "leaves", "--out", "a.gpx")


def test_csv_is_as_excel_needs_it(farm):
    farm("export", "photos", "--out", "p.csv", "--field", FORMULA, "--decimal-comma")
    content = (farm.folder / "p.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbfphoto_id;")
    [row] = csv.DictReader(content.decode().splitlines(), delimiter=";")
    assert (row["field"], row["camera"]) == ("'=1+1", "<b>é")
    assert (row["taken_at"], row["latitude"][:6]) == ("2026-07-01 09:01:00", "41,503")
    leaves = farm("export", "--since", "2026-07-10").stdout.splitlines()
    assert len(leaves) - 1 == int(
        farm.value("select count(*) from leaves where day = '2026-07-10'")
    )
    assert "none of the views" in farm.error("export", "leaves; select 1")


@pytest.mark.parametrize(
    ("view", "kind"), [("field_status", "MultiPolygon"), ("hotspots", "Point"), ("leaves", "Point")]
)
def test_geojson_opens_with_the_library_behind_qgis(farm, view, kind):
    farm("export", view, "--out", "map.geojson", "--field", SCRIPT)
    layer, _, shapes, columns = pyogrio.raw.read(farm.folder / "map.geojson")
    assert (layer["geometry_type"], layer["crs"]) == (kind, "EPSG:4326")
    assert set(columns[list(layer["fields"]).index("field")]) == {SCRIPT}
    assert shapely.from_wkb(shapes[0]).centroid.coords[0] == pytest.approx(
        (15.62, 41.503), abs=0.002
    )


def test_coco_and_annotated_photos_hold_every_finding(farm):
    farm("export", "--out", "coco.json")
    coco = COCO(farm.folder / "coco.json")
    counts = "select (select count(*) from leaves) + (select count(*) from lesions)"
    assert (len(coco.imgs), len(coco.anns)) == (9, int(farm.value(counts)))
    blighted = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(["late_blight"])))[0]
    assert coco.annToMask(blighted).sum() == pytest.approx(blighted["area"], rel=0.1)
    farm("export", "--format", "photos", "--out", "marked")
    sizes = [Image.open(path).size for path in (farm.folder / "marked").glob("*/*/*.jpg")]
    assert sizes == [(960, 720)] * 9


def test_a_reader_sees_every_view_and_can_touch_nothing_else(farm):
    first, url = (farm("reader").stdout.strip() for _ in range(2))
    with pytest.raises(psycopg2.OperationalError, match="password"):
        psycopg2.connect(first)
    assert "not one of leafscout's readers" in farm.error("reader", "leafscout")
    # This leaves a day to be summed up as it is read.
    farm("amend", "--field", FORMULA, "--day", "2026-07-01", "--include")
    connection = psycopg2.connect(url)
    connection.autocommit = True
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT table_name FROM information_schema.tables WHERE table_schema = 'report'"
        )
        views = cursor.fetchall()
        every = "SELECT count(*) FROM pg_views WHERE schemaname = 'report'"
        assert len(views) == int(farm.value(every))
        for [view] in views:
            cursor.execute(f"SELECT * FROM {view}")
            assert cursor.rowcount or view in NEED_A_PERSON
        cursor.execute("SET default_transaction_read_only = off")
        for statement in (
            "SELECT * FROM leafscout.uploads",
            "SELECT leafscout.summarise_sites(1, current_date)",
            "CREATE TABLE report.mine ()",
            "DROP VIEW alerts CASCADE",
        ):
            with pytest.raises(psycopg2.errors.InsufficientPrivilege):
                cursor.execute(statement)
    connection.close()


def test_sql_runs_with_a_readers_rights_and_leaves_no_login_behind(database):
    def answer(query):
        with user_query.ask(database, query) as (_, rows):
            return list(rows)

    [(login, is_superuser)] = answer("SELECT session_user, current_setting('is_superuser')")
    assert is_superuser == "off"
    for query in ("SELECT pg_read_file('PG_VERSION')", "SELECT * FROM leafscout.uploads"):
        with pytest.raises(DBAPIError, match="permission denied"):
            answer(query)
    assert answer(f"SELECT to_regrole('{login}')") == [(None,)]


@pytest.mark.parametrize("loss", ["deleted", "deleted from the disk", "replaced"])
def test_a_lost_original_is_no_picture(servers, s3, photos, loss):
    storage, content = servers.storage, photos[0].read_bytes() + loss.encode()
    key = original_key(sha256 := hashlib.sha256(content).hexdigest())
    storage.ensure_bucket()
    storage.keep(key, content)
    assert original_pixels(storage, sha256) is not None
    if loss == "deleted":
        storage.delete(key)
    elif loss == "replaced":
        s3.put_object(Bucket=storage.bucket, Key=key, Body=photos[1].read_bytes())
    else:
        (servers.settings.home / "s3" / storage.bucket / key).unlink()
    assert original_pixels(storage, sha256) is None


def test_an_export_names_the_leaves_that_have_no_picture(database, hosted, servers):
    servers.storage.ensure_bucket()
    with database.begin() as connection:
        store(connection, [[leaf(), leaf()]], names=["row 4.jpg"])
    said = hosted("export", "--format", "photos", "--out", "marked").stderr
    assert "row 4.jpg is missing from the bucket. These leaves have no picture: 1, 2." in said
