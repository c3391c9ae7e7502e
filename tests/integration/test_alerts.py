"""Which findings raise an alert, what closes it, and what a field's status is."""

from datetime import UTC, datetime, timedelta

import pytest

from db.alerts import open_alerts
from tests.support.alerts import TODAY, day_before, describe, fail, open_ids, raised, status, survey
from tests.support.records import ask, leaf, on_day, review, site, store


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


def test_one_photo_puts_off_no_survey_that_is_due(connection):
    survey(connection, 5, 0)
    describe(connection, survey_every_days=3)
    before = open_ids(connection)
    store(connection, [site(0, 60)], metadata=on_day(TODAY))
    assert open_ids(connection) == before != set()
    store(connection, [site(0, 60)], metadata=on_day(TODAY))
    assert raised(connection) == set()


def test_a_lone_cameras_daily_photo_is_its_fields_survey(connection):
    describe(connection, survey_every_days=1)
    for days in (9, 1):
        store(connection, [site(0, 60)], metadata=on_day(TODAY - days), camera="1")
        assert bool(raised(connection)) == (days == 9)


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
