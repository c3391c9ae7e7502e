import re
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from db import corrections, fields, summaries
from db.jobs import bundles, ledger
from db.queries.selection import Amendment, Selection, amend
from models.photo.metadata import Metadata
from tests.support.records import MINUTE, ask, leaf, on_day, queue, review, site, store
from tests.support.seasons import plant, spray

ESTIMATES = "incidence, incidence_low, incidence_high, severity_mean_all_leaves_pct"


def disease(connection, name, columns="*"):
    query = f"SELECT {columns} FROM report.survey_diseases WHERE disease = '{name}'"
    [row] = ask(connection, query)
    return row


def test_clustered_incidence_matches_a_published_survey(connection):
    """The counts are of tomato spotted wilt, from the R package epiphy."""
    sick_at_site = np.repeat(range(8), [35, 49, 39, 22, 10, 3, 1, 1])
    store(connection, [site(sick) for sick in sick_at_site.tolist()])
    row = disease(connection, "early_blight")
    assert (row.sites, row.leaves_assessed, row.incidence) == (160, 1440, 0.18125)
    assert row.design_effect == pytest.approx(1.3997, abs=1e-4)
    # 0.15891 to 0.20596, and a little wider because the sites are not endless.
    assert 0.1586 < row.incidence_low < 0.15891
    assert 0.20596 < row.incidence_high < 0.2063
    for leaves, ends in ((1440, (0.16221, 0.20199)), (1440 / 1.3997, (0.15891, 0.20596))):
        both = ", ".join(f"report.wilson(0.18125, {leaves}, {z})" for z in (-1.96, 1.96))
        assert tuple(*ask(connection, f"SELECT {both}")) == pytest.approx(ends, abs=1e-5)


def test_repeating_a_cameras_frames_changes_no_estimate(connection):
    for camera, sick in enumerate([0, 1, 2, 7]):
        store(connection, [site(sick)], camera=str(camera))
    before = disease(connection, "early_blight", ESTIMATES)
    store(connection, [site(7)] * 50, camera="3")
    assert tuple(disease(connection, "early_blight", ESTIMATES)) == pytest.approx(tuple(before))


def test_frames_of_one_ground_cell_are_one_site(connection):
    for latitude in (45.00001, 45.00002, 45.001):
        store(connection, [site(1)], metadata=Metadata(latitude=latitude, longitude=9.00003))
    assert ask(connection, "SELECT photos_done, sites FROM report.surveys") == [(3, 2)]


def test_only_assessed_leaves_count_and_a_virus_has_no_severity(connection):
    others = [leaf("uncertain"), leaf("not_tomato"), leaf("unusable")]
    sick = [leaf("late_blight", 40), leaf("diseased", 8), leaf("mosaic_virus")]
    store(connection, [[leaf(), *sick, *others]])
    blight = disease(connection, "late_blight")
    assert (blight.incidence, blight.incidence_with_unidentified) == (0.25, 0.5)
    assert blight.severity_mean_all_leaves_pct == 10
    assert blight.severity_mean_affected_leaves_pct == 40
    assert disease(connection, "any_disease").incidence == 0.75
    assert disease(connection, "unidentified").incidence == 0.25
    assert disease(connection, "mosaic_virus").severity_mean_all_leaves_pct is None
    assert disease(connection, "spider_mites").severity_mean_all_leaves_pct is None


def test_a_field_with_nothing_assessed_never_looks_clean(connection):
    store(connection, [[leaf("uncertain")]])
    queue(connection, 2)
    assert tuple(disease(connection, "any_disease", ESTIMATES)) == (None,) * 4
    [survey] = ask(connection, "SELECT * FROM report.surveys")
    assert (survey.inconclusive, survey.provisional, survey.photos_waiting) == (True, True, 2)


def test_a_survey_under_grow_lights_never_looks_clean(connection):
    store(connection, [site(0, 100)], quality="colour_cast")
    assert ask(connection, "SELECT status FROM report.surveys") == [("inconclusive",)]


def test_a_minority_of_assessed_leaves_is_counted_by_site(connection):
    reason = "SELECT inconclusive_reason FROM report.surveys"
    store(connection, [site(0, 40)], camera="1")
    store(connection, [[leaf("unusable")] * 20 + [leaf("not_tomato")] * 19] * 5, camera="2")
    store(connection, [[leaf("uncertain")] * 50], camera="1", targeted=True)
    store(connection, [[leaf("uncertain")]], camera="3")
    assert ask(connection, reason) == [(None,)]
    store(connection, [[leaf("uncertain")]], camera="4")
    assert ask(connection, reason) == [("most_leaves_unusable",)]


def test_one_cameras_many_frames_under_a_lamp_do_not_tint_a_survey(connection):
    for camera in "12":
        store(connection, [site(0, 20)], camera=camera)
    store(connection, [site(0, 20)] * 10, camera="3", quality="colour_cast")
    assert ask(connection, "SELECT status FROM report.surveys") == [("not_detected",)]


def test_photos_aimed_at_sick_plants_stay_out_of_incidence(connection):
    store(connection, [site(0)])
    store(connection, [site(9)], targeted=True)
    assert disease(connection, "early_blight").incidence == 0
    assert len(ask(connection, "SELECT FROM report.leaves")) == 18


@pytest.mark.parametrize(
    ("taken_at", "day"),
    [
        (datetime(2026, 6, 5, 23, 30), date(2026, 6, 5)),
        (datetime(2026, 6, 5, 23, 30, tzinfo=timezone(timedelta(hours=2))), date(2026, 6, 6)),
        (None, date(2026, 7, 2)),
    ],
)
def test_a_photo_falls_on_its_day_in_the_fields_time_zone(connection, taken_at, day):
    store(connection, [[]], metadata=Metadata(taken_at=taken_at), time_zone="Pacific/Auckland")
    placed = ask(connection, "SELECT day, taken_at_is_upload_time FROM report.photos")
    assert placed == [(day, taken_at is None)]


severities = st.lists(
    st.integers(0, 100).map(lambda pct: pct if pct > 50 else 0), min_size=1, max_size=6
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(severities, min_size=1, max_size=3), min_size=1, max_size=4))
def test_figures_agree_with_numpy(database, cameras):
    with database.connect() as connection:
        for camera, photos in enumerate(cameras):
            frames = [
                [leaf("leaf_mold", pct) if pct else leaf() for pct in each] for each in photos
            ]
            store(connection, frames, camera=str(camera))
        row = disease(connection, "leaf_mold")
    pct, weights = np.array(
        [(pct, 1 / len(photos)) for photos in cameras for photo in photos for pct in photo]
    ).T
    assert row.incidence == pytest.approx(np.average(pct > 0, weights=weights))
    assert row.severity_mean_all_leaves_pct == pytest.approx(np.average(pct, weights=weights))
    assert 0 <= row.incidence_low <= row.incidence <= row.incidence_high <= 1
    if pct.any():
        affected = np.average(pct[pct > 0], weights=weights[pct > 0])
        assert row.severity_mean_affected_leaves_pct == pytest.approx(affected)
        for share, name in ((0.5, "median"), (0.9, "p90")):
            nearly = np.quantile(
                pct[pct > 0], share - 1e-9, weights=weights[pct > 0], method="inverted_cdf"
            )
            assert getattr(row, f"severity_{name}_affected_leaves_pct") == nearly
        assert row.severity_histogram == np.histogram(pct[pct > 0], range(0, 101, 10))[0].tolist()
    scores = np.searchsorted([0, 3, 6, 12, 25, 50, 75, 88, 94, 97, 99.99], pct)
    assert row.severity_index == pytest.approx(100 * np.average(scores, weights=weights) / 11)


@pytest.mark.parametrize(
    ("days", "severities", "expected"),
    [
        ((14, 21, 28), (40, 80, 90), {"audpc": 1015, "audpc_relative": 0.725}),
        ((14, 21, 28), (40, 80, 90), {"audps": 1470, "audps_relative": 0.7}),
        (range(0, 43, 7), (8, 13, 78, 92, 99, 99.5, 99.9), {"audpc": 3048.15, "audps": 3425.8}),
    ],
)
def test_areas_under_the_curve_match_known_answers(connection, days, severities, expected):
    for day, severity in zip(days, severities, strict=True):
        store(connection, [[leaf("late_blight", severity)]], metadata=on_day(day))
    progress = "SELECT * FROM report.disease_progress WHERE disease = '{}' ORDER BY day DESC"
    last = ask(connection, progress.format("late_blight"))[0]._asdict()
    assert {name: last[name] for name in expected} == pytest.approx(expected)
    assert last["severity_change_pct"] == pytest.approx(severities[-1] - severities[-2])
    assert {row.audpc for row in ask(connection, progress.format("spider_mites"))} == {None}


def test_classes_and_the_severity_index_match_known_answers(connection):
    bounds = [0, 3, 6, 12, 25, 50, 75, 88, 94, 97, 99.999, 100]
    classes = "SELECT report.horsfall_barratt(pct + {}) FROM unnest(ARRAY{}) pct"
    assert ask(connection, classes.format(0, bounds)) == [(n,) for n in range(1, 13)]
    assert ask(connection, classes.format(0.001, bounds[:-1])) == [(n,) for n in range(2, 13)]
    middles = ask(connection, "SELECT report.horsfall_barratt_midpoint(generate_series(1, 12))")
    assert np.ravel(middles).tolist() == [
        0,
        1.5,
        4.5,
        9,
        18.5,
        37.5,
        62.5,
        81.5,
        91,
        95.5,
        98.5,
        100,
    ]
    scores = "unnest(ARRAY[2, 3, 1, 1, 3, 4, 5, 0, 2, 5, 2, 1]) score"
    [[index]] = ask(connection, f"SELECT report.severity_index(avg(score), 6) FROM {scores}")
    assert index == pytest.approx(40.2778, abs=1e-4)


def test_progress_restarts_with_a_planting_a_method_or_a_bundle(connection):
    def survey(day, **assigned):
        store(connection, [[leaf("leaf_mold", 10)]], metadata=on_day(day), **assigned)

    for day in (1, 2, 101, 102):
        survey(day)
    survey(103, method="drone")
    bundles.register(connection, "new", "new", ["leaf_mold"], [], 0.04)
    bundles.activate(connection, "new")
    survey(104)
    # The second date is a slip that the third mends.
    for day in (0, 102, 100):
        planted = {"planted_on": on_day(day).taken_at.date()}
        fields.set_details(connection, fields.find_field(connection, "trial").id, planted)
    progress = "SELECT audpc, incidence_change FROM report.disease_progress"
    rows = ask(connection, f"{progress} WHERE disease = 'leaf_mold' ORDER BY day")
    assert rows == [(0, None), (10, 0), (0, None), (10, 0), (0, None), (0, None)]


def test_a_hotspot_is_a_site_that_is_clearly_worse_than_its_field(connection):
    store(connection, [site(20, 20)], camera="3", metadata=on_day(0))
    for camera, sick in enumerate([1, 0, 14, 2, 0, 1]):
        store(connection, [site(sick, 20)], camera=str(camera), metadata=on_day(1))
    spots = "SELECT camera, stands_out FROM report.hotspots WHERE disease = 'early_blight'"
    rows = ask(connection, spots)
    assert rows[:2] == [("2", True), ("3", False)]
    assert len(rows) == 4


def test_stored_summaries_never_differ_from_the_photos(database):
    """After each kind of change, the views must say what they would with nothing stored."""

    def figures(connection):
        views = ("surveys", "survey_diseases", "sites", "survey_causes", "error_rates")
        return [ask(connection, f"SELECT v::text FROM report.{v} v ORDER BY 1") for v in views]

    def fail(connection):
        [job] = ledger.take_lease(connection, waiting, lease := uuid4(), MINUTE)
        ledger.finish(connection, lease, {job.id: "broken"})

    def move(**amendment):
        return lambda db: amend(db, Selection(fields=["trial"]), Amendment(**amendment))

    waiting = []
    changes = [
        lambda db: store(db, [site(2), site(5)], metadata=on_day(3)),
        lambda db: store(db, [site(1)]),
        lambda db: review(db, 1, "healthy", sampled=True),
        lambda db: corrections.withdraw(db, 1),
        lambda db: review(db, 2, "no leaf", sampled=True),
        lambda db: waiting.extend(queue(db)),
        fail,
        ledger.retry_failed,
        lambda db: fields.set_details(db, 1, {"time_zone": "Pacific/Auckland"}),
        move(shift=timedelta(days=2)),
        move(excluded=True),
        move(excluded=False),
        move(field_id=0),
        lambda db: db.exec_driver_sql("DELETE FROM leafscout.uploads WHERE sha256 IS NULL"),
    ]
    before = None
    for change in changes:
        with database.begin() as connection:
            change(connection)
            at_once = figures(connection)
        summaries.refresh(database)
        with database.connect() as connection:
            assert ask(connection, "SELECT FROM leafscout.changes") == []
            assert figures(connection) == at_once != before
            connection.exec_driver_sql(
                "TRUNCATE leafscout.site_summaries, leafscout.survey_summaries,"
                " leafscout.disease_summaries, leafscout.error_summaries;"
                " UPDATE leafscout.uploads SET day = day"
            )
            assert figures(connection) == at_once
        before = at_once


def test_each_query_in_the_manual_finds_its_rows(connection):
    sick = [leaf("late_blight", 40)] * 30
    for day, worst in enumerate((sick[:1] + site(0, 40), sick)):
        for camera, leaves in enumerate([worst] * 4 + [site(0, 30)] * 2):
            store(connection, [leaves], camera=str(camera), metadata=on_day(day), quality="blurred")
    store(connection, [site(0, 40)], field="clean")
    review(connection, 1, "healthy", sampled=True)
    spray(connection, 0)
    plant(connection, "trial", "Roma", replicate="1")
    manual = (Path(__file__).parents[2] / "docs/sql.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", manual, re.S)
    assert len(queries) >= 12
    assert [query for query in queries if not ask(connection, query)] == []
