"""Reads what people said of leaves, for the networks to learn from."""

from typing import NamedTuple

from sqlalchemy import Connection

from db.rows import read_rows


class ReviewedLeaf(NamedTuple):
    sha256: str
    box: list[int]
    """`x0, y0, x1, y1`, in pixels of the upright, full-size photo."""
    outcome: str
    """One of a leaf's outcomes, or `no_leaf`."""
    diagnosis: str | None
    has_lesions: bool
    """Whether its class leaves lesions."""
    sampled: bool
    field: str
    site: str
    """The same for photos that may show the same plants, on any day, and for no other field's."""
    synthetic: bool


def reviewed_leaves(connection: Connection) -> list[ReviewedLeaf]:
    """Every answer on a photo that is not excluded, even if today's bundle misses its leaf."""
    answers = """
        SELECT
            c.sha256, ARRAY[c.x0, c.y0, c.x1, c.y1] AS box, c.outcome, c.diagnosis, c.has_lesions,
            c.sampled, p.field, p.field_id || ' ' || p.site AS site, p.synthetic
        FROM leafscout.corrections c
        JOIN leafscout.photos held USING (sha256)
        JOIN leafscout.counted_photos p ON p.photo_id = held.upload_id
        ORDER BY c.id
    """
    return read_rows(connection, ReviewedLeaf, answers)
