"""Streams the views' rows for a choice of fields and days."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, CursorResult, Row, text

from db.queries.evidence import Example, read_examples
from db.queries.selection import Selection
from db.rows import LeafRow, read_rows

EXAMPLES_AT_ONCE = 50
_NO_LEAF = "SELECT * FROM leafscout.placed_boxes WHERE photo_id = ANY(:ids) AND outcome = 'no_leaf'"

ViewRow = Row[*tuple[Any, ...]]
"""A row of whichever view the user exports."""


def view_columns(connection: Connection) -> dict[str, dict[str, str]]:
    """Each view's columns, with their types."""
    columns = """
        SELECT table_name::text, json_object_agg(column_name, data_type ORDER BY ordinal_position)
        FROM information_schema.columns WHERE table_schema = 'report' GROUP BY 1 ORDER BY 1
    """
    return dict(connection.execute(text(columns)).all())


def stream_view(
    connection: Connection,
    view: str,
    selection: Selection,
    for_sheet: bool = False,
    outlines: bool = False,
) -> CursorResult[Any]:
    """A sheet gets each time in its field's zone, which Excel can read.

    Outlines take long to unpack, so they come only on request.
    """
    types = view_columns(connection)[view]
    zone = "(SELECT time_zone FROM leafscout.fields WHERE name = field)"
    columns = [
        f"date_trunc('second', {name} AT TIME ZONE {zone}) AS {name}"
        if for_sheet and kind.startswith("timestamp")
        else name
        for name, kind in types.items()
        if outlines or name != "outline"
    ]
    # A field that was never surveyed has no day.
    chosen = _chosen(selection, "field" in types, "day" in types and view != "field_status")
    query = f"SELECT {', '.join(columns)} FROM report.{view} WHERE {chosen}"
    return _stream(connection, query, selection)


def stream_examples(
    connection: Connection, selection: Selection, reviewed_only: bool = False
) -> Iterator[Example]:
    """With `reviewed_only`, the photos that have an answer, and their `no_leaf` boxes too."""
    reviewed = "sha256 IN (SELECT sha256 FROM leafscout.corrections)" if reviewed_only else "true"
    photos = f"""
        SELECT photo_id FROM leafscout.counted_photos
        WHERE {_chosen(selection)} AND state = 'done' AND {reviewed} ORDER BY photo_id
    """
    for some in _stream(connection, photos, selection).scalars().partitions(EXAMPLES_AT_ONCE):
        examples = {each.photo.photo_id: each for each in read_examples(connection, some)}
        if reviewed_only:
            for box in read_rows(connection, LeafRow, _NO_LEAF, ids=list(some)):
                examples[box.photo_id].leaves.append(box)
        yield from examples.values()


def _chosen(selection: Selection, by_field: bool = True, by_day: bool = True) -> str:
    fields = "field = ANY(:fields)" if by_field and selection.fields else "true"
    return f"{fields} AND day BETWEEN :first_day AND :last_day" if by_day else fields


def _stream(connection: Connection, query: str, selection: Selection) -> CursorResult[Any]:
    return connection.execute(text(query).execution_options(yield_per=2000), vars(selection))
