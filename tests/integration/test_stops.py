"""Where to walk."""

from datetime import date

import pyogrio.raw
import pytest
import shapely

from db import fields
from db.alerts import acknowledge, open_alerts
from db.queries.evidence import read_specimens
from db.queries.stops import read_stops
from reports import stops
from tests.support.records import ask, leaf, on_day, site, store

SURE_BLIGHT = [leaf("late_blight", 5, confidence=0.99)] + [leaf()] * 39


def at(connection, north_m, leaves, day=0, **assigned):
    """One photo, in the middle of its 10 m cell."""
    place = on_day(day, latitude=(456412.5 + north_m / 10) / 11132, longitude=15.0)
    store(connection, [leaves], metadata=place, **assigned)


def clean_flight(connection, day=0):
    for north_m in range(1000, 1120, 10):
        at(connection, north_m, site(0, 40), day)


def walk(connection, day=None):
    return [
        (round((stop.latitude * 11132 - 456412.5) * 10), *stop.diseases)
        for stop in read_stops(connection, "trial", day)
    ]


def test_the_alerts_position_is_the_first_stop_and_the_hotspot_70_m_away_the_second(connection):
    clean_flight(connection)
    at(connection, 0, SURE_BLIGHT)
    at(connection, 70, site(20, 40, "late_blight"))
    alert, (first, second) = open_alerts(connection)[0], read_stops(connection, "trial")
    assert (first.latitude, first.longitude) == (alert.latitude, alert.longitude)
    assert (first.alert_ids, first.leaf_ids) == ([alert.alert_id], [alert.leaf_id])
    assert walk(connection) == [(0, "late_blight"), (70, "late_blight")]
    assert (second.stands_out, second.leaves_affected, second.leaves_assessed) == (True, 20, 40)
    evidence = read_specimens(connection, second.leaf_ids)
    assert [(each.leaf.diagnosis, each.photo.photo_id) for each in evidence] == [
        ("late_blight", second.photo_id)
    ] * 3
    assert ask(connection, "SELECT stop, leaf_ids FROM report.stops") == [
        (1, first.leaf_ids),
        (2, second.leaf_ids),
    ]


def test_a_patch_is_one_stop_and_the_list_stays_short(connection):
    clean_flight(connection)
    for north_m, sick in ((0, 30), (10, 32), (20, 28), (30, 26)):
        at(connection, north_m, site(sick, 40))
    for patch in range(1, 9):
        at(connection, 100 * patch, site(26 - patch, 40))
    assert walk(connection) == [(each, "early_blight") for each in (10, 100, 200, 300, 400, 500)]


def test_an_open_alert_keeps_its_stop_after_a_clean_survey_and_a_past_day_for_good(connection):
    at(connection, 0, SURE_BLIGHT)
    clean_flight(connection, day=3)
    assert walk(connection) == [(0, "late_blight")]
    acknowledge(connection, [each.alert_id for each in open_alerts(connection)], "Pulled up")
    assert walk(connection) == walk(connection, date(2026, 7, 4)) == []
    assert walk(connection, date(2026, 7, 1)) == [(0, "late_blight")]


def test_two_diseases_in_one_place_are_one_stop_with_the_leaves_of_both(connection):
    clean_flight(connection)
    at(connection, 0, SURE_BLIGHT[:1] + site(25, 39))
    [stop] = read_stops(connection, "trial")
    found = [each.leaf.diagnosis for each in read_specimens(connection, stop.leaf_ids)]
    assert stops.look_for(stop) == "late blight and early blight"
    assert found == ["late_blight"] + ["early_blight"] * 3


def test_the_stop_of_an_alert_for_any_disease_says_which_disease_is_there(connection):
    clean_flight(connection)
    for north_m in range(0, 800, 100):
        at(connection, north_m, site(21 - (north_m > 0), 40))
    at(connection, 900, site(20, 38) + site(2, 2, "diseased"))
    assert walk(connection)[:2] == [(900, "early_blight"), (0, "early_blight")]


def test_a_stop_for_unidentified_leaves_names_their_likeliest_cause(connection):
    clean_flight(connection)
    at(connection, 0, [leaf("diseased", 9, 0.4, likeliest="leaf_mold")] * 30 + site(0, 10))
    [stop] = read_stops(connection, "trial")
    assert stops.look_for(stop) == "leaf mold (unconfirmed)"


def test_false_alarms_in_a_healthy_field_send_nobody_anywhere(connection):
    clean_flight(connection)
    at(connection, 0, site(2, 40, "diseased"))
    assert walk(connection) == []


def test_in_a_greenhouse_the_stops_are_bays(connection):
    field_id = fields.add_field(connection, "trial", "UTC").id
    for number, sick in enumerate([0] * 6 + [20, 25, 0, 0, 15, 0]):
        fields.set_camera(connection, field_id, f"c{number}", {"bay": str(number // 2)})
        store(connection, [site(sick, 40)], camera=f"c{number}")
    places = [stops.place(each) for each in read_stops(connection, "trial")]
    assert places == ["bay 3, camera c7", "bay 5, camera c10"]


@pytest.mark.parametrize("targeted", [False, True])
def test_a_photo_with_no_position_is_named_with_its_local_time(connection, targeted):
    named = {"names": ["/srv/farm/row 4.jpg"], "time_zone": "Europe/Rome", "targeted": targeted}
    store(connection, [site(20, 40)], metadata=on_day(0), **named)
    [stop] = read_stops(connection, "trial")
    assert stops.place(stop) == "where row 4.jpg was taken at 14:00"
    assert len(stop.leaf_ids) == 3
    assert "<wpt" not in stops.write_gpx([stop])


def test_gpx_and_kml_open_with_the_library_behind_qgis(connection, tmp_path):
    name = 'Süd <b>&"\x07'
    at(connection, 0, SURE_BLIGHT, field=name)
    [stop] = read_stops(connection, name)
    for suffix, each in stops.FORMATS.items():
        (path := tmp_path / f"walk.{suffix}").write_text(each.write([stop]), "utf-8")
        layer, _, [point], columns = pyogrio.raw.read(path, layer=0)
        names = columns[[field.lower() for field in layer["fields"]].index("name")]
        assert list(names) == [r'1. Late blight (Süd <b>&"\x07)']
        assert shapely.from_wkb(point).coords[0][:2] == pytest.approx((15, stop.latitude), abs=1e-6)
