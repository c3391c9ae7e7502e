"""Writes a batch's leaves, each with its lesions, in their packed form."""

from collections.abc import Iterable, Mapping, Sequence

from pydantic_core import to_json
from sqlalchemy import Connection, func, select, text

from db.jobs.packing import Outlined, pack_chances, pack_lesion, pack_outlines

LeafWithLesions = tuple[Outlined, Sequence[Outlined]]

# The rows travel as one JSON value, which spares Python from binding each column.
_INSERT = text("""
    INSERT INTO leafscout.leaves
    SELECT * FROM json_populate_recordset(NULL::leafscout.leaves, :rows)
""")
_WANTED_LISTS = """
    SELECT place, ARRAY(SELECT json_array_elements_text(listed)) AS names
    FROM json_array_elements(:lists) WITH ORDINALITY AS wanted (listed, place)
"""
_LIST_IDS = text(f"""
    SELECT id FROM ({_WANTED_LISTS}) wanted JOIN leafscout.class_lists USING (names) ORDER BY place
""")
# One order for everyone keeps two batches from deadlocking.
_ADD_LISTS = text(f"""
    INSERT INTO leafscout.class_lists (names)
    SELECT names FROM ({_WANTED_LISTS}) wanted LEFT JOIN leafscout.class_lists known USING (names)
    WHERE known.id IS NULL ORDER BY names ON CONFLICT DO NOTHING
""")


def store_leaves(connection: Connection, results: Mapping[int, Sequence[LeafWithLesions]]) -> None:
    """Takes the leaves by their result's id."""
    found = [(result_id, *each) for result_id, leaves in results.items() for each in leaves]
    if not found:
        return
    next_id = func.nextval("leafscout.leaves_id_seq")
    ids = connection.scalars(select(next_id).select_from(func.generate_series(1, len(found))))
    named = [(_ranked_names(leaf), tuple(leaf["candidates"] or ())) for _, leaf, _ in found]
    list_ids = _list_ids(connection, {names for pair in named for names in pair})
    outlines = iter(pack_outlines([each for _, leaf, spots in found for each in (leaf, *spots)]))
    rows = [
        {
            **leaf,
            "id": leaf_id,
            "result_id": result_id,
            "outline": _bytea(next(outlines)),
            "lesions": [_bytea(pack_lesion(spot, next(outlines))) for spot in spots] or None,
            "ranked_id": list_ids[ranked],
            "chances": _bytea(pack_chances(chance for _, chance in leaf["ranked"])),
            "candidates_id": list_ids[causes] if causes else None,
        }
        for leaf_id, (result_id, leaf, spots), (ranked, causes) in zip(
            ids, found, named, strict=True
        )
    ]
    connection.execute(_INSERT, {"rows": to_json(rows).decode()})


def _ranked_names(leaf: Outlined) -> tuple[str, ...]:
    return tuple(name for name, _ in leaf["ranked"])


def _list_ids(
    connection: Connection, lists: Iterable[tuple[str, ...]]
) -> dict[tuple[str, ...], int]:
    lists = list(lists)
    wanted = {"lists": to_json(lists).decode()}
    if len(ids := connection.scalars(_LIST_IDS, wanted).all()) < len(lists):
        connection.execute(_ADD_LISTS, wanted)
        ids = connection.scalars(_LIST_IDS, wanted).all()
    return dict(zip(lists, ids, strict=True))


def _bytea(packed: bytes) -> str:
    return f"\\x{packed.hex()}"
