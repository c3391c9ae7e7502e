"""Chooses the leaves that are worth a person's time, for the review sheet and the pages.

Where a function takes `fields`, an empty list means every field.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from itertools import chain, zip_longest
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection, text

from db.queries.evidence import IS_SICK
from db.rows import Alert, LeafRow, read_rows

LEAVES_AN_ALERT = 10
RECENT_DAYS = 14
# Leaves are drawn from a random share of a field's photos, so a large survey takes no longer.
PHOTOS_A_LEAF = 10
FEWEST_PHOTOS = 200
SURE_FROM = 0.8

Item = TypeVar("Item")

_RECENT_PHOTOS = """
    SELECT * FROM (
        SELECT
            result_id, field, site, weight, dense_rank() OVER (ORDER BY day DESC) AS recency,
            row_number() OVER (PARTITION BY day ORDER BY random()) AS place
        FROM leafscout.weighted_photos p
        WHERE field_id = :field_id AND day >= :first_day AND {} AND NOT EXISTS (
            SELECT FROM leafscout.copies WHERE sha256 = p.sha256 AND removed_at IS NOT NULL OFFSET 0
        )
    ) shuffled
    WHERE place * recency <= :photos
"""


class _RecentDays(NamedTuple):
    field_id: int
    first_day: date


class _Doubt(NamedTuple):
    leaf_id: int
    site: str
    kind: int
    """Lower ones teach more."""


def read_leaves(connection: Connection, leaf_ids: Sequence[int]) -> list[LeafRow]:
    """In the order given. Unlike `report.leaves`, it has the boxes that were called `no_leaf`."""
    these = """
        SELECT b.* FROM unnest(CAST(:ids AS bigint[])) WITH ORDINALITY AS chosen (id, place)
        CROSS JOIN LATERAL (SELECT * FROM leafscout.placed_boxes WHERE leaf_id = id OFFSET 0) b
        ORDER BY place
    """
    return read_rows(connection, LeafRow, these, ids=list(leaf_ids))


def leaves_behind(connection: Connection, alerts: Sequence[Alert]) -> list[LeafRow]:
    """The surest of each alert's leaves that nobody has reviewed, each leaf once."""
    behind = text(f"""
        SELECT leaf_id FROM report.leaves
        WHERE (field, day, method) = (:field, :day, :method) AND {IS_SICK} AND NOT reviewed AND (
            :disease IN ('any_disease', coalesce(diagnosis, 'unidentified'))
            OR :kind = 'go_and_check' AND diagnosis IS NULL AND ranked -> 0 ->> 0 = :disease
        )
        ORDER BY diagnosis IS NULL, confidence DESC, leaf_id LIMIT {LEAVES_AN_ALERT}
    """)
    found = (connection.scalars(behind, alert._asdict()) for alert in alerts if alert.disease)
    return read_leaves(connection, list(dict.fromkeys(chain.from_iterable(found))))


def sample_leaves(connection: Connection, fields: Collection[str], count: int) -> list[LeafRow]:
    """`count` leaves of each field, drawn at random from those that the networks assessed lately.

    Within a survey each site counts once, as in incidence. Most leaves come from the latest day, so
    that they suffice to correct its figures. The fields take turns, and any first part of the list
    is a random sample too. Save the answers with `sampled=True`.

    A leaf that was reviewed for another reason can be drawn. Such leaves are the likeliest to be
    wrong, so a sample without them would flatter the networks.
    """
    # The smallest exponential waiting times are a draw in proportion to the weights.
    draw = text(f"""
        SELECT l.id FROM ({_RECENT_PHOTOS.format("sampled")}) p CROSS JOIN LATERAL (
            SELECT id, correction_id FROM leafscout.leaves
            WHERE result_id = p.result_id AND leafscout.is_assessed(outcome) OFFSET 0
        ) l
        WHERE l.correction_id IS NULL
            OR NOT (SELECT sampled FROM leafscout.corrections WHERE id = l.correction_id)
        ORDER BY -ln(1 - random()) * recency ^ 2 / weight LIMIT :count
    """)
    sizes = {"count": count, "photos": max(FEWEST_PHOTOS, PHOTOS_A_LEAF * count)}
    drawn = [
        connection.scalars(draw, days._asdict() | sizes).all()
        for days in _recent_days(connection, fields)
    ]
    return read_leaves(connection, _in_turns(drawn))


def doubtful_leaves(connection: Connection, fields: Collection[str], count: int) -> list[LeafRow]:
    """The `count` recent, unreviewed leaves that would teach the networks most.

    Every site gives one leaf before any gives a second, and the kinds of doubt take turns.
    """
    doubts = f"""
        SELECT leaf_id, field || ' ' || site AS site, kind
        FROM ({_RECENT_PHOTOS.format("state = 'done'")}) p CROSS JOIN LATERAL (
            SELECT leaf_id, CASE
                WHEN 'other_cause' = ANY (candidates) THEN 1
                WHEN outcome = 'diseased' THEN 2
                WHEN cardinality(candidates) > 1 THEN 3
                WHEN outcome = 'uncertain' THEN 4
                WHEN outcome = 'diagnosed' AND confidence < {SURE_FROM} THEN 5
                WHEN outcome = 'not_tomato' THEN 6
            END AS kind
            FROM leafscout.judged_leaves WHERE result_id = p.result_id AND NOT reviewed OFFSET 0
        ) l
        WHERE kind IS NOT NULL
        ORDER BY row_number() OVER (PARTITION BY site, kind ORDER BY random()), random()
        LIMIT :photos
    """
    photos = max(FEWEST_PHOTOS, PHOTOS_A_LEAF * count)
    found = [
        read_rows(connection, _Doubt, doubts, photos=photos, **days._asdict())
        for days in _recent_days(connection, fields)
    ]
    return read_leaves(connection, _varied(_in_turns(found), count))


def _varied(doubts: Sequence[_Doubt], count: int) -> list[int]:
    kinds = sorted({each.kind for each in doubts})
    by_kind = [[each for each in doubts if each.kind == kind] for kind in kinds]
    taken: Counter[str] = Counter()
    turns = {}
    for doubt in _in_turns(by_kind):
        turns[doubt.leaf_id] = taken[doubt.site]
        taken[doubt.site] += 1
    return sorted(turns, key=turns.__getitem__)[:count]


def _in_turns(lists: Sequence[Sequence[Item]]) -> list[Item]:
    return [each for each in chain.from_iterable(zip_longest(*lists)) if each is not None]


def _recent_days(connection: Connection, fields: Collection[str]) -> list[_RecentDays]:
    recent = f"""
        SELECT id AS field_id, last_day - {RECENT_DAYS - 1} AS first_day FROM leafscout.field_days
        WHERE last_day IS NOT NULL {"AND field IN :fields" if fields else ""} ORDER BY field
    """
    return read_rows(connection, _RecentDays, recent, fields=tuple(fields))
