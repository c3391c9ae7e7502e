"""Where a photo was taken: by its EXIF tags, its XMP, or its GeoTIFF tags, in that order."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from PIL.ExifTags import GPS, IFD
from PIL.Image import Exif

from models.photo.geotiff import geotiff_centre

Position = tuple[float, float]
"""Latitude and longitude, in degrees."""


def read_position(exif: Exif, xmp: bytes) -> Position | None:
    sources: Sequence[Callable[[], Position]] = (
        lambda: _from_exif(exif.get_ifd(IFD.GPSInfo)),
        # Some DJI cameras misspell the longitude.
        lambda: (_from_xmp(xmp, b"Latitude"), _from_xmp(xmp, b"Longt?itude")),
        lambda: geotiff_centre(exif),
    )
    for read in sources:
        # A source whose tags are missing or malformed leaves it to the next.
        with suppress(LookupError, ValueError, TypeError, ArithmeticError):
            latitude, longitude = read()
            if is_a_fix(latitude, longitude):
                return latitude, longitude
    return None


def is_a_fix(latitude: float, longitude: float) -> bool:
    """Receivers with no fix write 0, 0."""
    return abs(latitude) <= 90 and abs(longitude) <= 180 and bool(latitude or longitude)


def _from_exif(gps: dict[int, Any]) -> Position:
    return (
        _degrees(gps[GPS.GPSLatitude], gps.get(GPS.GPSLatitudeRef)),
        _degrees(gps[GPS.GPSLongitude], gps.get(GPS.GPSLongitudeRef)),
    )


def _from_xmp(xmp: bytes, axis: bytes) -> float:
    parts, hemisphere = re.findall(
        rb""":GPS%b(?:=["']|>)([-+\d.,]+)([NSEW]?)""" % axis, xmp, re.IGNORECASE
    )[0]
    return _degrees(tuple(parts.split(b",")), hemisphere)


def _degrees(parts: Any, hemisphere: object) -> float:
    """`parts` are the degrees, and may go on with minutes and seconds."""
    degrees, *finer = map(float, parts if isinstance(parts, tuple) else [parts])
    # A camera that writes decimal minutes or degrees may leave the rest as 0/0, which reads as NaN.
    while finer and math.isnan(finer[-1]):
        finer.pop()
    size: float = sum(abs(part) / 60**place for place, part in enumerate([degrees, *finer]))
    letter = hemisphere.decode("latin-1") if isinstance(hemisphere, bytes) else str(hemisphere)
    return -size if letter.strip().upper().startswith(("S", "W")) else math.copysign(size, degrees)
