"""Each season keeps its own variety, dates and attributes."""

from datetime import date

import numpy as np
import pyogrio
import pytest
import shapely
from alembic import command

from db import fields, schema
from db.plantings import remove_planting
from db.readers import grant_reading, reader_url
from errors import LeafscoutError
from tests.support.maps import geojson
from tests.support.records import ask
from worker.importing.field_files import read_field_file, store_entries

PLANTINGS = "SELECT concat_ws(' ', variety, planted_on, harvest_on) FROM report.plantings"
LAYOUT = "SELECT field, variety, treatment, replicate, attributes ->> 'soil' FROM report.fields"
PLOTS = [("P1", "Roma", "None", "1", "loam"), ("P2", "Pera", "Copper", "1", "clay")]


def described(text):
    """`Roma 2026-04-20 ..2026-09-01` is a variety, a day of planting and a day of harvest."""
    details = {}
    for word in text.split():
        key = {".": "harvest_on", "2": "planted_on"}.get(word[0], "variety")
        details[key] = word if key == "variety" else date.fromisoformat(word.lstrip("."))
    return details


def plantings(connection):
    return [text for [text] in ask(connection, PLANTINGS)]


def take(connection, path, content=None):
    if content:
        path.write_text(content)
    return store_entries(connection, read_field_file(path, None).entries)


SEASONS = {
    "a new season": (
        ["Roma 2025-04-20 ..2025-09-01", "Pera 2026-04-25"],
        ["Roma 2025-04-20 2025-09-01", "Pera 2026-04-25"],
    ),
    "the same variety again": (
        ["Roma 2025-04-20", "2026-04-25", "..2026-09-01"],
        ["Roma 2025-04-20", "Roma 2026-04-25 2026-09-01"],
    ),
    "last season, told later": (
        ["Roma 2026-04-25", "Roma 2025-04-20", "..2025-09-01"],
        ["Roma 2025-04-20 2025-09-01", "Roma 2026-04-25"],
    ),
    "the spring crop, told later": (
        ["Roma 2026-08-01", "2026-03-01 ..2026-07-20"],
        ["2026-03-01 2026-07-20", "Roma 2026-08-01"],
    ),
    "last season, corrected": (
        ["Roma 2025-04-20", "Pera 2026-04-25", "Rio 2025-04-22"],
        ["Rio 2025-04-22", "Pera 2026-04-25"],
    ),
    "a failed crop, replanted": (
        ["Roma 2026-04-01 ..2026-04-20", "Pera 2026-05-01"],
        ["Roma 2026-04-01 2026-04-20", "Pera 2026-05-01"],
    ),
    "a slip of the month": (["Roma 2026-07-20", "2026-04-20"], ["Roma 2026-04-20"]),
    "a slip of the year": (["Roma 2062-04-20", "2026-04-20"], ["Roma 2026-04-20"]),
    "the day, told later": (["Roma", "2026-04-20"], ["Roma 2026-04-20"]),
    "a first crop with no day": (["Roma", "Pera 2026-04-20"], ["Roma", "Pera 2026-04-20"]),
}


def test_a_planting_is_added_or_corrected_as_its_day_implies(connection):
    for name, (told, expected) in SEASONS.items():
        field_id = fields.add_field(connection, name, "UTC").id
        for text in told:
            fields.set_details(connection, field_id, described(text))
        assert plantings(connection) == expected, name
        latest = ask(connection, PLANTINGS.replace("plantings", "fields"))
        assert latest == [(expected[-1],)], name
        connection.rollback()


def test_a_harvested_crop_keeps_its_variety_and_a_mistaken_planting_can_go(connection):
    north = fields.add_field(connection, "north", "UTC").id
    fields.set_details(connection, north, described("Roma 2025-04-20 ..2025-09-01"))
    with pytest.raises(LeafscoutError, match="give the day of planting too"):
        fields.set_details(connection, north, described("Pera"))
    fields.set_details(connection, north, described("Pera 2026-04-25"))
    assert remove_planting(connection, north, date(2026, 4, 25))
    assert not remove_planting(connection, north, date(2026, 4, 25))
    assert plantings(connection) == ["Roma 2025-04-20 2025-09-01"]


def test_a_list_may_hold_several_seasons_and_a_trial_lasts_for_one(connection, tmp_path):
    seasons = "field,variety,planted,trt,soil\nA,Pera,2026-04-25,,\nA,Roma,2025-04-20,Copper,loam"
    for _ in range(2):
        take(connection, tmp_path / "a.csv", seasons)
        assert ask(connection, "SELECT variety, treatment, attributes FROM report.plantings") == [
            ("Roma", "Copper", {"treatment": "Copper", "soil": "loam"}),
            ("Pera", None, {"soil": "loam"}),
        ]
    with pytest.raises(LeafscoutError, match="line 3 gives planted_on as 2026-04-27"):
        take(connection, tmp_path / "a.csv", "field,planted\nA,2026-04-25\nA,2026-04-27")


def write_plots(path, headers):
    shapes = [shapely.box(15 + n / 1000, 41, 15.0001 + n / 1000, 41.0001) for n in range(2)]
    rows = [dict(zip(headers, plot, strict=True)) for plot in PLOTS]
    if path.suffix == ".csv":
        path.write_text("\n".join(map(";".join, [headers, *PLOTS])))
    elif path.suffix == ".geojson":
        path.write_text(geojson(*zip(rows, shapes, strict=True)))
    else:
        columns = list(np.array(PLOTS, object).T)
        how = {"geometry_type": "Polygon", "crs": "EPSG:4326"}
        how["driver"] = "KML" if path.suffix == ".kml" else None
        pyogrio.raw.write(path, shapely.to_wkb(shapes), columns, headers, **how)


def test_every_format_keeps_a_trials_layout_and_other_attributes(connection, tmp_path):
    for suffix in (".csv", ".geojson", ".kml", ".gpkg", ".shp"):
        for name, replicate in (("Name", "Block"), ("Plot", "Block"), ("Field", "Rep")):
            path = tmp_path / f"{name}{suffix}"
            write_plots(path, [name, "Cultivar", "Treatment", replicate, "Soil"])
            take(connection, path)
            assert ask(connection, LAYOUT) == PLOTS, path.name
            connection.rollback()


def test_a_block_is_still_a_field_and_its_cameras_may_differ(connection, tmp_path):
    cameras = "block,name,variety,serial,owner\nNorth,a,Roma,17,Us\nNorth,b,Roma,18,us"
    summary = take(connection, tmp_path / "a.csv", cameras)
    assert (summary.cameras, list(summary.left_out)) == (2, ["serial"])
    assert ask(connection, "SELECT field, attributes FROM report.fields") == [
        ("North", {"owner": "Us"})
    ]
    with pytest.raises(LeafscoutError, match="line 3 gives replicate as 2, but line 2 as 1"):
        take(connection, tmp_path / "a.csv", "block,plot,variety\n1.0,1,Roma\n02,1,Roma")
    with pytest.raises(LeafscoutError, match="treatment holds the spreadsheet's error"):
        take(connection, tmp_path / "a.csv", "plot,treatment\n1,#REF!")


@pytest.mark.parametrize("revision", ["0001", "0002"])
def test_released_plantings_migrate_whole_and_an_old_reader_sees_them(empty_database_url, revision):
    engine, login = schema.connect(empty_database_url), f"reader_of_{revision}"
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA leafscout")
        command.upgrade(schema.alembic_config(connection), revision)
        grant_reading(connection, login, "secret")
        connection.exec_driver_sql("""
            INSERT INTO leafscout.fields
                (name, time_zone, synthetic, variety, planted_on, harvest_on, plantings)
            VALUES
                ('a', 'UTC', false, 'Roma', '2026-04-25', '2026-09-01', '{2025-04-20,2026-04-25}'),
                ('b', 'UTC', false, 'Pera', NULL, NULL, '{}'),
                ('c', 'UTC', false, NULL, NULL, '2026-08-01', '{}'),
                ('d', 'UTC', false, NULL, NULL, NULL, '{}');
            INSERT INTO leafscout.rings
            SELECT id, 0, 0, polygon(box(point(15, 0), point(15.00005, 0.00005)))
            FROM leafscout.fields WHERE name = 'a'
        """)
    schema.migrate(engine)
    reader = schema.connect(reader_url(engine.url, login, "secret"))
    with reader.connect() as connection:
        expected = ["2025-04-20", "Roma 2026-04-25 2026-09-01", "Pera", "2026-08-01"]
        assert plantings(connection) == expected
        sized = ask(connection, "SELECT round(area_m2), site_width_m FROM report.fields")
        assert sized == [(31, 1.5)] + [(None, 10)] * 3
    reader.dispose()
    engine.dispose()
