"""Turns what a reviewer typed or tapped into a correction, for the sheet and the pages alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from db.corrections import Correction, StoredLeaf
from db.tables.findings import NO_LEAF
from errors import LeafscoutError
from models.bundle.classes import OTHER_CAUSE, as_class
from worker.importing.cells import is_blank, number_and_unit, plain_characters

AGREEMENT = ("ok", "okay", "yes", "y", "right", "correct", "true", "✓", "✔", "✅")
OUTCOMES_WITHOUT_DIAGNOSIS = ("diseased", "uncertain", "not_tomato", "unusable", NO_LEAF)
SYNONYMS = {"not_a_leaf": NO_LEAF, "not_leaf": NO_LEAF}
RESERVED = (
    *(*AGREEMENT, *OUTCOMES_WITHOUT_DIAGNOSIS, *SYNONYMS),
    *("diagnosed", "any_disease", "unidentified", OTHER_CAUSE, "lesion"),
)
NEW_CLASS = re.compile(r"new(?: class)? ?:(.*)", re.I | re.S)
WITHOUT_LESIONS = re.compile(r"(?:^|_)(?:no|without)_lesions?$")
LONGEST_CLASS = 40

Classes = Mapping[str, bool]
"""Whether each class leaves lesions, as `db.corrections.known_classes` gives it."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    """Its texts are as the reviewer gave them."""

    finding: str
    """`ok`, a class, an outcome, `no leaf`, or `new: NAME` to name a class for the first time."""
    severity_pct: float | None = None
    note: str | None = None
    sampled: bool = False
    """The leaf came from `sample_leaves`."""
    shown: str = ""
    """The finding that `ok` agrees with. By default, the one that the leaf has now."""


def correction_of(answer: Answer, leaf: StoredLeaf, classes: Classes) -> Correction:
    """Raises `LeafscoutError` if the answer is in any doubt."""
    if named := new_class(answer.finding):
        name, classes = named[0], dict([named]) | dict(classes)
    else:
        name = _right_finding(answer, leaf, classes)
    has_lesions = classes.get(name, name == "diseased")
    if answer.severity_pct and not has_lesions:
        raise LeafscoutError(f"{name} has no lesions, so it takes no severity")
    severity_pct, note = answer.severity_pct, answer.note
    if name == leaf.answer and keyword(answer.finding) in AGREEMENT and name != leaf.finding:
        severity_pct = leaf.answered_severity_pct if severity_pct is None else severity_pct
        note = note or leaf.note
    return Correction(
        leaf_id=leaf.id,
        outcome=name if name in OUTCOMES_WITHOUT_DIAGNOSIS else "diagnosed",
        diagnosis=None if name in OUTCOMES_WITHOUT_DIAGNOSIS else name,
        has_lesions=has_lesions,
        severity_pct=severity_pct if has_lesions else None,
        note=note,
        sampled=answer.sampled,
    )


def new_class(typed: str) -> tuple[str, bool] | None:
    """The class that `new: NAME` asks for, and whether it leaves lesions."""
    if not (asked := NEW_CLASS.fullmatch(plain_characters(typed))):
        return None
    name, without_lesions = WITHOUT_LESIONS.subn("", as_class(asked[1]))
    if name in RESERVED:
        raise LeafscoutError(f"leafscout uses the word {name}, so it cannot name a class")
    if not any(map(str.isalpha, name)) or len(name) > LONGEST_CLASS:
        raise LeafscoutError(
            f"a new class needs a name of up to {LONGEST_CLASS} letters, as in new: whitefly"
        )
    return name, not without_lesions


def keyword(text: str) -> str:
    """Spell a word as classes are spelt. A mark such as `?` stays, and so does the word `none`."""
    text = text.strip()
    if is_blank(text) and text.lower() != "none":
        return ""
    word = as_class(plain_characters(text)) or text.removesuffix("\N{VARIATION SELECTOR-16}")
    return SYNONYMS.get(word, word)


def typed_severity_pct(text: str) -> float | None:
    if is_blank(text):
        return None
    match number_and_unit(text):
        case (severity_pct, "" | "%") if 0 <= severity_pct <= 100:
            return severity_pct
    raise LeafscoutError(f"the severity is '{text}', but must be from 0 to 100")


def _right_finding(answer: Answer, leaf: StoredLeaf, classes: Classes) -> str:
    choices = [*classes, *OUTCOMES_WITHOUT_DIAGNOSIS]
    by_keyword, typed = {as_class(name): name for name in choices}, keyword(answer.finding)
    if typed in by_keyword:
        return by_keyword[typed]
    if typed and typed not in AGREEMENT:
        raise LeafscoutError(
            f"'{typed}' is none of ok, {', '.join(choices)}. To add a class, type new: and its name"
        )
    now = leaf.answer or leaf.finding
    agreeable = {"": now, as_class(now): now, as_class(leaf.finding): leaf.finding}
    if (shown := keyword(answer.shown)) not in agreeable:
        raise LeafscoutError(
            f"the finding was changed from {leaf.finding} to {shown}:"
            " type the right one in the column correction"
        )
    return agreeable[shown]
