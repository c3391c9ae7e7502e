"""Lays out and words the comparison of a trial's entries. `templates/trials.html` shows it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from db.queries.seasons import TrialEntry

NOT_COMPARED = {
    "no_plots": "No plot has two conclusive surveys yet, so nothing can be compared.",
    "nothing_to_compare": "Only one entry has plots that count, so nothing can be compared.",
    "no_replication": "Too few plots repeat an entry to tell a real difference from chance.",
    "blocks_share_no_entry": "Some blocks have no entry in common with the others, so a block's"
    " effect cannot be told from an entry's. These are plain means: check the plots' replicates.",
    "too_many_blocks": "It has over 50 blocks. These are plain means: check the plots' replicates.",
}
BAR = 100


@dataclass(frozen=True)
class Comparison:
    """A trial's entries for one disease, method and bundle, the least diseased first."""

    entries: list[TrialEntry]

    def along_bar(self, audpc: float) -> float:
        highest = max(each.audpc_high or each.audpc or 0 for each in self.entries)
        return round(BAR * max(audpc, 0) / (highest or 1), 1)

    @property
    def verdict(self) -> str:
        best = self.entries[0]
        if best.not_compared_reason:
            return NOT_COMPARED[best.not_compared_reason]
        counted = [each for each in self.entries[1:] if each.plots]
        worse = sum(bool(each.clearly_worse) for each in counted)
        if not worse:
            return "No entry is clearly better than another."
        others = "the rest" if worse == len(counted) else f"{worse} of the {len(counted)} others"
        return f"{name(best)} had the least disease, and clearly less than {others}."


def by_trial(entries: Sequence[TrialEntry]) -> list[list[Comparison]]:
    """Each trial by the one method and bundle that followed the most of it."""
    trials = []
    for _, rows in groupby(entries, key=lambda each: (each.trial, each.planted_on)):
        ways = defaultdict(list)
        for row in rows:
            ways[row.method, row.bundle].append(row)
        fullest = max(ways.values(), key=_plot_days)
        diseases = groupby(fullest, key=lambda each: each.disease)
        trials.append([Comparison(list(of_disease)) for _, of_disease in diseases])
    return trials


def _plot_days(entries: Sequence[TrialEntry]) -> int:
    return sum(
        each.plots * (each.last_day - each.first_day).days
        for each in entries
        if each.disease == "any_disease" and each.first_day and each.last_day
    )


def name(entry: TrialEntry) -> str:
    return " with ".join(filter(None, (entry.variety, entry.treatment)))


def area_words(entry: TrialEntry) -> str:
    """An interval's formula can reach below 0, which no area does."""
    if entry.audpc is None:
        return "n/a"
    values = (entry.audpc, entry.audpc_low, entry.audpc_high)
    area, *ends = (f"{max(each, 0):,.1f}" for each in values if each is not None)
    return f"{area} ({' to '.join(ends)})" if ends else area


def standing(entry: TrialEntry, best: TrialEntry) -> str:
    if entry.clearly_worse is None:
        return "not compared"
    if entry.clearly_worse:
        return "clearly worse"
    return "lowest" if entry is best else "not clearly worse"
