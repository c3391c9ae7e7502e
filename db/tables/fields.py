"""Fields, with their boundaries and cameras."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import (
    ARRAY,
    CheckConstraint,
    Date,
    Index,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column
from sqlalchemy.types import UserDefinedType

from db.tables.base import Id, Names, Table, part_of

UNASSIGNED_ID = 0
"""The field named `unassigned`, which the first migration makes."""


class Field(Table):
    __tablename__ = "fields"
    __table_args__ = (
        CheckConstraint("name <> ''", "have_a_name"),
        CheckConstraint("harvest_on >= planted_on", "harvest_follows_planting"),
        Index("fields_name_key", text("lower(name)"), unique=True),
    )

    id: Mapped[Id]
    name: Mapped[str]
    time_zone: Mapped[str]
    synthetic: Mapped[bool]
    farm: Mapped[str | None]
    variety: Mapped[str | None]
    planted_on: Mapped[date | None]
    harvest_on: Mapped[date | None]
    plantings: Mapped[list[date]] = mapped_column(ARRAY(Date), server_default="{}")
    """Every planting so far, in order."""
    survey_every_days: Mapped[int | None]
    action_threshold_pct: Mapped[float] = mapped_column(server_default="5")
    watched: Mapped[Names] = mapped_column(server_default="{}")
    """Diseases that, like late blight, raise an alert however rare they are."""
    time_zone_is_chosen: Mapped[bool] = mapped_column(server_default="false")
    """A person gave the time zone, so the field's position does not change it."""
    harvest_set_at: Mapped[datetime | None]
    replanted_at: Mapped[datetime | None]
    """When a planting was recorded after a harvest. A trigger keeps this and `harvest_set_at`."""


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


class Camera(Table):
    __tablename__ = "cameras"
    __table_args__ = (Index("cameras_name_key", text("lower(name)"), "field_id", unique=True),)

    id: Mapped[Id]
    field_id: Mapped[int] = part_of("fields.id")
    name: Mapped[str]
    bay: Mapped[str | None]
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
