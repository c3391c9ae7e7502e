"""Words for treatments, and the surveys around them. `templates/treatments.html` shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

from db.queries.seasons import TreatedDisease
from reports.charts import TimeMark
from reports.summary import day_words, disease_words, percent, plain

NO_CAUSE = (
    "A change does not show its cause. Weather, new growth and other treatments act in the same"
    " days, and old lesions stay on a leaf. An untreated plot beside a treated one can show more."
)
NOT_COMPARED = {
    "no_survey_before": "no conclusive survey of this crop in the 30 days before",
    "no_survey_after": "no conclusive survey of this crop in the 30 days after, so far",
    "different_method_or_bundle": "the surveys before and after used different methods or bundles",
}
TRENDS = {"lower": "lower", "higher": "higher", "no_clear_change": "no clear change"}
COLUMNS = ("Incidence before", "Incidence after", "Severity before", "Severity after")
MARKED_AHEAD = timedelta(days=30)
"""A later treatment than this after the last survey would squeeze the curves, and has no mark."""


@dataclass(frozen=True)
class SprayDay:
    """A field's treatments of one day, which share their surveys."""

    products: list[TreatedDisease]
    diseases: list[TreatedDisease]
    """Any disease comes first."""

    @property
    def day(self) -> date:
        return self.products[0].day


def by_day(rows: Sequence[TreatedDisease]) -> list[SprayDay]:
    days = (list(of_day) for _, of_day in groupby(rows, key=lambda each: each.day))
    return [
        SprayDay(
            products=[each for each in of_day if each.disease == "any_disease"],
            diseases=[each for each in of_day if each.treatment_id == of_day[0].treatment_id],
        )
        for of_day in days
    ]


def marks(days: Sequence[SprayDay], last_survey: date) -> list[TimeMark]:
    return [
        TimeMark(each.day, "T", ", ".join(row.product for row in each.products))
        for each in days
        if each.day <= last_survey + MARKED_AHEAD
    ]


def others_between(spray: SprayDay, days: Sequence[SprayDay]) -> list[date]:
    """The other days of treatment that lie between the two surveys of this one."""
    before, after = spray.diseases[0].day_before, spray.diseases[0].day_after
    if not (before and after):
        return []
    return sorted(each.day for each in days if before <= each.day < after and each is not spray)


def change_words(row: TreatedDisease) -> str:
    if row.not_compared_reason:
        return f"not compared: {NOT_COMPARED[row.not_compared_reason]}"
    before, after = percent(row.incidence_before, 100), percent(row.incidence_after, 100)
    trend = f" ({TRENDS[row.trend]})" if row.trend else ""
    return f"{disease_words(row.disease)} on {before} of leaves before, and {after} after{trend}"


def survey_words(row: TreatedDisease) -> str | None:
    if not (row.method and row.day_before and row.day_after):
        return None
    days = f"{day_words(row.day_before)} and {day_words(row.day_after)}"
    return f"{plain(row.method)} surveys of {days}{', still provisional' * row.provisional}"


def figures(row: TreatedDisease) -> list[str]:
    """One for each of the `COLUMNS`."""
    return [
        _ranged(row.incidence_before, row.incidence_before_low, row.incidence_before_high, 100),
        _ranged(row.incidence_after, row.incidence_after_low, row.incidence_after_high, 100),
        _ranged(row.severity_before_pct, row.severity_before_low_pct, row.severity_before_high_pct),
        _ranged(row.severity_after_pct, row.severity_after_low_pct, row.severity_after_high_pct),
    ]


def _ranged(value: float | None, low: float | None, high: float | None, scale: float = 1) -> str:
    if value is None or low is None or high is None:
        return percent(value, scale)
    return f"{percent(value, scale)} ({low * scale:.1f} to {high * scale:.1f})"
