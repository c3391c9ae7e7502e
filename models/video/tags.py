"""What a video's container says of when, where and by what it was recorded."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from models.photo.metadata import DRONE_MAKERS, Metadata, believable, camera_model
from models.photo.position import Position, is_a_fix

APPLE, ANDROID = "com.apple.quicktime", "com.android"
# ISO 6709 has degrees, which minutes and seconds may follow: +45.5+009.25/ or +4530+00915/.
ISO_6709 = re.compile(r"([-+])(\d{1,7})(\.\d{1,15})?([-+])(\d{1,7})(\.\d{1,15})?")
LONGEST_LIVE_PHOTO_S = 10


def read_tags(tags: Mapping[str, str]) -> Metadata:
    location = tags.get(f"{APPLE}.location.ISO6709") or tags.get("location", "")
    latitude, longitude = _position(location) or (None, None)
    make, model = (
        tags.get(f"{APPLE}.{apple}") or tags.get(f"{ANDROID}.{android}") or tags.get(apple)
        for apple, android in (("make", "manufacturer"), ("model", "model"))
    )
    # DJI names itself as the encoder, or in the name of the track.
    makers = (make, tags.get("encoder"), tags.get("handler_name"))
    return Metadata(
        # Only Apple's time has the local offset, and stays when a video is exported.
        taken_at=_moment(tags.get(f"{APPLE}.creationdate")) or _moment(tags.get("creation_time")),
        latitude=latitude,
        longitude=longitude,
        from_drone=any(DRONE_MAKERS.search(_letters(each)) for each in makers if each),
        camera_model=camera_model(make, model),
    )


def is_live_photo(tags: Mapping[str, str], duration_s: float) -> bool:
    """The identifier pairs such a clip with its still, which shows the same leaves better."""
    return f"{APPLE}.content.identifier" in tags and duration_s <= LONGEST_LIVE_PHOTO_S


def _letters(tag: str) -> bytes:
    return re.sub("[^A-Za-z-]", "", tag).encode()


def _moment(text: str | None) -> datetime | None:
    """FFmpeg puts a semicolon between the values of a tag that a file has twice."""
    with suppress(ValueError):
        return believable(datetime.fromisoformat((text or "").partition(";")[0]))
    return None


def _position(text: str) -> Position | None:
    if not (found := ISO_6709.match(text)):
        return None
    parts = found.groups("")
    position = _degrees(2, *parts[:3]), _degrees(3, *parts[3:])
    return position if is_a_fix(*position) else None


def _degrees(digits: int, sign: str, whole: str, fraction: str) -> float:
    parts = [whole[:digits], *re.findall("..", whole[digits:])]
    parts[-1] += fraction
    return sum(float(sign + part) / 60**place for place, part in enumerate(parts))
