"""Rows as an aligned table for a terminal, or as CSV for a spreadsheet."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TextIO

MEASURED_ROWS = 1000
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def printable(text: str) -> str:
    """A file's name may hold escape codes, which a terminal would obey."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def spelt(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def table_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    """The first rows set the widths, so that an answer of any length streams."""
    cells = ([printable(spelt(value)) for value in row] for row in chain([columns], rows))
    first = list(islice(cells, MEASURED_ROWS))
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    first.insert(1, ["-" * width for width in widths])
    for row in chain(first, cells):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def write_csv(out: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    csv.writer(out).writerows(
        [
            f"'{value}" if isinstance(value, str) and FORMULA.match(value) else spelt(value)
            for value in row
        ]
        for row in chain([columns], rows)
    )
