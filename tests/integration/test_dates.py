"""Which day a photo is given, and what a wrong clock does to alerts."""

from datetime import UTC, datetime, timedelta

import pytest

from db.alerts import open_alerts
from db.jobs.file_names import clock_in_name
from models.photo.metadata import Metadata
from tests.support.alerts import open_ids, raised, status, summary, survey
from tests.support.records import ask, on_day, site, store


def blight(connection, taken_at, **assigned):
    photos, now = [site(5, 20, "late_blight")] * 4, datetime.now(UTC)
    store(connection, photos, metadata=Metadata(taken_at=taken_at), uploaded_at=now, **assigned)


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
