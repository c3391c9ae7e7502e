"""No photo and no event closes another photo's alert. A person can."""

from datetime import date, datetime, timedelta, timezone
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from db import summaries
from db.alerts import open_alerts
from db.jobs import ledger
from db.queries.extracts import view_columns
from db.queries.selection import Amendment, Selection, amend
from db.tables import Priority
from models.photo.metadata import Metadata
from tests.support.alerts import TODAY, day_before, describe, open_ids, raised, summary, survey
from tests.support.records import MINUTE, ask, leaf, on_day, queue, review, site, store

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
    summaries.refresh(database, scanned=["trial"])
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
        summaries.refresh(database, scanned=["trial"])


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


def add(connection, kind, count, days_ago=20):
    """Photos that count on a day of `outbreak`, and that change its survey as much as they can."""
    when = {"metadata": on_day(TODAY - days_ago), "uploaded_at": on_day(TODAY - days_ago).taken_at}
    if kind in ("waiting", "failed"):
        job_ids = queue(connection, count, uploaded_at=when["uploaded_at"])
        if kind == "failed":
            jobs = ledger.take_lease(connection, job_ids, lease := uuid4(), MINUTE)
            ledger.finish(connection, lease, {job.id: "broken" for job in jobs})
    elif kind == "colour_cast":
        store(connection, [site(0, 3)] * count, quality=kind, **when)
    else:
        store(
            connection, [[leaf(kind, 9 if kind == "late_blight" else None)] * 150] * count, **when
        )


EXTRA_PHOTOS = st.tuples(
    st.sampled_from(["waiting", "failed", "colour_cast", "healthy", "unusable", "late_blight"]),
    st.sampled_from([1, 12]),
    st.sampled_from([20, 24]),
)


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(EXTRA_PHOTOS, min_size=1, max_size=2), st.booleans())
@example([("healthy", 12, 20)], True)
@example([("unusable", 1, 20), ("failed", 12, 20)], False)
@example([("colour_cast", 12, 20), ("late_blight", 12, 24)], True)
def test_no_photos_of_its_own_day_or_the_day_before_withdraw_an_alert(outbreak, extras, summed):
    with outbreak.connect() as connection:
        before = open_ids(connection)
    for extra in extras:
        with outbreak.begin() as connection:
            add(connection, *extra)
        if summed:
            summaries.refresh(outbreak, scanned=["trial"])
    assert_alerts_stay_and_all_reads(outbreak, before)


def test_failed_events_withdraw_no_alert_of_a_survey_that_is_still_arriving(connection):
    survey(connection, 20, 5, priority=Priority.UPLOAD)
    before = raised(connection)
    add(connection, "failed", 21)
    assert raised(connection) > before >= {("threshold", "early_blight")}


@pytest.mark.parametrize(("minutes_ago", "stays"), [(1, False), (3, True)])
def test_a_flights_first_photos_hold_no_alert_unless_they_had_settled(database, minutes_ago, stays):
    with database.begin() as connection:
        survey(connection, 20, 5)
        connection.exec_driver_sql(
            f"UPDATE leafscout.jobs SET finished_at = now() - interval '{minutes_ago} minutes'"
        )
    summaries.refresh(database)
    with database.connect() as connection:
        add(connection, "healthy", 12)
        assert bool(raised(connection)) == stays


@pytest.mark.parametrize(
    ("act", "stays"),
    [
        (lambda db: review(db, 121, "ok"), True),
        (lambda db: review(db, 121, "healthy"), False),
        (lambda db: describe(db, action_threshold_pct=70), False),
        (
            lambda db: amend(db, Selection(fields=[], under="extra"), Amendment(targeted=True)),
            False,
        ),
    ],
)
def test_a_diluted_alert_keeps_its_figures_until_a_person_takes_something_back(
    outbreak, act, stays
):
    def incidences():
        with outbreak.connect() as connection:
            return {
                (round(alert.incidence, 2), alert.held)
                for alert in open_alerts(connection)
                if alert.kind == "threshold"
            }

    with outbreak.begin() as connection:
        add(connection, "healthy", 12)
        store(connection, [site(0)], metadata=on_day(TODAY - 20), names=["extra"])
    assert incidences() == {(0.67, True)}
    with outbreak.begin() as connection:
        act(connection)
    assert bool(incidences()) == stays
    summaries.refresh(outbreak, scanned=["trial"])
    assert bool(incidences()) == stays
