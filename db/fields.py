"""Fields, with their boundaries and cameras."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple, TypedDict, cast

from sqlalchemy import Connection, delete, func, select, text, update
from sqlalchemy.dialects.postgresql import insert

from db.jobs.placement import hold_off_commits
from db.plantings import CropDetails, record_planting
from db.queries.evidence import Edge
from db.rows import read_rows
from db.tables import Camera, Field, Ring


@dataclass(frozen=True)
class StoredField:
    id: int
    name: str
    synthetic: bool


class DescribedField(NamedTuple):
    name: str
    farm: str | None
    variety: str | None
    planted_on: date | None
    harvest_on: date | None
    survey_every_days: int | None
    time_zone: str
    action_threshold_pct: float
    watched: str
    boundary: bool
    cameras: int
    photos: int


class FieldDetails(CropDetails, total=False):
    """What a person can say of a field. A detail that is absent stays as it is."""

    farm: str
    survey_every_days: int
    time_zone: str
    action_threshold_pct: float
    watched: list[str]


class CameraDetails(TypedDict, total=False):
    bay: str
    latitude: float
    longitude: float


def find_field(connection: Connection, name: str) -> StoredField | None:
    """The field of this name in any letter case."""
    known = select(Field.id, Field.name, Field.synthetic)
    row = connection.execute(known.where(func.lower(Field.name) == func.lower(name))).first()
    return StoredField(*row) if row else None


def add_field(
    connection: Connection, name: str, time_zone: str, synthetic: bool = False
) -> StoredField:
    """Returns the existing field, unchanged, if there is one."""
    new = insert(Field).values(name=name, time_zone=time_zone, synthetic=synthetic)
    connection.execute(new.on_conflict_do_nothing())
    field = find_field(connection, name)
    assert field
    return field


def field_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(Field.name).order_by(Field.name)))


def describe_fields(connection: Connection) -> list[DescribedField]:
    described = """
        SELECT
            name, farm, variety, planted_on, harvest_on, survey_every_days, time_zone,
            action_threshold_pct, array_to_string(watched, ' ') AS watched,
            EXISTS (SELECT FROM leafscout.rings WHERE field_id = f.id) AS boundary,
            (SELECT count(*) FROM leafscout.cameras WHERE field_id = f.id) AS cameras,
            (
                SELECT coalesce(sum(photos_done + photos_failed + photos_waiting), 0)
                FROM leafscout.current_surveys WHERE field = f.name
            ) AS photos
        FROM leafscout.planted_fields f ORDER BY id = 0, lower(name)
    """
    return read_rows(connection, DescribedField, described)


def time_zones(connection: Connection) -> dict[str, str]:
    """Postgres's zones, by their names in lower case. Any other would break every view."""
    names = connection.scalars(text("SELECT name FROM pg_timezone_names"))
    return {name.lower(): name for name in names}


def set_details(connection: Connection, field_id: int, details: FieldDetails) -> None:
    values: dict[str, Any] = dict(details)
    if "time_zone" in values:
        hold_off_commits(connection)
        values["time_zone_is_chosen"] = True
    if crop := {name: values.pop(name) for name in CropDetails.__optional_keys__ & values.keys()}:
        record_planting(connection, field_id, cast(CropDetails, crop))
    if values:
        connection.execute(update(Field).where(Field.id == field_id).values(values))


def set_default_time_zone(connection: Connection, field_id: int, time_zone: str) -> None:
    """Change the zone only if no person chose it. A trigger then dates the photos again."""
    hold_off_commits(connection)
    not_chosen = update(Field).where(Field.id == field_id, ~Field.time_zone_is_chosen)
    connection.execute(not_chosen.values(time_zone=time_zone))


def set_boundary(connection: Connection, field_id: int, parts: Sequence[Sequence[Edge]]) -> None:
    """Each part is its outer edge followed by those of its holes."""
    connection.execute(delete(Ring).where(Ring.field_id == field_id))
    rings = [
        {"part": part, "hole": hole, "edge": ",".join(f"({x},{y})" for x, y in edge)}
        for part, edges in enumerate(parts)
        for hole, edge in enumerate(edges)
    ]
    connection.execute(insert(Ring).values(field_id=field_id), rings)
    connection.execute(select(func.leafscout.fit_sites(field_id)))


def set_camera(connection: Connection, field_id: int, name: str, details: CameraDetails) -> None:
    camera = insert(Camera).values(field_id=field_id, name=name, **details)
    same: list[Any] = [func.lower(Camera.name), Camera.field_id]
    connection.execute(
        camera.on_conflict_do_update(index_elements=same, set_={"name": name, **details})
    )


def fields_with_camera(connection: Connection, name: str) -> Sequence[int]:
    named = select(Camera.field_id).where(func.lower(Camera.name) == func.lower(name))
    return connection.scalars(named).all()


def synthetic_fields(connection: Connection) -> list[StoredField]:
    of_the_demo = select(Field.id, Field.name, Field.synthetic).where(Field.synthetic)
    return [StoredField(*row) for row in connection.execute(of_the_demo)]
