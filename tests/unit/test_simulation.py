"""The views' formulas, on thousands of simulated surveys whose truth is known."""

import json

import numpy as np
import pytest
from sqlalchemy import text

from models.bundle.manifest import open_bundle
from tests.support.records import FALSE_ALARMS, ask, leaf, store

SURVEYS = 2000
ESTIMATES = text("""
    SELECT
        report.wilson(incidence, effective_leaves, -1.959964),
        report.wilson(incidence, effective_leaves, 1.959964),
        leafscout.beyond_false_alarms(incidence, effective_leaves, :false_alarms)
    FROM json_to_recordset(:surveys) AS s (affected float8[], assessed float8[]),
        leafscout.estimate(affected, assessed)
""")


def estimates(connection, surveys, false_alarms=0):
    """Each survey is its sites' mean affected leaves, and their mean assessed leaves."""
    rows = [{"affected": y.tolist(), "assessed": n.tolist()} for y, n in surveys]
    values = {"surveys": json.dumps(rows), "false_alarms": false_alarms}
    return np.array(connection.execute(ESTIMATES, values).all(), float).T


def patchy(rng, incidence, count, alike=0.1):
    """Each patch's own incidence. Two leaves of one patch have the correlation `alike`."""
    return rng.beta(incidence * (1 / alike - 1), (1 - incidence) * (1 / alike - 1), count)


def scattered_stops(rng, incidence, alike=0.1):
    leaves = rng.poisson(15, 60)
    return rng.binomial(leaves, patchy(rng, incidence, 60, alike)), leaves


def overlapping_frames(rng, incidence):
    """300 m of row, with patches of 4 m, and a frame 2 m wide every 0.5 m."""
    places = np.sort(rng.uniform(0, 302, 2400))
    sick = np.cumsum(
        np.r_[0, rng.random(2400) < patchy(rng, incidence, 76)[(places // 4).astype(int)]]
    )
    first, last = (np.searchsorted(places, np.arange(0, 300, 0.5) + edge) for edge in (0, 2))
    return tuple(
        each.reshape(30, 20).mean(axis=1) for each in (sick[last] - sick[first], last - first)
    )


def fixed_cameras(rng, incidence, alike=0.1):
    """12 cameras, each of whose 24 frames shows most of the same 25 leaves."""
    sick = rng.random((12, 1, 25)) < patchy(rng, incidence, 12, alike)[:, None, None]
    seen = rng.random((12, 24, 25)) < 0.8
    return (sick & seen).sum(axis=2).mean(axis=1), seen.sum(axis=2).mean(axis=1)


@pytest.mark.parametrize("incidence", [0.05, 0.15, 0.4])
@pytest.mark.parametrize("design", [scattered_stops, overlapping_frames, fixed_cameras])
def test_intervals_cover_the_truth_about_95_times_in_100(connection, design, incidence):
    rng = np.random.default_rng(0)
    low, high, _ = estimates(connection, [design(rng, incidence) for _ in range(SURVEYS)])
    covered = np.mean((low <= incidence) & (incidence <= high))
    print(f"{design.__name__} at {incidence}: {covered:.3f}")
    assert 0.93 <= covered <= 0.98


@pytest.mark.parametrize("design", [scattered_stops, fixed_cameras])
def test_40_healthy_fields_surveyed_daily_raise_under_one_alert_a_month(connection, design):
    """Even with an action threshold of 0, and false alarms that cluster by site."""
    rng, months, manifest = np.random.default_rng(0), 10, open_bundle().manifest
    rate = manifest.false_alarm_share
    surveys = [design(rng, rate, alike=0.02) for _ in range(40 * 30 * months)]
    alerts = estimates(connection, surveys, rate)[2].sum()
    print(f"{design.__name__}: {alerts / months} a month")
    assert alerts < months


@pytest.mark.parametrize(("photos", "leaves"), [(1, 10), (8, 50), (30, 200), (1000, 150)])
@pytest.mark.parametrize(("rate", "most"), [(0.02, 0.003), (0.04, 0.03)])
def test_false_alarms_that_all_resemble_late_blight_seldom_make_a_focus(
    connection, photos, leaves, rate, most
):
    """The bundle's own rate is 2 %, and the farm's is that or twice that."""
    worst = np.random.default_rng(0).binomial(leaves, rate, (SURVEYS, photos)).max(axis=1)
    foci = f"""
        SELECT avg((k >= 3 AND leafscout.is_focus(focus_limit, 0.02))::int)
        FROM unnest(ARRAY{worst.tolist()}) k, leafscout.focus_limit(k, {leaves}, {photos})
    """
    [[share]] = ask(connection, foci)
    print(f"{photos} photos of {leaves} leaves at {rate}: {share:.4f}")
    assert share <= most


def canopy(rng, photos, shares):
    """Photos of 50 to 200 leaves. `shares` pairs each kind of sick leaf with its probability."""
    kinds = [kind for kind, _ in shares] + [leaf()]
    probabilities = [share for _, share in shares]
    healthy_share = 1 - sum(probabilities)
    return [
        [kinds[at] for at in rng.choice(len(kinds), count, p=[*probabilities, healthy_share])]
        for count in rng.integers(50, 201, photos)
    ]


LIKE_BLIGHT = leaf("diseased", 3, likeliest="late_blight")
OUTCOME = """
    SELECT status, ARRAY(
        SELECT kind || ' ' || disease FROM report.alerts a WHERE a.field = s.field
    ) AS alerts FROM report.surveys s
"""


@pytest.mark.parametrize("rate", [FALSE_ALARMS - 0.02, FALSE_ALARMS, FALSE_ALARMS + 0.005])
def test_a_healthy_canopy_reads_as_not_detected(connection, rate):
    """A tenth of its false alarms bear a name, with confidence, and the rest resemble blight."""
    rng = np.random.default_rng(0)
    false_alarms = [(LIKE_BLIGHT, 0.9 * rate), (leaf("early_blight", 3, 0.95), 0.1 * rate)]
    for number, photos in enumerate((3, 8, 8, 8, 30, 100)):
        store(connection, canopy(rng, photos, false_alarms), field=str(number))
    assert ask(connection, OUTCOME) == [("not_detected", [])] * 6


def test_late_blight_on_one_leaf_in_20_says_go_and_check_though_half_go_unnamed(connection):
    rng = np.random.default_rng(0)
    sick = [(leaf("late_blight", 9, 0.6), 0.025), (LIKE_BLIGHT, 0.025), (leaf("diseased", 3), 0.01)]
    for number, photos in enumerate((3, 3, 8, 8, 8, 30)):
        store(connection, canopy(rng, photos, sick), field=str(number))
    found = [
        (status, "go_and_check late_blight" in alerts)
        for status, alerts in ask(connection, OUTCOME)
    ]
    assert found == [("disease_found", True)] * 6
