"""Photos, and what is known of them before any diagnosis."""

from datetime import datetime

from sqlalchemy import (
    CheckConstraint,
    DateTime,
    Index,
)
from sqlalchemy.dialects.postgresql import BIT
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Table, part_of


class Photo(Table):
    """Distinct bytes, whether or not they could be decoded."""

    __tablename__ = "photos"
    __table_args__ = (
        CheckConstraint("sha256 ~ '^[0-9a-f]{64}$'", "sha256_is_hex"),
        CheckConstraint(
            "(latitude IS NULL) = (longitude IS NULL)"
            " AND abs(latitude) <= 90 AND abs(longitude) <= 180",
            "position_is_on_earth",
        ),
    )

    sha256: Mapped[str] = mapped_column(primary_key=True)
    upload_id: Mapped[int] = part_of("uploads.id", unique=True)
    """The upload under which the photo counts; any other with these bytes is a copy."""
    width: Mapped[int | None]
    height: Mapped[int | None]
    camera_clock: Mapped[datetime | None] = mapped_column(DateTime)
    utc_offset_min: Mapped[int | None]
    """Without it, the camera's clock is taken to run in the field's time zone."""
    latitude: Mapped[float | None]
    longitude: Mapped[float | None]
    from_drone: Mapped[bool]
    camera_model: Mapped[str | None]
    flight_height_m: Mapped[float | None]
    gimbal_pitch_deg: Mapped[float | None]
    subsecond: Mapped[str | None]
    """The digits that follow the seconds of `camera_clock`."""
    position_is_of_video: Mapped[bool] = mapped_column(server_default="false")
    """It is a frame whose position is from another moment, which gives its field but no site."""


class Fingerprint(Table):
    """`db/jobs/frames.py` finds the photos of one view by it."""

    __tablename__ = "fingerprints"
    __table_args__ = (
        Index("fingerprints_opening_sites", "upload_id", postgresql_where="opens_site"),
    )

    upload_id: Mapped[int] = part_of("uploads.id", primary_key=True)
    opens_site: Mapped[bool]
    coarse: Mapped[str] = mapped_column(BIT(256))
    fine: Mapped[str] = mapped_column(BIT(4096))
    shot: Mapped[str | None] = mapped_column(index=True)
    """Names the press of the shutter, which several files may have come from."""
