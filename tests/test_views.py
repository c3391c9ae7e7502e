import re
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models.metadata import Metadata
from tests.records import ask, leaf, queue, store

ESTIMATES = "incidence, incidence_low, incidence_high, severity_mean_all_leaves_pct"


def disease(connection, name, columns="*"):
    query = f"SELECT {columns} FROM report.survey_diseases WHERE disease = '{name}'"
    [row] = ask(connection, query)
    return row


def site(sick, leaves=9):
    return [leaf("early_blight", 20)] * sick + [leaf()] * (leaves - sick)


@pytest.fixture
def connection(database):
    with database.connect() as connection:
        yield connection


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


severities = st.lists(st.integers(0, 100).map(lambda pct: pct * (pct > 50)), min_size=1, max_size=6)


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
        assert row.severity_median_affected_leaves_pct <= row.severity_p90_affected_leaves_pct


def test_each_query_in_the_manual_finds_its_rows(connection):
    store(connection, [[leaf("late_blight", 40)]], quality="blurred")
    manual = (Path(__file__).parents[1] / "docs/sql.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", manual, re.S)
    assert len(queries) >= 3
    assert all(ask(connection, query) for query in queries)
