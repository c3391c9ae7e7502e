"""What a video was split into."""

from dataclasses import dataclass
from typing import BinaryIO

from models.photo.metadata import Metadata
from models.video.flight_log import FlightLog


@dataclass(frozen=True, kw_only=True)
class KeptFrame:
    second: float
    sharpness: float
    sha256: str
    offset: int
    """Where its JPEG starts, in the file that holds them all."""
    size_bytes: int

    def read(self, jpegs: BinaryIO) -> bytes:
        jpegs.seek(self.offset)
        return jpegs.read(self.size_bytes)


@dataclass(frozen=True)
class Split:
    duration_s: float
    metadata: Metadata
    """Of the video's start."""
    subtitles: FlightLog
    frames: list[KeptFrame]
    """Only the clip of a Live Photo has none."""
