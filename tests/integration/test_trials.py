"""Trials give the figures that SciPy gives, with the plot as the unit."""

import numpy as np
import pytest
from scipy import integrate, linalg, stats
from sqlalchemy import text

from db import summaries
from db.readers import without_superuser
from tests.support.records import ask
from tests.support.seasons import day_of, plant, rate

TRIALS = "SELECT * FROM report.trials WHERE disease = 'late_blight' ORDER BY planted_on, variety"
PLOTS = "SELECT * FROM report.trial_plots WHERE disease = 'late_blight' ORDER BY field"
COMPARED = text("SELECT * FROM leafscout.compare_entries(:entries, :blocks, :areas) ORDER BY entry")


def analysed(entries, blocks, areas):
    """Each entry's mean with its margin, its difference from the best with its margin, and p."""
    by_entry, by_block = (np.equal.outer(each, np.unique(each)) * 1.0 for each in (entries, blocks))
    count, design = by_entry.shape[1], np.hstack([by_entry, by_block[:, 1:]])
    effects, residual, rank, _ = linalg.lstsq(design, areas)
    df = len(areas) - rank
    covariance = residual / df * linalg.inv(design.T @ design)
    evenly = np.hstack([np.eye(count), np.full((count, rank - count), 1 / by_block.shape[1])])
    from_best = evenly - evenly[np.argmin(evenly @ effects)]

    def margins(weights):
        return stats.t.ppf(0.975, df) * np.sqrt(np.diag(weights @ covariance @ weights.T))

    ratio = (linalg.lstsq(by_block, areas)[1] - residual) / (count - 1) / (residual / df)
    p_values = np.full(count, stats.f.sf(ratio, count - 1, df))
    columns = evenly @ effects, margins(evenly), from_best @ effects, margins(from_best), p_values
    return np.column_stack(columns)


def figures(rows):
    return np.array(
        [
            (
                row.audpc,
                row.audpc_high - row.audpc,
                row.above_best,
                row.above_best - (row.above_best_low or 0),
                row.p_value,
            )
            for row in rows
        ]
    )


def test_three_varieties_in_four_blocks_give_what_scipy_gives_to_a_reader(database):
    rng, days, plots = np.random.default_rng(0), [0, 7, 21], []
    with database.begin() as connection:
        for variety, level in {"Pera": 21, "Rio": 20, "Roma": 40}.items():
            for block, effect in enumerate((0, 3, 9, 5), 1):
                severities = np.array([0.2, 0.6, 1]) * (level + effect) + rng.uniform(0, 4, 3)
                name = f"{variety} {block}"
                plant(connection, name, variety, replicate=str(block))
                rate(connection, name, dict(zip(days, severities, strict=True)))
                plots.append((variety, block, integrate.trapezoid(severities, days)))
    summaries.refresh(database)
    with without_superuser(database) as reader, reader.connect() as connection:
        rows, areas = ask(connection, TRIALS), [row.audpc for row in ask(connection, PLOTS)]
    assert areas == pytest.approx([area for _, _, area in plots])
    assert figures(rows) == pytest.approx(analysed(*zip(*plots, strict=True)), rel=1e-6)
    assert [row.audpc - row.audpc_low for row in rows] == pytest.approx(figures(rows)[:, 1])
    verdicts = [(row.plots, row.rank, row.clearly_worse) for row in rows]
    assert verdicts == [(4, 2, False), (4, 1, False), (4, 3, True)]


def compare(connection, entries, blocks, areas):
    values = {"entries": list(entries), "blocks": list(blocks), "areas": list(map(float, areas))}
    return connection.execute(COMPARED, values).all()


def test_missing_plots_and_uneven_blocks_give_what_scipy_gives(connection):
    rng = np.random.default_rng(0)
    for entry_count, block_count in [(2, 3), (3, 1), (3, 4), (5, 3), (12, 6), (60, 4), (3, 40)]:
        # The first entry is in every block, and every entry in the first, which joins them all up.
        layout = [
            (f"{entry:02}", f"{block:02}", 9 * entry**0.5 + 7 * block + rng.normal(99, 20))
            for entry in range(entry_count)
            for block in range(block_count)
            for _ in range(rng.integers(0, 3) if entry and block else rng.integers(1, 3) + 1)
        ]
        plots = list(zip(*layout, strict=True))
        got = [[each or 0 for each in row[1:6]] for row in compare(connection, *plots)]
        assert np.array(got) == pytest.approx(analysed(*plots), rel=1e-6), (
            entry_count,
            block_count,
        )


def test_a_trial_that_cannot_be_analysed_says_why(connection):
    for entries, blocks, reason in [
        ("AB", "11", "no_replication"),
        ("AAB", "121", "no_replication"),
        ("AA", "11", "nothing_to_compare"),
        ("AABB", "1234", "blocks_share_no_entry"),
        ("AB" * 51, [str(number // 2) for number in range(102)], "too_many_blocks"),
    ]:
        rows = compare(connection, entries, blocks, np.arange(len(entries)) ** 2)
        verdicts = {(row.not_compared_reason, row.p_value, row.difference_margin) for row in rows}
        assert verdicts == {(reason, None, None)}
        assert None not in [row.mean for row in rows]
    clean = compare(connection, "AABB", "1212", [0] * 4)
    assert [(row.mean, row.p_value) for row in clean] == [(0, None)] * 2


def test_plots_are_compared_over_the_same_days_or_left_out_with_the_reason(connection):
    """Severity is the day's number plus 1, so from day 2 to day 20 every area is 216."""
    surveyed = {
        "a": (0, 10, 20),
        "b": (2, 20, 30),
        "c": (0, 24),
        "d lost": (0, 4),
        "e once": (10,),
        "f never": (),
        "g no block": (0, 20),
    }
    for (name, days), variety, block in zip(surveyed.items(), "AABBBCA", "1212310", strict=True):
        plant(connection, name, variety, trial="T", replicate=block.strip("0"))
        rate(connection, name, {day: day + 1 for day in days})
    rate(connection, "c", {12: 99}, leaves=5)
    plots = ask(connection, PLOTS)
    assert [row.audpc for row in plots[:3]] == pytest.approx([216] * 3)
    assert {(row.first_day, row.last_day) for row in plots} == {(day_of(2), day_of(20))}
    reasons = ["too_few_days", "too_few_surveys", "too_few_surveys", "no_replicate"]
    assert [row.left_out_reason for row in plots[3:]] == reasons
    assert [
        (row.plots, row.plots_left_out, row.not_compared_reason) for row in ask(connection, TRIALS)
    ] == [
        (2, 1, "no_replication"),
        (1, 2, "no_replication"),
        (0, 1, "no_plots"),
    ]


def test_a_trial_with_one_survey_so_far_has_no_figures(connection):
    for variety in "AB":
        plant(connection, variety, variety, replicate="1")
        rate(connection, variety, {0: 5})
    rows = [(row.audpc, row.rank, row.not_compared_reason) for row in ask(connection, TRIALS)]
    assert rows == [(None, None, "no_plots")] * 2


def test_each_season_is_its_own_trial_and_ordinary_fields_are_in_none(connection):
    for start, labels in ((-365, ("Copper", "None")), (0, ("None", "Copper"))):
        for at, label in enumerate(labels):
            plant(connection, f"plot {at}", planted_on=day_of(start - 9 + at), treatment=label)
            rate(connection, f"plot {at}", {start: 1 + at, start + 10: 1 + at})
    for variety in ("Pera", "Roma"):
        plant(connection, variety, variety, day_of(-9))
        rate(connection, variety, {0: 5, 10: 5})
    rows = ask(connection, TRIALS)
    assert {(row.planted_on, row.treatment, row.audpc) for row in rows if row.designed} == {
        (day_of(-374), "Copper", 10),
        (day_of(-374), "None", 20),
        (day_of(-9), "None", 10),
        (day_of(-9), "Copper", 20),
    }
    assert [(row.variety, row.rank) for row in rows if not row.designed] == [
        ("Pera", 1),
        ("Roma", 1),
    ]
