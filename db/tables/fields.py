"""Fields, with their plantings, boundaries and cameras."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import CheckConstraint, Index, UniqueConstraint, text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column
from sqlalchemy.types import UserDefinedType

from db.tables.base import Id, Names, Table, part_of

UNASSIGNED_ID = 0
"""The field named `unassigned`, which the first migration makes."""


class Field(Table):
    __tablename__ = "fields"
    __table_args__ = (
        CheckConstraint("name <> ''", "have_a_name"),
        Index("fields_name_key", text("lower(name)"), unique=True),
    )

    id: Mapped[Id]
    name: Mapped[str]
    time_zone: Mapped[str]
    synthetic: Mapped[bool]
    farm: Mapped[str | None]
    survey_every_days: Mapped[int | None]
    action_threshold_pct: Mapped[float] = mapped_column(server_default="5")
    watched: Mapped[Names] = mapped_column(server_default="{}")
    """Diseases that, like late blight, raise an alert however rare they are."""
    time_zone_is_chosen: Mapped[bool] = mapped_column(server_default="false")
    """A person gave the time zone, so the field's position does not change it."""
    harvest_set_at: Mapped[datetime | None]
    replanted_at: Mapped[datetime | None]
    """When a planting was recorded after a harvest."""


class Planting(Table):
    """One season's crop in a field. A field's first may have no day of planting."""

    __tablename__ = "plantings"
    __table_args__ = (
        CheckConstraint("harvest_on >= planted_on", "harvest_follows_planting"),
        UniqueConstraint("field_id", "planted_on"),
        Index(
            "plantings_undated_key", "field_id", unique=True, postgresql_where="planted_on IS NULL"
        ),
    )

    id: Mapped[Id]
    field_id: Mapped[int] = part_of("fields.id")
    planted_on: Mapped[date | None]
    harvest_on: Mapped[date | None]
    variety: Mapped[str | None]
    attributes: Mapped[dict[str, str]] = mapped_column(JSONB, server_default="{}")
    """Whatever else an import said of it. `trial`, `treatment` and `replicate` lay out a trial."""


class Polygon(UserDefinedType[str]):
    """Postgres's own type, which needs no extension. Points are longitude, latitude."""

    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "POLYGON"


class Ring(Table):
    """An edge of a field's boundary: that of a part, or of a hole in it."""

    __tablename__ = "rings"
    __table_args__ = (Index("rings_edge_idx", "edge", postgresql_using="gist"),)

    field_id: Mapped[int] = part_of("fields.id", primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    hole: Mapped[int] = mapped_column(primary_key=True)
    """0 for the part's outer edge."""
    edge: Mapped[str] = mapped_column(Polygon)


class SiteGrid(Table):
    """The rectangle around a small plot. `db/sql/2_grids.sql` makes it, and cuts it into sites."""

    __tablename__ = "site_grids"

    field_id: Mapped[int] = part_of("fields.id", primary_key=True)
    longitude: Mapped[float]
    latitude: Mapped[float]
    """Of the corner from which the rectangle runs along its heading, and across to the left."""
    heading_rad: Mapped[float]
    """Anticlockwise from east."""
    along_m: Mapped[float]
    across_m: Mapped[float]
    site_width_m: Mapped[float]


class Camera(Table):
    __tablename__ = "cameras"
    __table_args__ = (Index("cameras_name_key", text("lower(name)"), "field_id", unique=True),)

    id: Mapped[Id]
    field_id: Mapped[int] = part_of("fields.id")
    name: Mapped[str]
    bay: Mapped[str | None]
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
