"""Lays out a field's curves and its histogram of severity. `templates/charts.html` draws them."""

import math
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from db.queries.surveys import Survey
from reports.labels import Point
from reports.summary import day_words, percent

WIDTH, HEIGHT = 400, 270
LEFT, RIGHT, TOP, BOTTOM = 50, 382, 20, 222
SEASON = timedelta(days=180)
CURVES = 4
"""More are drawn if more diseases have an alert."""
COLOURS = {
    "any_disease": "#16201b",
    "unidentified": "#6f7873",
    "late_blight": "#c2400a",
    "early_blight": "#0067a8",
    "bacterial_spot": "#00805c",
    "septoria_leaf_spot": "#a8438a",
    "leaf_mold": "#937100",
    "black_leaf_mold": "#43308f",
    "gray_leaf_spot": "#3b8ea5",
    "powdery_mildew": "#8a63d2",
    "target_spot": "#7a4419",
    "mosaic_virus": "#5b8a00",
    "yellow_leaf_curl_virus": "#c77c00",
    "spider_mites": "#c81e5b",
    "leaf_miner": "#1f5c5c",
}
MARKERS = (
    "m-6.5 0a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5.5l5 9h-10z",
    "m0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
    "m0 5.5l5-9h-10z",
    "m-5-1.5h3.5v-3.5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5z",
)
"""SVG paths from a point. Each curve has its own, so that it can be told without its colour.

The first is for any disease. It is the largest, so that it shows behind a disease that equals it.
"""
DAY_STEPS = (1, 2, 3, 7, 14, 21, 28, 42, 56)
MOST_DAY_TICKS = 5


class Tick(NamedTuple):
    at: float
    words: str


class TimeMark(NamedTuple):
    """Something that happened on a day, such as a treatment."""

    day: date
    sign: str
    """A letter or two, which stand above the chart."""
    words: str


class Reading(NamedTuple):
    at: Point
    low_y: float
    high_y: float
    words: str


class Curve(NamedTuple):
    disease: str
    colour: str
    marker: str
    readings: list[Reading]


@dataclass(frozen=True, kw_only=True)
class Curves:
    curves: list[Curve]
    days: list[Tick]
    percents: list[Tick]
    threshold_y: float | None
    marks: list[tuple[float, TimeMark]]
    left_out: int
    """The number of inconclusive surveys."""


@dataclass(frozen=True, kw_only=True)
class Histogram:
    bars: list[tuple[float, float, int]]
    """Each one's middle, its top and its number of leaves."""
    bar_width: float
    severities: list[Tick]
    counts: list[Tick]


def colour(disease: str) -> str:
    """The same in every field, for a class of the user's own too."""
    spare = list(COLOURS.values())[2:]
    return COLOURS.get(disease, spare[zlib.crc32(disease.encode()) % len(spare)])


def lay_out_curves(
    history: Sequence[Survey],
    last: Survey,
    alerted: Iterable[str],
    threshold_pct: float,
    marks: Iterable[TimeMark] = (),
) -> Curves | None:
    """The conclusive surveys up to `last`, by its method and bundle. None if there is none."""
    alike = [
        each
        for each in reversed(history)
        if (each.counts.method, each.counts.bundle) == (last.counts.method, last.counts.bundle)
        and last.counts.day - SEASON <= each.counts.day <= last.counts.day
    ]
    if not (series := [each for each in alike if not each.counts.inconclusive]):
        return None
    first_day = series[0].counts.day
    marks = [mark for mark in marks if first_day - timedelta(days=14) <= mark.day]
    days = [first_day, series[-1].counts.day, *(mark.day for mark in marks)]
    x_of, day_ticks = _time_axis(min(days), max(days))
    highest = max(100 * (each.any_disease.incidence_high or 0) for each in series)
    y_of, percents = _count_axis(min(highest, 100))

    def reading(survey: Survey, disease: str) -> Reading:
        share, low, high = _estimate(survey, disease)
        words = f"{day_words(survey.counts.day)}: {percent(share, 100)}"
        at = (x_of(survey.counts.day), y_of(100 * share))
        return Reading(at, y_of(100 * low), max(TOP, y_of(100 * high)), words)

    return Curves(
        curves=[
            Curve(
                name, colour(name), MARKERS[at % len(MARKERS)], [reading(s, name) for s in series]
            )
            for at, name in enumerate(_curve_names(series, alerted))
        ],
        days=day_ticks,
        percents=percents,
        threshold_y=y_of(threshold_pct) if y_of(threshold_pct) >= TOP else None,
        marks=[(x_of(mark.day), mark) for mark in marks],
        left_out=len(alike) - len(series),
    )


def _curve_names(series: Sequence[Survey], alerted: Iterable[str]) -> list[str]:
    names = dict.fromkeys(["any_disease", *alerted])
    seen = dict.fromkeys(row.disease for each in reversed(series) for row in each.found)
    return list(names | seen)[: max(CURVES, len(names))]


def _estimate(survey: Survey, disease: str) -> tuple[float, float, float]:
    """A disease that was not seen has no interval."""
    for row in (survey.any_disease, *survey.found):
        if row.disease == disease:
            return row.incidence or 0, row.incidence_low or 0, row.incidence_high or 0
    return 0, 0, 0


def _time_axis(first: date, last: date) -> tuple[Callable[[date], float], list[Tick]]:
    """The ticks are evenly spaced back from the last day, so that no two dates touch."""
    span = (last - first).days

    def x_of(day: date) -> float:
        share = (day - first).days / span if span else 0.5
        return round(LEFT + 14 + share * (RIGHT - LEFT - 28), 1)

    step = next((each for each in DAY_STEPS if span < each * MOST_DAY_TICKS), span // 4)
    ticks = (last - timedelta(days=back) for back in range(0, span + 1, step))
    return x_of, [Tick(x_of(day), f"{day.day} {day:%b}") for day in ticks]


def _count_axis(highest: float) -> tuple[Callable[[float], float], list[Tick]]:
    """From zero, in up to five whole and round steps."""
    steps = (each * 10**power for power in range(12) for each in (1, 2, 5))
    step = next(each for each in steps if highest <= 5 * each)
    top = step * max(1, math.ceil(highest / step))

    def y_of(value: float) -> float:
        return round(BOTTOM - value / top * (BOTTOM - TOP), 1)

    return y_of, [
        Tick(y_of(each), f"{each // 1000}k" if each and step >= 1000 else str(each))
        for each in range(0, top + 1, step)
    ]


def lay_out_histogram(survey: Survey) -> Histogram | None:
    if not (counts := survey.any_disease.severity_histogram):
        return None
    y_of, ticks = _count_axis(max(counts))
    width = (RIGHT - LEFT) / len(counts)
    return Histogram(
        bars=[
            (round(LEFT + (at + 0.5) * width, 1), y_of(count), count)
            for at, count in enumerate(counts)
        ],
        bar_width=round(width - 3, 1),
        severities=[
            Tick(round(LEFT + (RIGHT - LEFT) * each / 100, 1), str(each))
            for each in range(0, 101, 20)
        ],
        counts=ticks,
    )
