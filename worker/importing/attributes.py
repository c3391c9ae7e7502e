"""Keeps the columns and attributes that leafscout does not itself read, and a trial's layout."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from reports.text import printable
from worker.importing.cells import is_blank, number_and_unit
from worker.importing.sheets import Row, columns_of

TRIAL_SPELLINGS = {
    "trial": "trial trialname trialid experiment",
    "treatment": "treatment treatments treatmentname trt treat",
    "replicate": "replicate rep reps repno replication replicatio repetition block blockno blk",
}
"""These are stored under one name each, whatever their header, because the views read them."""
NAMES_OF_PLOTS = {"plot": "plot parcel", "name": "name"}


def attributes_of(row: Row) -> dict[str, str]:
    """Give the row's other cells by their headers in lower case. `None` is a value here."""
    headers = [header for header, _ in row.others]
    known = {at: name for name, at in columns_of(headers, TRIAL_SPELLINGS).items()}
    values = defaultdict(list)
    for at, (header, text) in enumerate(row.others):
        if header.strip() and (not is_blank(text) or text.strip().lower() == "none"):
            values[known.get(at) or _tidy(header).lower()].append(_tidy(text))
    attributes = {name: "; ".join(texts) for name, texts in values.items()}
    # One program writes a block as `1`, and another as `1.0` or `01`.
    match number_and_unit(attributes.get("replicate", "")):
        case (number, "") if number.is_integer():
            attributes["replicate"] = f"{number:.0f}"
    return attributes


def blocks_are_replicates(rows: Sequence[Row]) -> bool:
    """Whether the rows, read with their blocks as their fields, are really the plots of a trial.

    They are if they give a variety or a treatment, and either have a column of plots, or have
    names and differ within a block.
    """
    entries_of_block, namings = defaultdict(set), set[str]()
    for row in rows:
        entry = (row.cells.get("variety", ""), attributes_of(row).get("treatment", ""))
        if any(entry):
            entries_of_block[row.cells.get("field")].add(entry)
            headers = [*row.cells, *(header for header, _ in row.others)]
            namings |= columns_of(headers, NAMES_OF_PLOTS).keys()
    differ = any(len(entries) > 1 for entries in entries_of_block.values())
    return "plot" in namings or ("name" in namings and differ)


def _tidy(text: str) -> str:
    return printable(" ".join(unicodedata.normalize("NFC", text).split()))
