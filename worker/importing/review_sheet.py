"""The sheet on which an agronomist confirms or corrects leaves."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from db.corrections import Correction, StoredLeaf
from errors import LeafscoutError
from worker.importing.answers import (
    Answer,
    Classes,
    correction_of,
    keyword,
    new_class,
    typed_severity_pct,
)
from worker.importing.cells import plain_characters
from worker.importing.sheets import Row, check_size, read_sheet

COLUMNS = (
    *("leaf", "crop", "finding", "severity_pct"),
    *("correction", "corrected_severity_pct", "note", "chosen_as", "field", "day", "photo"),
    "candidates",
)
SPELLINGS = {name: name.replace("_", "") for name in COLUMNS} | {
    "severity_pct": "severitypct severity",
    "corrected_severity_pct": "correctedseveritypct correctedseverity",
    "note": "note notes",
}
SAMPLE = "sample"
LEAF_NAME = re.compile(r"leaf-(\d{1,18})-[0-9a-f]{6}")
LARGEST_MB = 16


@dataclass(frozen=True, kw_only=True)
class ReviewRow:
    where: str
    leaf: str
    leaf_id: int
    answer: Answer


@dataclass(frozen=True)
class ReviewSheet:
    rows: list[ReviewRow]
    left_out: list[str]


def leaf_name(leaf_id: int, sha256: str) -> str:
    """The photo's hash keeps a typing slip, or another database's sheet, off the wrong leaf."""
    return f"leaf-{leaf_id}-{sha256[:6]}"


def read_review_sheet(path: Path) -> ReviewSheet:
    check_size(path, LARGEST_MB)
    sheet = read_sheet(path.read_bytes(), SPELLINGS, ["correction"])
    review = ReviewSheet([], sheet.left_out)
    for row in sheet.rows:
        read = _review_row(row)
        if read is None:
            review.left_out.append(f"{row.where}, which names no leaf")
            continue
        review.rows.append(read)
        if read.answer.note and not _is_given(read.answer):
            review.left_out.append(f"{row.where}, which has a note but no correction")
    return review


def _is_given(answer: Answer) -> bool:
    return bool(keyword(answer.finding)) or answer.severity_pct is not None


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except LeafscoutError as error:
        raise LeafscoutError(f"{where}: {error}") from None


def _review_row(row: Row) -> ReviewRow | None:
    """Read a row. One that has neither a leaf nor an answer gives None."""
    cells = dict.fromkeys(COLUMNS, "") | {name: text.strip() for name, text in row.cells.items()}
    with _naming(row.where):
        answer = Answer(
            finding=cells["correction"],
            severity_pct=typed_severity_pct(cells["corrected_severity_pct"]),
            note=cells["note"] or None,
            sampled=keyword(cells["chosen_as"]) == SAMPLE,
            shown=cells["finding"],
        )
        if named := LEAF_NAME.fullmatch(plain_characters(cells["leaf"]).lower()):
            return ReviewRow(where=row.where, leaf=named[0], leaf_id=int(named[1]), answer=answer)
        if _is_given(answer):
            raise LeafscoutError(f"the column leaf has '{cells['leaf']}', which names no leaf")
    return None


def corrections_of(
    rows: Sequence[ReviewRow], leaves: Mapping[int, StoredLeaf], classes: Classes
) -> list[Correction]:
    """Check the rows against the stored leaves. A class that any row adds is known to them all."""
    for row in rows:
        with _naming(row.where):
            if named := new_class(row.answer.finding):
                classes = dict([named]) | dict(classes)
    corrections: dict[int, Correction] = {}
    for row in rows:
        leaf = leaves.get(row.leaf_id)
        with _naming(row.where):
            if leaf is None or leaf_name(leaf.id, leaf.sha256) != row.leaf:
                if _is_given(row.answer):
                    raise LeafscoutError(f"this database has no {row.leaf}")
                continue
            # Even with no answer, this refuses a row whose finding was typed over.
            correction = correction_of(row.answer, leaf, classes)
            if _is_given(row.answer) and corrections.setdefault(leaf.id, correction) != correction:
                raise LeafscoutError(f"an earlier row answers {row.leaf} differently")
    return list(corrections.values())
