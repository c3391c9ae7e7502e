"""Reads a CSV table as people save it: with any separator, and with titles or totals around it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from errors import LeafscoutError
from models.text import decode_text
from worker.importing.remarks import filled, why_not_data

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30
LONGEST_HEADER = 10_000
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Spellings = Mapping[str, str]
"""The headers that each column may have, separated by spaces, the likeliest first."""


@dataclass(frozen=True)
class Row:
    where: str
    """Its line or its shape, for messages."""
    cells: dict[str, str]
    """The text in each known column."""
    others: Sequence[tuple[str, str]] = ()
    """The header and the text of each other column."""


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    left_out: list[str]
    """Each line or column that holds something and was not read, with the reason."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Each known column's header, as it was written."""


@dataclass(frozen=True, kw_only=True)
class Header:
    names: list[str]
    separator: str
    start: int
    end: int
    """The index of the line after it. A name that was wrapped makes it span several lines."""


def check_size(path: Path, largest_mb: int) -> None:
    if path.stat().st_size > largest_mb * 2**20:
        raise LeafscoutError(f"it is larger than the limit of {largest_mb} MB")


def columns_of(headers: Sequence[str], known: Spellings) -> dict[str, int]:
    """Find the index of each known column."""
    plain = plain_headers(headers)
    columns = {}
    for column, spellings in known.items():
        if spelling := next((each for each in spellings.split() if each in plain), None):
            if plain.count(spelling) > 1:
                raise LeafscoutError(f"two columns are named {headers[plain.index(spelling)]}")
            columns[column] = plain.index(spelling)
    return columns


def read_sheet(
    content: bytes, known: Spellings, needed: Sequence[str], uses_others: bool = False
) -> Sheet:
    """Read the table, which must have at least one of the `needed` columns."""
    if content.startswith(WORKBOOK_SIGNATURES):
        raise LeafscoutError("it is a workbook: save it as CSV")
    lines = io.StringIO(decode_text(content), newline="").readlines()
    header = _find_header(lines, known)
    columns = columns_of(header.names, known)
    if not columns.keys() & needed:
        name = known[needed[0]].partition(" ")[0]
        raise LeafscoutError(f"no header row has a column named {name}")
    others = {at: name for at, name in enumerate(header.names) if at not in columns.values()}
    unread = _unread_heading(lines, header, [] if uses_others else list(others.values()))
    sheet = Sheet([], unread, {name: header.names[at] for name, at in columns.items()})
    body = dict(_split_rows(lines, header))
    reasons = why_not_data(list(body.values()), len(filled(header.names)))
    heading = plain_headers(filled(header.names))
    for (where, cells), reason in zip(body.items(), reasons, strict=True):
        if plain_headers(filled(cells)) == heading:
            sheet.left_out.append(f"{where}, which repeats the header")
        elif reason:
            sheet.left_out.append(f"{where}, {reason}")
        elif filled(cells[len(header.names) :]):
            raise LeafscoutError(
                f"{where} has more cells than the header: put quotes around any cell"
                f" that holds '{header.separator}'"
            )
        elif filled(cells):
            padded = cells + [""] * len(header.names)
            known_cells = {name: padded[at] for name, at in columns.items()}
            other_cells = [(name, padded[at]) for at, name in others.items()]
            sheet.rows.append(Row(where, known_cells, other_cells))
    return sheet


def _split_rows(lines: Sequence[str], header: Header) -> Iterator[tuple[str, list[str]]]:
    """The line and the cells of each row below the header."""
    body = lines[header.end :]
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    # A quote that is never closed is found only at the end, so a row is named by its first line.
    where = f"line {header.end + 1}"
    try:
        for cells in reader:
            yield where, cells
            where = f"line {header.end + reader.line_num + 1}"
    except csv.Error as error:
        raise LeafscoutError(f"{where} has a quotation mark out of place ({error})") from None


def plain_headers(headers: Sequence[str]) -> list[str]:
    """Drop what does not matter in a header: letter case, punctuation, and units in brackets."""
    normal = (unicodedata.normalize("NFKC", header).lower() for header in headers)
    return [re.sub(r"[(\[].*|[\W_]", "", header, flags=re.S) for header in normal]


def _find_header(lines: Sequence[str], known: Spellings) -> Header:
    """Choose the first line, and the separator, that show the most known columns."""
    spellings = {each for column in known.values() for each in column.split()}
    top = [line[:LONGEST_HEADER] for line in lines[:HEADER_WITHIN_LINES]] or [""]
    candidates = []
    for start in range(len(top)):
        for separator in SEPARATORS:
            reader = csv.reader(top[start : start + 12], delimiter=separator, skipinitialspace=True)
            names = next(reader)
            end = start + reader.line_num
            candidates.append(Header(names=names, separator=separator, start=start, end=end))
    return max(
        candidates,
        key=lambda each: (
            len(spellings & {*plain_headers(each.names)}),
            -each.start,
            len(each.names),
        ),
    )


def _unread_heading(lines: Sequence[str], header: Header, unknown: Sequence[str]) -> list[str]:
    """Name the lines above the header, and the header's unknown columns."""
    titles = (
        " ".join(line.replace(header.separator, " ").split()) for line in lines[: header.start]
    )
    return [
        *(f"line {at}, above the header: {text}" for at, text in enumerate(titles, 1) if text),
        *(f"the column {name}, which leafscout does not use" for name in filled(unknown)),
    ]
