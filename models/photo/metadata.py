"""When, where and from what a photo was taken."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from models.photo.position import read_position

# A camera whose battery ran flat restarts its clock on one of these days.
RESET_DAYS = {(1970, 1, 1), (1980, 1, 1), (2000, 1, 1)}
DRONE_MAKERS = re.compile(rb"drone-dji|sensefly|drone-parrot|drone-skydio|autel|^dji", re.I)


@dataclass(frozen=True, kw_only=True)
class Metadata:
    taken_at: datetime | None = None
    """Naive when the camera did not record its offset from UTC."""
    subsecond: str | None = None
    """The digits that follow the seconds of `taken_at`, which tell one shot from the next."""
    latitude: float | None = None
    longitude: float | None = None
    from_drone: bool = False
    camera_model: str | None = None
    flight_height_m: float | None = None
    gimbal_pitch_deg: float | None = None


def read_metadata(image: Image.Image) -> Metadata:
    exif = image.getexif()
    xmp = image.info.get("xmp") or b""
    latitude, longitude = read_position(exif, xmp) or (None, None)
    return Metadata(
        taken_at=_taken_at(exif.get_ifd(IFD.Exif)),
        subsecond=_subsecond(exif.get_ifd(IFD.Exif)),
        latitude=latitude,
        longitude=longitude,
        from_drone=bool(DRONE_MAKERS.search(str(exif.get(Base.Make)).encode() + xmp)),
        camera_model=camera_model(exif.get(Base.Make), exif.get(Base.Model)),
        flight_height_m=_xmp_number(xmp, rb"RelativeAltitude|AboveGroundAltitude|sensefly:Height"),
        gimbal_pitch_deg=_xmp_number(xmp, rb"GimbalPitchDegree|CameraPitchDegree"),
    )


def camera_model(*tags: object) -> str | None:
    """Many cameras repeat their make in their model's name."""
    words = re.findall(r"[!-~]+", " ".join(tag[:100] for tag in tags if isinstance(tag, str)))
    return " ".join(dict.fromkeys(words)) or None


def _xmp_number(xmp: bytes, names: bytes) -> float | None:
    found = re.search(rb"""(?:%b)(?:=["']|>)([-+]?\d{1,6}(?:\.\d+)?)["'<]""" % names, xmp)
    return float(found[1]) if found else None


def _taken_at(tags: dict[int, Any]) -> datetime | None:
    clock, offset = (
        str(tags.get(tag, "")).strip("\0 ")
        for tag in (Base.DateTimeOriginal, Base.OffsetTimeOriginal)
    )
    clock = re.sub(r"^(\d{4})\D(\d\d)\D", r"\1-\2-", clock)
    for text in (clock + offset, clock):
        with suppress(ValueError):
            return believable(datetime.fromisoformat(text))
    return None


def believable(moment: datetime) -> datetime | None:
    reset = (moment.year, moment.month, moment.day) in RESET_DAYS
    return moment if 1990 < moment.year < 2100 and not reset else None


def _subsecond(tags: dict[int, Any]) -> str | None:
    """Cameras that count only whole seconds write zeros."""
    digits = re.match(r"[0-9]{0,9}", str(tags.get(Base.SubsecTimeOriginal, "")))
    return (digits and digits[0].rstrip("0")) or None
