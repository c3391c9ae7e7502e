"""Reads the ground, photos and leaves behind a field's figures."""

from ast import literal_eval
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection, text

from db.rows import DonePhoto, LeafRow, LesionRow, Site, Typed, read_rows

PHOTOS = "leafscout.counted_photos"
BOXES = "leafscout.placed_boxes"
IN_SURVEYS = "field = :field AND day = ANY(:days)"
ON_DAY = "field = :field AND day = :day"
IS_SICK = "(outcome = 'diseased' OR diagnosis <> 'healthy')"

Edge = Sequence[Sequence[float]]
"""Points of longitude and latitude."""


@dataclass(frozen=True, kw_only=True)
class Example:
    photo: DonePhoto
    leaves: list[LeafRow]
    lesions: list[LesionRow]

    def only(self, leaf: LeafRow) -> "Specimen":
        lesions = [each for each in self.lesions if each.leaf_id == leaf.leaf_id]
        return Specimen(photo=self.photo, leaf=leaf, lesions=lesions)


@dataclass(frozen=True, kw_only=True)
class Specimen:
    """One leaf, with its photo and its lesions."""

    photo: DonePhoto
    leaf: LeafRow
    lesions: list[LesionRow]


@dataclass(frozen=True, kw_only=True)
class Ground:
    """What a field's map shows for one day."""

    boundary: list[list[Edge]]
    sites: list[Site]
    hotspots: set[str]
    idle_cameras: list[Site]
    site_width_m: float


class Trouble(NamedTuple):
    """A cause of failed or poor photos, with how many had it and a few of their names."""

    failed: bool
    cause: str
    photos: int
    names: list[str]
    days: list[date]


def read_boundary(connection: Connection, field: str) -> list[list[Edge]]:
    """Each part's outer edge, followed by those of its holes."""
    parts = """
        SELECT array_agg(edge::text ORDER BY hole) FROM leafscout.rings
        WHERE field_id = (SELECT id FROM leafscout.fields WHERE name = :field) GROUP BY part
    """
    found = connection.scalars(text(parts), {"field": field})
    return [list(map(literal_eval, edges)) for edges in found]


def read_ground(connection: Connection, field: str, day: date) -> Ground:
    chosen = {"field": field, "day": day}
    located = f"SELECT * FROM report.sites WHERE {ON_DAY} AND site NOT LIKE 'photo %'"
    sites = read_rows(connection, Site, located, **chosen)
    seen = {site.camera for site in sites}
    cameras = """
        SELECT
            NULL AS site, c.name AS camera, bay, latitude, longitude, NULL AS incidence,
            NULL AS leaves_assessed_a_photo
        FROM leafscout.cameras c JOIN leafscout.fields f ON f.id = c.field_id WHERE f.name = :field
    """
    hot = f"SELECT site FROM leafscout.site_findings WHERE {ON_DAY} AND stands_out"
    width = "SELECT site_width_m FROM leafscout.sized_fields WHERE field = :field"
    return Ground(
        site_width_m=connection.scalars(text(width), chosen).one(),
        boundary=read_boundary(connection, field),
        sites=sites,
        hotspots=set(connection.scalars(text(hot), chosen)),
        idle_cameras=[
            each
            for each in read_rows(connection, Site, cameras, **chosen)
            if each.camera not in seen
        ],
    )


def photo_troubles(connection: Connection, field: str, days: Collection[date]) -> list[Trouble]:
    troubles = f"""
        SELECT
            state = 'failed' AS failed, coalesce(advice, reason) AS cause, count(*) AS photos,
            (array_agg(photo ORDER BY day DESC, photo))[1:20] AS names,
            array_agg(DISTINCT day ORDER BY day DESC) AS days
        FROM {PHOTOS} WHERE {IN_SURVEYS} AND (state = 'failed' OR advice IS NOT NULL)
        GROUP BY 1, 2 ORDER BY failed DESC, photos DESC, cause
    """
    return read_rows(connection, Trouble, troubles, field=field, days=list(days))


def worst_photos(
    connection: Connection, field: str, days: Collection[date], count: int
) -> list[int]:
    """The latest day's first. Within a day, each disease's worst photo comes before any second."""
    worst = f"""
        SELECT photo_id FROM {PHOTOS} p CROSS JOIN LATERAL (
            SELECT
                count(*) AS affected, sum(severity_pct) AS severity,
                mode() WITHIN GROUP (ORDER BY diagnosis) AS disease
            FROM leafscout.judged_leaves WHERE result_id = p.result_id AND disease IS NOT NULL
        ) sick
        WHERE {IN_SURVEYS} AND state = 'done'
        ORDER BY
            day DESC, affected = 0,
            rank() OVER (PARTITION BY day, disease ORDER BY affected DESC, severity DESC, photo_id),
            affected DESC, photo_id
        LIMIT :count
    """
    return list(
        connection.scalars(text(worst), {"field": field, "days": list(days), "count": count})
    )


def read_examples(
    connection: Connection, photo_ids: Sequence[int], sick_only: bool = False
) -> list[Example]:
    """In the order of `photo_ids`, without those that have no result or were excluded."""

    def read(kind: type[Typed], view: str, chosen: str, order: str) -> list[Typed]:
        these = f"SELECT * FROM {view} WHERE photo_id = ANY(:ids) AND {chosen} ORDER BY {order}"
        return read_rows(connection, kind, these, ids=list(photo_ids)) if photo_ids else []

    as_given = "array_position(CAST(:ids AS bigint[]), photo_id)"
    examples = {
        photo.photo_id: Example(photo=photo, leaves=[], lesions=[])
        for photo in read(DonePhoto, PHOTOS, "state = 'done'", as_given)
    }
    photo_ids = list(examples)
    for leaf in read(LeafRow, "report.leaves", IS_SICK if sick_only else "true", "y0, x0"):
        examples[leaf.photo_id].leaves.append(leaf)
    for lesion in read(LesionRow, "report.lesions", "true", "number"):
        examples[lesion.photo_id].lesions.append(lesion)
    return list(examples.values())


def read_specimens(connection: Connection, leaf_ids: Sequence[int]) -> list[Specimen]:
    """In the order of `leaf_ids`, without those that are gone. A box called `no_leaf` is there."""

    def read(kind: type[Typed], view: str, column: str, ids: Iterable[int]) -> list[Typed]:
        these = f"SELECT * FROM {view} WHERE {column} = ANY(:ids)"
        return read_rows(connection, kind, these, ids=list(ids)) if leaf_ids else []

    leaves = {each.leaf_id: each for each in read(LeafRow, BOXES, "leaf_id", leaf_ids)}
    photo_ids = {leaf.photo_id for leaf in leaves.values()}
    photos = {each.photo_id: each for each in read(DonePhoto, PHOTOS, "photo_id", photo_ids)}
    specimens = {
        leaf_id: Specimen(photo=photos[leaves[leaf_id].photo_id], leaf=leaves[leaf_id], lesions=[])
        for leaf_id in leaf_ids
        if leaf_id in leaves
    }
    for lesion in read(LesionRow, "report.lesions", "leaf_id", specimens):
        specimens[lesion.leaf_id].lesions.append(lesion)
    return list(specimens.values())
