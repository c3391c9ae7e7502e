"""Says in words what was found on a leaf, and chooses the leaves that are worth showing."""

from collections import Counter
from collections.abc import Iterable, Sequence

from db.rows import LeafRow
from reports.summary import cause_words, counted, percent, plain

OUTCOMES = {
    "diseased": "diseased, cause unclear",
    "uncertain": "may be healthy or diseased",
    "not_tomato": "not a tomato leaf",
    "no_leaf": "not a leaf",
    "unusable": "too poor a picture to judge",
}
CONFIDENCES = ((0.9, "Very sure"), (0.7, "Fairly sure"), (0.5, "Not very sure"), (0, "Unsure"))


def kind(leaf: LeafRow) -> str:
    if leaf.outcome not in ("diagnosed", "diseased"):
        return "unassessed"
    return "healthy" if leaf.diagnosis == "healthy" else "diseased"


def finding(leaf: LeafRow) -> str:
    return leaf.diagnosis or leaf.outcome


def finding_words(name: str) -> str:
    return OUTCOMES.get(name, plain(name))


def severity(leaf: LeafRow) -> str | None:
    if kind(leaf) != "diseased" or leaf.severity_pct is None:
        return None
    return f"{'about ' if leaf.severity_is_estimate else ''}{percent(leaf.severity_pct)}"


def label(leaf: LeafRow) -> str:
    name, covered = plain(finding(leaf)), severity(leaf)
    return f"{name}, severity {covered}" if covered else name


def confidence_words(leaf: LeafRow) -> str | None:
    """None for a leaf that was not assessed, of which nothing is claimed."""
    if leaf.reviewed:
        was = finding_words(leaf.model_finding)
        if leaf.model_finding == finding(leaf):
            return "A person confirmed it."
        return f"A person corrected it. leafscout had said: {was}."
    if kind(leaf) == "unassessed":
        return None
    sureness = next(words for least, words in CONFIDENCES if leaf.confidence >= least)
    chance = min(99, int(100 * leaf.confidence))
    return f"{sureness} that it is {plain(finding(leaf))}: {chance} chances in 100."


def causes(leaf: LeafRow) -> list[str]:
    """What a sick leaf may have, the likeliest first."""
    if kind(leaf) != "diseased" or (leaf.reviewed and leaf.diagnosis):
        return []
    # A leaf that an earlier release stored has only its ranked classes.
    names = leaf.candidates or [name for name, _ in leaf.ranked if name != "healthy"]
    return [cause_words([name]) for name in names]


def tally(leaves: Sequence[LeafRow]) -> str:
    counts = Counter(map(finding, leaves)).most_common()
    return ", ".join(f"{count} {plain(name)}" for name, count in counts)


def photo_headline(leaves: Sequence[LeafRow]) -> str:
    """A photo whose leaves could not be judged must not read as a clean one."""
    kinds = Counter(map(kind, leaves))
    if not (assessed := kinds["diseased"] + kinds["healthy"]):
        return "No leaf could be assessed" if leaves else "No leaf was found"
    total = counted(assessed, "assessed leaf", "assessed leaves")
    return f"{kinds['diseased'] or 'None'} sick of {total}"


def sick(leaves: Iterable[LeafRow]) -> list[LeafRow]:
    """The most severe first."""
    found = (leaf for leaf in leaves if kind(leaf) == "diseased")
    return sorted(found, key=lambda leaf: -(leaf.severity_pct or 0))


def worst(leaves: Iterable[LeafRow], count: int) -> list[LeafRow]:
    """The most severe first. The diseases take turns to be chosen, so that a virus is shown too."""
    turns, seen = [], Counter[str]()
    for leaf in sick(leaves):
        turns.append((seen[finding(leaf)], leaf))
        seen[finding(leaf)] += 1
    return sick(leaf for _, leaf in sorted(turns, key=lambda each: each[0])[:count])
