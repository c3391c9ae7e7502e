"""How a random sample of reviewed leaves corrects a farm's alerts and a survey's incidence."""

import json
from collections import Counter
from itertools import product

import numpy as np
import pytest
from sqlalchemy import text

from db import corrections, fields, summaries
from tests.support.alerts import TODAY, raised, summary, survey
from tests.support.records import FALSE_ALARMS, ask, leaf, on_day, review, site, store

CORRECTED = """
    SELECT incidence, corrected_incidence, corrected_incidence_low, corrected_incidence_high
    FROM report.survey_diseases WHERE disease = '{}'
"""
SURVEYS = 400
INTERVALS = text("""
    SELECT c.incidence, low, high
    FROM json_to_recordset(:surveys) AS s (counts jsonb, affected float8[], assessed float8[]),
        leafscout.estimate(affected, assessed) e,
        leafscout.correct_incidence('leaf_mold', counts, effective_leaves, cardinality(assessed)) c
""")


def answer(connection, leaf_ids, typed, sampled=True):
    healthy = typed == "healthy"
    alike = {"outcome": "diagnosed", "has_lesions": not healthy, "severity_pct": None, "note": None}
    corrections.correct(
        connection,
        [
            corrections.Correction(leaf_id=each, diagnosis=typed, sampled=sampled, **alike)
            for each in leaf_ids
        ],
    )


def numbered(sick, leaves):
    """A photo whose leaves lie apart, so that each can have its own answer."""
    names = ["early_blight"] * sick + ["healthy"] * (leaves - sick)
    return [
        leaf(name, 20, confidence=0.7, box=(9 * at, 0, 9 * at + 9, 9))
        for at, name in enumerate(names)
    ]


def test_a_farms_false_alarms_replace_the_bundles_in_every_survey_of_that_farm(database):
    def alerted():
        with database.connect() as connection:
            return dict(ask(connection, "SELECT field, open_alerts > 0 FROM report.field_status"))

    with database.begin() as connection:
        store(connection, [numbered(4, 20)] * 3, field="reviewed", metadata=on_day(TODAY))
        for field, sick in (("trial", 4), ("sick", 12), ("elsewhere", 4)):
            survey(connection, 0, sick, field=field)
        fields.set_details(connection, fields.find_field(connection, "elsewhere").id, {"farm": "B"})
    summaries.refresh(database, scanned=["trial"])
    assert alerted()["trial"]
    with database.begin() as connection:
        answer(connection, range(1, 61), "healthy")
    expected = {"reviewed": False, "trial": False, "sick": True, "elsewhere": True}
    assert alerted() == expected
    summaries.refresh(database)
    assert alerted() == expected
    with database.connect() as connection:
        statuses = dict(ask(connection, "SELECT field, status FROM report.surveys"))
    assert (statuses["trial"], statuses["sick"]) == ("not_detected", "disease_found")


def test_a_focus_must_outnumber_the_farms_false_alarms(connection):
    store(connection, [numbered(10, 50)], field="reviewed")
    suspects = [leaf("diseased", 9, likeliest="late_blight")] * 10
    store(connection, [suspects + site(0, 30)], metadata=on_day(TODAY))
    assert ("go_and_check", "late_blight") in raised(connection)
    answer(connection, range(1, 51), "healthy")
    assert raised(connection) == set()


@pytest.mark.parametrize(
    ("wrong", "leaves", "least", "most"),
    [
        (1, 1, FALSE_ALARMS, 0.06),
        (0, 50, FALSE_ALARMS, FALSE_ALARMS),
        (4, 50, 0.06, 0.06),
        (10, 50, 0.2, 0.3),
        (200, 1000, 0.2, 0.22),
        (5, 1000, 0.005, 0.012),
    ],
)
def test_few_reviewed_leaves_move_the_bundles_rate_little(connection, wrong, leaves, least, most):
    pooled = f"SELECT leafscout.farms_false_alarms({FALSE_ALARMS}, {wrong / leaves}, {leaves})"
    assert least - 1e-9 <= ask(connection, pooled)[0][0] <= most + 1e-9


def test_the_sample_corrects_incidence_and_other_reviews_are_not_counted_twice(connection):
    """Half of the leaves called sick are healthy, and the networks miss one leaf in 16."""
    store(connection, [numbered(4, 20)] * 20)
    answer(connection, [3, 4, 23, 24, 5], "early_blight")
    assert ask(connection, CORRECTED.format("early_blight"))[0][1:] == (None, None, None)
    answer(connection, [25], "early_blight")
    answer(connection, [1, 2, 21, 22, *range(6, 21), *range(26, 41)], "healthy")
    [(incidence, corrected, low, high)] = ask(connection, CORRECTED.format("early_blight"))
    assert (incidence, corrected) == (0.195, pytest.approx(0.2 * 0.5 + 0.8 / 16))
    assert 0.05 < low < 0.1 < 0.25 < high < 0.3

    answer(connection, range(41, 400, 20), "healthy", sampled=False)
    [(fewer, same, _, _)] = ask(connection, CORRECTED.format("early_blight"))
    assert (fewer, same) == (0.15, corrected)


def test_with_every_leaf_reviewed_the_corrected_incidence_is_the_plain_one(database, connection):
    store(connection, [numbered(4, 20)] * 2)
    answer(connection, range(1, 21), "healthy")
    answer(connection, range(21, 31), "early_blight", sampled=False)
    answer(connection, range(31, 41), "healthy", sampled=False)
    assert ask(connection, CORRECTED.format("any_disease"))[0][:2] == (0.25, 0.25)
    connection.commit()
    assert "20 random leaves, the incidence of any disease is 25.0 %" in summary(database)


def test_boxes_that_are_no_leaves_are_taken_out_of_the_corrected_incidence(connection):
    store(connection, [numbered(10, 20)] * 10)
    answer(connection, range(1, 6), "early_blight")
    answer(connection, range(11, 21), "healthy")
    for leaf_id in range(6, 11):
        review(connection, leaf_id, "no leaf", sampled=True)
    assert ask(connection, CORRECTED.format("any_disease"))[0][1] == pytest.approx(1 / 3)


def simulated(rng, incidence, sites, leaves, drawn, seen):
    """A patchy field. A share `seen` of its sick leaves is noticed, and half of those are named.

    False alarms cluster by site too, and a person has also reviewed 10 leaves called sick.
    """
    shape = (sites, leaves)
    sick = rng.random(shape) < rng.beta(9 * incidence, 9 * (1 - incidence), (sites, 1))
    noticed = rng.random(shape) < np.where(sick, seen, rng.beta(2, 23, (sites, 1)))
    named = noticed & (rng.random(shape) < np.where(sick, 0.5, 0.1))
    called = np.where(named, "leaf_mold", np.where(noticed, "diseased", "healthy"))
    sampled = np.isin(np.arange(sick.size), rng.choice(sick.size, drawn, replace=False))
    reviewed = sampled | noticed.ravel() & (noticed.cumsum() <= 10)
    answered = np.where(reviewed, np.where(sick.ravel(), "leaf_mold", "healthy"), "")
    found = Counter(zip(called.ravel().tolist(), answered.tolist(), sampled.tolist(), strict=True))
    return {
        "counts": [
            {"called": c, "answered": a or None, "leaves": count, "sampled": count * s}
            for (c, a, s), count in found.items()
        ],
        "affected": np.where(reviewed.reshape(shape), sick, named).sum(axis=1).tolist(),
        "assessed": [leaves] * sites,
    }


@pytest.mark.parametrize(("sites", "leaves"), [(60, 15), (12, 50)])
def test_corrected_intervals_cover_the_truth_despite_the_networks(connection, sites, leaves):
    rng = np.random.default_rng(0)
    for incidence, (drawn, seen) in product((0.05, 0.3), [(30, 0.8), (200, 0.8), (50, 0.1)]):
        surveys = [simulated(rng, incidence, sites, leaves, drawn, seen) for _ in range(SURVEYS)]
        rows = connection.execute(INTERVALS, {"surveys": json.dumps(surveys)}).all()
        corrected, low, high = np.array(rows).T
        covered = np.mean((low <= incidence) & (incidence <= high))
        print(
            f"{sites} sites at {incidence}, {drawn} drawn, {seen} seen: {covered:.3f} covered,"
            f" mean {corrected.mean():.3f}, width {np.mean(high - low):.3f}"
        )
        assert covered >= 0.93
        assert corrected.mean() == pytest.approx(incidence, abs=0.015)
        assert np.mean(high - low) < 0.4
