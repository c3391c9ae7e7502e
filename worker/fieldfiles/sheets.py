"""Reads a CSV list of cameras, bays or fields."""

import csv
import io
import re
from itertools import islice

from charset_normalizer import from_bytes

from models.errors import LeafscoutError
from worker.fieldfiles.entries import Entry, columns_of, entry_of

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30


def read_sheet(content: bytes) -> list[Entry]:
    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    lines = io.StringIO(str(text or ""), newline="").readlines()
    start, separator, headers = _header(lines)
    columns, entries = columns_of(headers), []
    rows = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in rows:
            where = f"line {start + 1 + rows.line_num}"
            if any(cell.strip() for cell in cells[len(headers) :]):
                raise LeafscoutError(
                    f"{where} has more cells than the header: put quotes around any cell"
                    f" that holds '{separator}'"
                )
            if _is_data(cells, headers) and (entry := entry_of(where, columns, cells)).values:
                entries.append(entry)
    except csv.Error as error:
        raise LeafscoutError(f"line {start + 1 + rows.line_num}: {error}") from None
    return entries


def _is_data(cells: list[str], headers: list[str]) -> bool:
    """Not a repeated header, a rule, a comment or a total."""
    first = next((cell.strip() for cell in cells if re.search(r"\w", cell)), "#")
    return cells != headers and not re.fullmatch(
        r"#(\D.*)?|(grand |sub)?total:?|`+\w*", first, re.I
    )


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The line and the separator that show the most known columns."""
    candidates = [
        (
            at,
            separator,
            next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)),
        )
        for at, line in enumerate(islice(lines, HEADER_WITHIN_LINES))
        for separator in SEPARATORS
    ]
    best = max(candidates, key=lambda each: len(columns_of(each[2])), default=(0, ",", []))
    if not {"field", "name"} & columns_of(best[2]).keys():
        raise LeafscoutError("no header row has a column named field")
    return best
