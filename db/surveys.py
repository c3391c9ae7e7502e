"""Reads a field's surveys, and the photos behind them, from the `report` views."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import Connection, Row, text

Record = Row[*tuple[Any, ...]]

PHOTOS = "leafscout.counted_photos"
IN_SURVEYS = "field = :field AND day = ANY(:days)"


@dataclass(frozen=True, kw_only=True)
class Survey:
    counts: Record
    """Its row of `report.surveys`."""
    any_disease: Record
    found: list[Record]
    """The rows of `report.survey_diseases` for each disease that was seen, commonest first."""
    advice: list[Record]
    """Each piece of `advice` that its photos got, with the number of `photos`, commonest first."""


@dataclass(frozen=True, kw_only=True)
class Example:
    photo: Record
    leaves: list[Record]
    lesions: list[Record]


def latest_days(connection: Connection, field: str, count: int) -> list[date]:
    days = f"SELECT DISTINCT day FROM {PHOTOS} WHERE field = :field ORDER BY day DESC LIMIT :n"
    return list(connection.scalars(text(days), {"field": field, "n": count}))


def read_surveys(connection: Connection, field: str, days: Collection[date]) -> list[Survey]:
    """The latest first."""
    which = {"field": field, "days": list(days)}
    diseases = f"SELECT * FROM report.survey_diseases WHERE {IN_SURVEYS}"
    by_survey: dict[tuple[date, str], dict[str, Record]] = defaultdict(dict)
    for row in connection.execute(text(f"{diseases} ORDER BY incidence DESC, disease"), which):
        by_survey[row.day, row.method][row.disease] = row
    flaws = text(f"""
        SELECT day, method, advice, count(*) AS photos FROM {PHOTOS}
        WHERE {IN_SURVEYS} AND advice IS NOT NULL GROUP BY 1, 2, 3 ORDER BY photos DESC, advice
    """)
    advice = defaultdict(list)
    for row in connection.execute(flaws, which):
        advice[row.day, row.method].append(row)
    surveys = f"SELECT * FROM report.surveys WHERE {IN_SURVEYS} ORDER BY day DESC, method"
    return [
        Survey(
            counts=row,
            advice=advice[row.day, row.method],
            any_disease=by_survey[row.day, row.method].pop("any_disease"),
            found=[
                each for each in by_survey[row.day, row.method].values() if each.leaves_affected
            ],
        )
        for row in connection.execute(text(surveys), which)
    ]


def failed_photos(connection: Connection, field: str, days: Collection[date]) -> list[Record]:
    failed = f"SELECT photo, day, reason FROM {PHOTOS} WHERE {IN_SURVEYS} AND state = 'failed'"
    which = {"field": field, "days": list(days)}
    return list(connection.execute(text(f"{failed} ORDER BY day DESC, photo"), which))


def worst_photos(
    connection: Connection, field: str, days: Collection[date], count: int
) -> list[Example]:
    """The latest day's first. Within a day, each disease's worst photo comes before any second."""
    worst = text(f"""
        WITH sick AS (
            SELECT photo_id, day, count(*) AS affected,
                mode() WITHIN GROUP (ORDER BY diagnosis) AS disease
            FROM report.leaves
            WHERE {IN_SURVEYS} AND (outcome = 'diseased' OR diagnosis <> 'healthy')
            GROUP BY photo_id, day
        ), turns AS (
            SELECT photo_id, affected,
                row_number() OVER (PARTITION BY day, disease ORDER BY affected DESC, photo_id)
                    AS turn
            FROM sick
        )
        SELECT p.* FROM {PHOTOS} p LEFT JOIN turns USING (photo_id)
        WHERE {IN_SURVEYS} AND state = 'done'
        ORDER BY day DESC, turn, affected DESC, photo_id LIMIT :count
    """)
    photos = connection.execute(worst, {"field": field, "days": list(days), "count": count}).all()
    examples = {photo.photo_id: Example(photo=photo, leaves=[], lesions=[]) for photo in photos}
    these = {"photos": list(examples)}
    leaves = "SELECT * FROM report.leaves WHERE photo_id = ANY(:photos) ORDER BY y0, x0"
    for leaf in connection.execute(text(leaves), these):
        examples[leaf.photo_id].leaves.append(leaf)
    lesions = "SELECT photo_id, outline FROM report.lesions WHERE photo_id = ANY(:photos)"
    for lesion in connection.execute(text(lesions), these):
        examples[lesion.photo_id].lesions.append(lesion)
    return list(examples.values())
