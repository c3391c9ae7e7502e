"""Which findings raise an alert, what closes it, and what a field's status is."""

from datetime import UTC, date, datetime, timedelta, timezone
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from db import fields, summaries
from db.alerts import open_alerts
from db.jobs import ledger
from db.jobs.file_names import clock_in_name
from db.queries.extracts import view_columns
from models.photo.metadata import Metadata
from reports.page import render_page
from reports.sections import read_sections
from reports.summary import summary_lines
from tests.support.records import MINUTE, NOON, ask, leaf, on_day, queue, review, site, store

TODAY = (datetime.now(UTC).date() - NOON.date()).days


def raised(connection):
    return set(map(tuple, ask(connection, "SELECT kind, disease FROM report.alerts WHERE open")))


def status(connection):
    return tuple(*ask(connection, "SELECT status, worst_finding FROM report.field_status"))


def survey(connection, days_ago, sick, name="early_blight", **assigned):
    photos = [site(sick, 20, name)] * 20
    store(connection, photos, metadata=on_day(TODAY - days_ago), **assigned)


def fail(connection, count):
    jobs = ledger.take_lease(connection, queue(connection, count), lease := uuid4(), MINUTE)
    ledger.finish(connection, lease, {job.id: "broken" for job in jobs})
    connection.exec_driver_sql("UPDATE leafscout.uploads SET uploaded_at = now()")


def describe(connection, **details):
    fields.set_details(connection, fields.add_field(connection, "trial", "UTC").id, details)


@pytest.mark.parametrize(
    ("focus", "alerts"),
    [
        ([[leaf("late_blight", 9, confidence=0.7)] * 10], True),
        ([[leaf("late_blight", 9, confidence=0.7)]] * 10, True),
        ([[leaf("diseased", 9, likeliest="late_blight")] * 10], True),
        ([[leaf("late_blight", 9, confidence=0.95)]], True),
        ([[leaf("late_blight", 9, confidence=0.7)]], False),
        ([[leaf("early_blight", 9)] * 10], False),
    ],
)
def test_a_late_blight_focus_among_5000_leaves_says_go_and_check(connection, focus, alerts):
    store(connection, [site(0, 50)] * 100 + focus)
    assert raised(connection) == ({("go_and_check", "late_blight")} if alerts else set())


@pytest.mark.parametrize(
    ("unnamed", "leaves", "alerts"), [(3, 3, True), (4, 10, True), (8, 150, False), (25, 150, True)]
)
def test_unnamed_leaves_like_late_blight_must_outnumber_a_photos_false_alarms(
    connection, unnamed, leaves, alerts
):
    suspects = [leaf("diseased", 9, likeliest="late_blight")] * unnamed
    store(connection, [suspects + site(0, leaves - unnamed)])
    assert (("go_and_check", "late_blight") in raised(connection)) == alerts


def test_unnamed_leaves_are_no_focus_in_a_photo_whose_leaves_are_mostly_set_aside(connection):
    suspects = [leaf("diseased", 9, likeliest="late_blight")] * 3
    store(connection, [suspects + [leaf("not_tomato")] * 4])
    assert raised(connection) == set()


def test_weak_guesses_show_that_leaves_are_sick_but_suspect_no_disease(connection):
    guesses = [leaf("diseased", 20, confidence=0.3, likeliest="late_blight")] * 6
    store(connection, [guesses + site(0, 2)], metadata=on_day(TODAY))
    assert raised(connection) == set()
    assert status(connection) == ("disease_found", "unidentified")


def test_stray_names_in_a_large_survey_are_no_finding_until_a_person_confirms_one(connection):
    strays = [leaf("leaf_mold", 3, confidence=0.95)] * 2 + site(0, 98)
    store(connection, [strays] * 20, metadata=on_day(TODAY))
    assert status(connection) == ("not_detected", None)
    review(connection, 1, "leaf_mold")
    assert status(connection) == ("disease_found", "leaf_mold")
    found = "SELECT disease FROM report.survey_diseases WHERE found"
    assert ask(connection, found) == [("leaf_mold",)]


def test_a_focus_of_an_unwatched_disease_is_found_in_a_large_survey(connection):
    store(connection, [site(0, 100)] * 20 + [site(25, 100)], metadata=on_day(TODAY))
    assert (raised(connection), status(connection)) == (set(), ("disease_found", "early_blight"))


def test_stray_names_do_not_name_an_unidentified_epidemic(connection):
    photo = [leaf("leaf_mold", 3, confidence=0.95), *site(30, 99, "diseased")]
    store(connection, [photo] * 10, metadata=on_day(TODAY))
    assert status(connection) == ("disease_found", "unidentified")


def test_an_inconclusive_survey_raises_no_threshold_or_rise_and_hides_no_later_rise(connection):
    survey(connection, 4, 0)
    store(connection, [site(15, 20) + [leaf("unusable")] * 21] * 20, metadata=on_day(TODAY - 2))
    assert (raised(connection), status(connection)) == (set(), ("inconclusive", None))
    survey(connection, 0, 5)
    assert {kind for kind, _ in raised(connection)} == {"rise", "threshold"}


def test_grow_lights_raise_no_alert_until_a_scout_looks_in_white_light(connection):
    survey(connection, 0, 10, "late_blight", quality="colour_cast")
    store(connection, [[]] * 30, quality="no_leaves", metadata=on_day(TODAY))
    close_up = {"photos": [[leaf("late_blight", 30)]], "targeted": True, "metadata": on_day(TODAY)}
    store(connection, quality="colour_cast", **close_up)
    assert (raised(connection), status(connection)) == (set(), ("inconclusive", None))
    store(connection, **close_up)
    assert raised(connection) == {("go_and_check", "late_blight")}


@pytest.mark.parametrize("targeted", [False, True])
@pytest.mark.parametrize("behind", [0, 3])
@pytest.mark.parametrize("quality", ["good", "colour_cast"])
def test_a_close_up_of_late_blight_says_go_and_check_in_white_light(
    connection, targeted, behind, quality
):
    photo = [leaf("late_blight", 30)] + [leaf("unusable")] * behind
    store(connection, [photo], targeted=targeted, quality=quality)
    assert raised(connection) == ({("go_and_check", "late_blight")} if quality == "good" else set())


def test_one_doubtful_leaf_seen_50_times_is_no_cluster_until_a_person_confirms_it(connection):
    store(connection, [[leaf("late_blight", 9, confidence=0.7), *site(0)]] * 50, camera="1")
    assert raised(connection) == set()
    review(connection, 1, "late_blight")
    assert ask(connection, "SELECT kind, camera, leaf_id FROM report.alerts") == [
        ("go_and_check", "1", 1)
    ]


def test_a_watched_disease_alerts_even_from_a_targeted_photo(connection):
    store(connection, [[leaf("mosaic_virus")]], targeted=True, metadata=on_day(TODAY))
    assert raised(connection) == set()
    describe(connection, watched=["mosaic_virus"])
    assert raised(connection) == {("go_and_check", "mosaic_virus")}
    assert status(connection) == ("disease_found", "mosaic_virus")


def test_sick_leaves_that_all_go_unnamed_still_alert(connection):
    survey(connection, 0, 4, "diseased")
    assert raised(connection) == {("threshold", "unidentified"), ("threshold", "any_disease")}
    assert status(connection) == ("disease_found", "unidentified")
    describe(connection, action_threshold_pct=30)
    assert raised(connection) == set()


def test_a_rise_alerts_and_a_later_clean_survey_closes_it(connection):
    describe(connection, action_threshold_pct=100)
    survey(connection, 6, 0)
    survey(connection, 4, 5)
    assert raised(connection) == {("rise", "early_blight"), ("rise", "any_disease")}
    survey(connection, 2, 0, method="drone")
    assert status(connection) == ("disease_found", "early_blight")
    survey(connection, 1, 0)
    assert (raised(connection), status(connection)) == (set(), ("not_detected", None))


@pytest.mark.parametrize(("sick", "after"), [(0, "inconclusive"), (5, "disease_found")])
def test_a_failed_flight_never_looks_clean_and_a_stray_file_changes_nothing(
    connection, sick, after
):
    survey(connection, 2, sick)
    before = raised(connection), status(connection)
    fail(connection, 1)
    assert (raised(connection), status(connection)) == before
    fail(connection, 19)
    assert raised(connection) == before[0] | {("mostly_failed", None)}
    assert status(connection)[0] == after
    assert ask(connection, "SELECT photos_failed FROM report.field_status") == [(20,)]


def test_a_survey_is_overdue_until_the_harvest(connection):
    describe(connection)
    assert status(connection) == ("not_surveyed_lately", None)
    survey(connection, 5, 0)
    describe(connection, survey_every_days=5)
    assert (raised(connection), status(connection)[0]) == (set(), "not_detected")
    describe(connection, survey_every_days=4)
    assert (raised(connection), status(connection)[0]) == (
        {("overdue", None)},
        "not_surveyed_lately",
    )
    describe(connection, harvest_on=datetime.now(UTC).date() - timedelta(days=1))
    assert raised(connection) == set()


def day_before(days):
    return NOON.date() + timedelta(days=TODAY - days)


def blight(connection, taken_at, **assigned):
    photos, now = [site(5, 20, "late_blight")] * 4, datetime.now(UTC)
    store(connection, photos, metadata=Metadata(taken_at=taken_at), uploaded_at=now, **assigned)


def open_ids(connection):
    return {alert.alert_id for alert in open_alerts(connection)}


def summary(database):
    [section] = read_sections(database, {"trial": None}, lambda _, cuts: [None] * len(cuts))
    assert "<h2" in render_page([section], datetime.now(UTC))
    return "\n".join(summary_lines("trial", section.surveys, section.troubles, section.alerts))


def test_a_photo_dated_next_month_stands_on_its_upload_day_and_hides_no_later_blight(database):
    now = datetime.now(UTC)
    with database.begin() as connection:
        blight(connection, now - timedelta(days=1))
        before = open_ids(connection)
        ahead = Metadata(taken_at=now + timedelta(days=30))
        store(connection, [site(0, 60)], metadata=ahead, uploaded_at=now)
        assert open_ids(connection) == before != set()
        assert status(connection) == ("disease_found", "late_blight")
        doubted = "SELECT day, date_doubt FROM report.photos WHERE taken_at_is_upload_time"
        assert ask(connection, doubted) == [(now.date(), "future_date")]
        blight(connection, now)
        assert now.date() in {alert.day for alert in open_alerts(connection)}
    assert "The date on 1 photo is unlikely, being after the upload" in summary(database)


@pytest.mark.parametrize(("days", "unlikely"), [(9800, True), (366, True), (40, False), (3, False)])
def test_blight_in_new_photos_alerts_whatever_their_date(database, days, unlikely):
    with database.begin() as connection:
        survey(connection, 1, 0)
        blight(connection, datetime.now(UTC) - timedelta(days=days))
        assert raised(connection) >= {("go_and_check", "late_blight"), ("threshold", "late_blight")}
        assert status(connection) == ("disease_found", "late_blight")
        assert {alert.unlikely_date for alert in open_alerts(connection)} == {unlikely}
    words = summary(database)
    assert ("being long before the upload" in words) == unlikely
    assert words.count("ALERT") == 1


def test_a_reset_clock_alerts_even_if_the_days_clean_photos_arrive_after_it(connection):
    blight(connection, datetime(2015, 1, 1, 9))
    survey(connection, 0, 0)
    assert ("threshold", "late_blight") in raised(connection)


def test_a_sighting_outlasts_clean_surveys_for_14_days(connection):
    survey(connection, 20, 5, "late_blight")
    survey(connection, 7, 0)
    assert raised(connection) == {("go_and_check", "late_blight")}
    survey(connection, 6, 0, method="drone")
    assert raised(connection) == set()


def test_a_harvest_closes_the_alerts_for_good_and_silences_no_later_photo(connection):
    survey(connection, 0, 5, "late_blight")
    describe(connection, harvest_on=day_before(0))
    assert raised(connection) != set()
    describe(connection, harvest_on=day_before(1))
    assert raised(connection) == set()
    describe(connection, planted_on=day_before(-20))
    assert raised(connection) == set()
    describe(connection, planted_on=day_before(100), harvest_on=day_before(5))
    survey(connection, 0, 5, "late_blight", method="drone")
    assert {alert.method for alert in open_alerts(connection)} == {"drone"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("IMG-20260603-WA0004.jpg", "2026-06-03 12:00"),
        ("a/PXL_20260603_101500123.jpg", "2026-06-03 10:15"),
        ("WhatsApp Image 2026-06-03 at 10.15.00 (1).jpeg", "2026-06-03 10:15"),
        ("photo_2026-06-03_10-15-00.jpg", "2026-06-03 10:15"),
        ("DJI_20260603101500_0001_D.JPG", "2026-06-03 10:15"),
        ("2026-06-03/IMG_0412.jpg", None),
        ("IMG_20260231.jpg", None),
        ("c420260603ab.jpg", None),
        ("1620260603123.jpg", None),
    ],
)
def test_a_time_in_a_files_name_is_read(name, expected):
    assert clock_in_name(name) == (expected and datetime.fromisoformat(expected))


def test_a_photo_with_no_exif_time_takes_the_day_in_its_name_or_says_that_it_has_none(database):
    names = ["IMG-20260603-WA0004.jpg", "IMG-20260617-WA0011.jpg", "leaf.jpg"]
    with database.begin() as connection:
        store(connection, [site(0)] * 3, names=names)
        store(connection, [site(0)], names=["IMG_20260101.jpg"], metadata=on_day(-1))
        days = ask(connection, "SELECT day::text FROM report.photos ORDER BY photo_id")
    assert days == [("2026-06-03",), ("2026-06-17",), ("2026-07-01",), ("2026-06-30",)]
    assert summary(database).count("for 1 photo, so the day is the upload's") == 1


OFFSETS = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
THESE_DAYS = st.integers(-25 * 24, 40 * 24).map(lambda hours: on_day(TODAY + hours / 24).taken_at)
MOMENTS = THESE_DAYS | st.datetimes(timezones=OFFSETS)
POSITIONS = st.just((None, None)) | st.tuples(st.floats(-90, 90), st.floats(-180, 180))


@pytest.fixture
def outbreak(database):
    """A field with each kind of disease alert open, the oldest of them for 20 days."""
    with database.begin() as connection:
        for days, sick in ((24, 0), (20, 8)):
            store(connection, [site(sick, 12, "late_blight")] * 10, metadata=on_day(TODAY - days))
        assert {kind for kind, _ in raised(connection)} == {"go_and_check", "rise", "threshold"}
    summaries.refresh(database)
    return database


def assert_alerts_stay_and_all_reads(database, alert_ids):
    """It then removes the uploads that came after those of `outbreak`."""
    try:
        with database.connect() as connection:
            assert open_ids(connection) >= alert_ids
            for view in view_columns(connection):
                ask(connection, f"SELECT * FROM report.{view}")
        summary(database)
    finally:
        with database.begin() as connection:
            connection.exec_driver_sql("DELETE FROM leafscout.uploads WHERE id > 20")


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.none() | MOMENTS | st.datetimes(), POSITIONS, st.booleans(), st.dates())
@example(on_day(TODAY - 22).taken_at, (None, None), False, date.min)
@example(on_day(TODAY).taken_at, (90, 180), False, date.min)
@example(datetime.max, (-90, -180), True, date.max)
def test_no_photos_metadata_closes_an_alert_or_breaks_a_view(
    outbreak, taken_at, position, from_drone, day_in_name
):
    metadata = Metadata(
        taken_at=taken_at, latitude=position[0], longitude=position[1], from_drone=from_drone
    )
    with outbreak.begin() as connection:
        before = open_ids(connection)
        store(connection, [site(0, 40)], metadata=metadata, names=[f"{day_in_name}.jpg"])
    assert_alerts_stay_and_all_reads(outbreak, before)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(MOMENTS, st.sampled_from(["queued", "failed", "done"]))
@example(datetime.fromisoformat("0001-01-01T00:00:00+23:59"), "queued")
@example(datetime.fromisoformat("9999-12-31T23:59:59-23:59"), "done")
def test_no_events_time_closes_an_alert_or_breaks_a_view(outbreak, event_time, state):
    with outbreak.begin() as connection:
        before = open_ids(connection)
        if state == "done":
            store(connection, [site(0, 40)], uploaded_at=event_time)
        else:
            job_ids = queue(connection, uploaded_at=event_time)
        if state == "failed":
            [job] = ledger.take_lease(connection, job_ids, lease := uuid4(), MINUTE)
            ledger.finish(connection, lease, {job.id: "broken"})
        [[day]] = ask(connection, "SELECT day FROM report.photos WHERE photo_id > 20")
    assert date(1990, 1, 1) <= day <= day_before(0)
    assert_alerts_stay_and_all_reads(outbreak, before)
