"""The spray record, and the surveys on either side of a treatment."""

import json
from datetime import date

import numpy as np
import pytest
from sqlalchemy import text

from db import fields
from db.jobs import bundles
from db.readers import without_superuser
from db.treatments import add_treatments, list_treatments, remove_treatments
from tests.support.records import ask, on_day, site, store
from tests.support.seasons import day_of, plant, spray
from worker.treatments import new_treatment


def test_a_treatment_given_again_only_gains_details(connection):
    north, day = fields.add_field(connection, "North", "UTC").id, date(2026, 7, 3)
    assert add_treatments(connection, [new_treatment(north, day, " Copper ", "2 kg/ha")]) == (1, 0)
    assert add_treatments(connection, [new_treatment(north, day, "copper")]) == (0, 0)
    assert add_treatments(connection, [new_treatment(north, day, "COPPER", "", "windy")]) == (0, 1)
    [stored] = list_treatments(connection)
    assert stored[1:] == ("North", day, "Copper", "2 kg/ha", "windy")
    assert list_treatments(connection, ["South"]) == []
    assert remove_treatments(connection, [stored.treatment_id]) == 1
    assert list_treatments(connection) == []


def survey(connection, day, sick, photos=8, **assigned):
    store(connection, [site(sick, 20)] * photos, metadata=on_day(day), **assigned)


def pairs(connection):
    """Each treatment's days of survey, counted from 1 July, or else why it has none."""
    return [
        row.not_compared_reason
        or tuple((day - day_of(0)).days for day in (row.day_before, row.day_after))
        for row in ask(connection, "SELECT * FROM report.treatments")
    ]


def test_a_reader_sees_each_disease_before_and_after_a_treatment(database):
    with database.begin() as connection:
        for day, sick in ((0, 1), (6, 10), (8, 9), (14, 2), (21, 0)):
            survey(connection, day, sick)
        spray(connection, 6)
        spray(connection, 9, "Sulphur")
    with without_superuser(database) as reader, reader.connect() as connection:
        assert pairs(connection) == [(6, 14), (8, 14)]
        rows = ask(connection, "SELECT * FROM report.treatment_diseases WHERE product = 'Copper'")
        intervals = """
            SELECT incidence, incidence_low, incidence_high FROM report.survey_diseases
            WHERE disease = 'early_blight' AND day IN ('2026-07-07', '2026-07-15') ORDER BY day
        """
        before, after = ask(connection, intervals)
    assert {row.disease for row in rows} == {"any_disease", "early_blight"}
    for row in rows:
        assert (row.incidence_before, row.incidence_before_low, row.incidence_before_high) == before
        assert (row.incidence_after, row.incidence_after_low, row.incidence_after_high) == after
        assert (row.trend, row.other_treatments, row.found) == ("lower", 1, True)
        assert row.incidence_change == pytest.approx(-0.4)
        assert row.incidence_change_high == pytest.approx(
            -0.4 + np.hypot(after[2] - after[0], before[0] - before[1])
        )
        assert (row.severity_before_pct, row.severity_after_pct) == pytest.approx((10, 2))
        # Half of 160 leaves have 20 %, so the mean's standard error is 10 / sqrt(160).
        width = row.severity_before_high_pct - row.severity_before_low_pct
        assert width == pytest.approx(2 * 2.3646 * 10 / 160**0.5, rel=0.01)
        assert row.severity_change_low_pct < -8 < row.severity_change_high_pct < 0


def test_only_like_surveys_are_compared(connection):
    spray(connection, 3)
    survey(connection, -28, 4)
    assert pairs(connection) == ["no_survey_before"]
    survey(connection, 0, 4)
    survey(connection, 2, 20, photos=1)
    survey(connection, 8, 0, photos=1)
    assert pairs(connection) == ["no_survey_after"]
    survey(connection, 9, 4, method="drone")
    assert pairs(connection) == ["different_method_or_bundle"]
    survey(connection, 5, 4)
    assert pairs(connection) == [(0, 5)]
    assert ask(connection, "SELECT trend FROM report.treatments") == [("no_clear_change",)]
    bundles.register(connection, "new", "new", ["early_blight"], [], 0.04)
    bundles.activate(connection, "new")
    survey(connection, 10, 4)
    assert pairs(connection) == [(0, 5)]
    plant(connection, "trial", planted_on=day_of(4))
    assert pairs(connection) == ["no_survey_after"]
    plant(connection, "trial", planted_on=day_of(1))
    assert pairs(connection) == ["no_survey_before"]


@pytest.mark.parametrize(("sites", "incidence"), [(9, 0.3), (30, 0.05), (60, 0.15)])
def test_a_severitys_interval_covers_the_truth_about_95_times_in_100(connection, sites, incidence):
    """Disease is patchy, and most sick leaves have little of it: 10 % on average."""
    rng, shape = np.random.default_rng(0), (1000, sites, 30)
    patches = rng.beta(9 * incidence, 9 * (1 - incidence), (*shape[:2], 1))
    severities = (rng.random(shape) < patches) * rng.beta(0.8, 7.2, shape)
    surveys = [
        {"sums": each.sum(axis=1).tolist(), "mean": each.mean(), "squares": (each**2).sum()}
        for each in severities
    ]
    covered = text("""
        SELECT avg((
            :truth BETWEEN leafscout.interval_low(mean, n) AND leafscout.interval_high(mean, n)
        )::int)::float8
        FROM json_to_recordset(:surveys) AS s (sums float8[], mean float8, squares float8),
            leafscout.severity_leaves(sums, array_fill(30, ARRAY[:sites]), squares) AS n
    """)
    values = {"surveys": json.dumps(surveys), "truth": 0.1 * incidence, "sites": sites}
    print(share := connection.scalar(covered, values))
    assert 0.93 <= share <= 0.98
