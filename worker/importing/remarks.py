"""Tells a table's data from what people write among it and below it."""

import re
from collections.abc import Sequence

TOTAL = re.compile(r"(.* |sub-?)?total[es]?:?|(totaux|totaal|sum|summe|gesamt):?", re.I)
DECORATION = re.compile(r"[-=_*|:+%°\s]*|```\w*")
# How a footer begins. A comma in it may have split it into cells.
FOOTER = re.compile(
    r"""
    (last\ |report\ )?(exported|generated|prepared|printed|created|updated|compiled|checked|signed)
        (\ (by|on|at|from|with|for)\b|\ \d|\ ?:)
    | (sources?|notes?|n\.?b\.?|remarks?|comments?|contact|date|author)\ ?:
    | page\ \d+\ ?(of|/)\ ?\d | end\ of\ (list|report|file|data)
    | \(?\d+\ (rows?|records?)\b[\ a-z]*\)$ | \d+\ records?\b | ©
    """,
    re.I | re.X,
)
WORDS_IN_A_LONG_NAME = 3
WORDS_IN_A_SENTENCE = 7

Cells = Sequence[str]


def filled(cells: Cells) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def why_not_data(rows: Sequence[Cells], columns: int) -> list[str | None]:
    """For each row below a header of so many columns, what it holds if that is not data."""
    kinds = [_kind(cells, columns) for cells in rows]
    if columns > 1:
        for at in _lone_footers(rows, kinds):
            kinds[at] = "taken for a footer"
    return [
        kind and f"{kind}: {', '.join(filled(cells))}"
        for cells, kind in zip(rows, kinds, strict=True)
    ]


def _kind(cells: Cells, columns: int) -> str | None:
    if not (texts := filled(cells)):
        return None
    text = ", ".join(texts)
    if all(DECORATION.fullmatch(cell) for cell in texts):
        return "which holds no data"
    if TOTAL.fullmatch(texts[0]):
        return "taken for a total"
    # `#North` and `# 3` are names, unless they stand alone on a line of a wider table.
    if re.match(r"#+ +\D", text) or (len(cells) == 1 < columns and re.match(r"#\D", text)):
        return "taken for a comment"
    if FOOTER.match(text) or (len(texts) == 1 and _is_sentence(text)):
        return "taken for a remark"
    return None


def _is_sentence(text: str) -> bool:
    words = len(text.split())
    if text.startswith("*") and words > 1:
        return True
    return words >= WORDS_IN_A_SENTENCE or (words >= WORDS_IN_A_LONG_NAME and text[-1] in ".!?")


def _lone_footers(rows: Sequence[Cells], kinds: Sequence[str | None]) -> list[int]:
    """Finds a footer in any language, among the rows of one cell that end a table.

    Such a row is a footer below the last total or remark. If every row above has more cells, it is
    also one after an empty line, or if it is longer than most names.
    """
    widths = [len(filled(cells)) for cells in rows]
    data = [at for at, kind in enumerate(kinds) if widths[at] and not kind]
    last_full = max((at for at in data if widths[at] > 1), default=len(rows))
    last_total = max(
        (at for at, kind in enumerate(kinds) if kind == "taken for a total"), default=0
    )
    is_dense = all(widths[at] > 1 for at in data if at < last_full)
    has_ended, footers = False, []
    for at in range(max(last_full, last_total), len(rows)):
        is_long = widths[at] == 1 and len(filled(rows[at])[0].split()) >= WORDS_IN_A_LONG_NAME
        has_ended |= bool(kinds[at]) or (is_dense and (not widths[at] or is_long))
        if has_ended and widths[at] and not kinds[at]:
            footers.append(at)
    return footers
