"""Reads where and when a drone was, from an `.SRT` file or from a video's subtitle track."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from models.photo.metadata import Metadata, believable
from models.photo.position import Position, is_a_fix
from models.video.limits import MAX_SECONDS

# Newer drones log every frame, though their receivers give only a few fixes a second.
FIX_EVERY_S = 0.19
FRESH_FOR_S = 2
LONGEST_CUE = 2000

NUMBER = r"([-+]?\d{1,5}(?:\.\d{1,15})?)"
TIME_CODE = r"(\d{1,2}):(\d\d):(\d\d[,.]\d{1,3})"
CUE = re.compile(rf"{TIME_CODE} {{0,3}}--> {{0,3}}{TIME_CODE}")
CLOCK = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)[ T](\d\d?):(\d\d):(\d\d)(?:[.,](\d{3}))?")
# [latitude: 45.1] [longitude: 9.2], as since the Mavic 2. Some models misspell the longitude.
NAMED = re.compile(rf"latitude ?: ?{NUMBER}\W{{1,5}}longt?itude ?: ?{NUMBER}", re.I)
# GPS(9.2,45.1,18) has the longitude first. The Matrice 300's GPS(45.1,9.2,0.0M) has it second.
BRACKETED = re.compile(rf"(?:GPS|RTK) ?\( ?{NUMBER}, ?{NUMBER}(, ?[-\d.]{{1,9}}M\))?")
# GPS(W: 97.1, N: 32.5, 174.2m), as Autel's drones have it.
LETTERED = re.compile(rf"GPS ?\(([EW]): ?{NUMBER}, ?([NS]): ?{NUMBER}")
HEIGHT = re.compile(rf"(?:rel_alt ?:|BAROMETER ?:|Hb:|, H) ?{NUMBER}")
PITCH = re.compile(rf"(?:gb_pitch ?: ?|G\.PRY ?\(){NUMBER}")


@dataclass(frozen=True)
class Fix:
    second: float
    clock: datetime | None
    position: Position | None
    height_m: float | None
    pitch_deg: float | None


@dataclass
class FlightLog:
    fixes: list[Fix] = field(default_factory=list)
    duration_s: float = 0

    def add(self, start_s: float, end_s: float, cue: str) -> None:
        """A cue that holds no telemetry, such as a line of speech, adds nothing."""
        self.duration_s = max(self.duration_s, end_s)
        due_s = self.fixes[-1].second + FIX_EVERY_S if self.fixes else 0
        if due_s <= start_s <= MAX_SECONDS:
            cue = cue[:LONGEST_CUE]
            position, height_m = _position(cue), _number(HEIGHT, cue)
            if position or height_m is not None or NAMED.search(cue):
                self.fixes.append(
                    Fix(start_s, _clock(cue), position, height_m, _number(PITCH, cue))
                )

    def at(self, second: float) -> tuple[Metadata, bool]:
        """What it knows of a frame, and whether the position was taken at that moment."""
        by_nearness = sorted(self.fixes, key=lambda fix: abs(fix.second - second))
        clock = next(
            (
                fix.clock + timedelta(seconds=second - fix.second)
                for fix in by_nearness
                if fix.clock
            ),
            None,
        )
        nearest = next((fix for fix in by_nearness if fix.position), by_nearness[0])
        latitude, longitude = nearest.position or (None, None)
        metadata = Metadata(
            taken_at=clock,
            latitude=latitude,
            longitude=longitude,
            from_drone=True,
            flight_height_m=by_nearness[0].height_m,
            gimbal_pitch_deg=by_nearness[0].pitch_deg,
        )
        return metadata, abs(nearest.second - second) <= FRESH_FOR_S


def read_srt(data: bytes) -> FlightLog:
    """Telemetry is ASCII, so every other byte can go, whatever the encoding."""
    log, text = FlightLog(), data.replace(b"\0", b"").decode("ascii", errors="ignore")
    for cue in CUE.finditer(text):
        following = CUE.split(text[cue.end() : cue.end() + LONGEST_CUE], maxsplit=1)[0]
        log.add(_seconds(*cue.groups()[:3]), _seconds(*cue.groups()[3:]), following)
    return log


def _seconds(hours: str, minutes: str, seconds: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))


def _number(pattern: re.Pattern[str], cue: str) -> float | None:
    return float(found[1]) if (found := pattern.search(cue)) else None


def _clock(cue: str) -> datetime | None:
    """It is the pilot's local time."""
    if found := CLOCK.search(cue):
        year, month, day, hour, minute, second, milliseconds = map(int, found.groups("0"))
        with suppress(ValueError):
            return believable(datetime(year, month, day, hour, minute, second, 1000 * milliseconds))
    return None


def _position(cue: str) -> Position | None:
    if found := NAMED.search(cue):
        latitude, longitude = float(found[1]), float(found[2])
        # Some Mavic 2 firmware writes radians. As degrees, these numbers would be far out at sea.
        if abs(latitude) <= math.pi / 2 and abs(longitude) <= math.pi:
            latitude, longitude = math.degrees(latitude), math.degrees(longitude)
    elif found := BRACKETED.search(cue):
        latitude, longitude = map(float, found.group(1, 2) if found[3] else found.group(2, 1))
    elif found := LETTERED.search(cue):
        latitude = math.copysign(float(found[4]), -1 if found[3] == "S" else 1)
        longitude = math.copysign(float(found[2]), -1 if found[1] == "W" else 1)
    else:
        return None
    return (latitude, longitude) if is_a_fix(latitude, longitude) else None
