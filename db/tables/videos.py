"""Videos, the frames that were kept of them, and the flight logs that say where those were taken.

A video arrives as an upload, whose one job `splits_video`. Until that job is done, the views show
the upload as one waiting or failed photo. From then on they show only its frames, each of which is
an upload and a photo like any other.
"""

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from db.tables.base import Id, Json, Table, part_of

FRAME_MARK = "#t="
"""A frame's name is its video's, this mark and its second, as in a link to that moment."""


class Video(Table):
    """Distinct bytes that have been split. While any of its frames stays, it is not split again."""

    __tablename__ = "videos"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    upload_id: Mapped[int] = mapped_column(BigInteger)
    """The upload that was split. Any other with these bytes is a copy."""
    duration_s: Mapped[float]
    is_live_photo: Mapped[bool]
    """It is the clip that a phone saves beside a still, and has no frames."""
    flight_log: Mapped[str | None] = mapped_column(unique=True)
    """The SHA-256 of the log that its frames follow."""


class VideoFrame(Table):
    __tablename__ = "video_frames"

    upload_id: Mapped[int] = part_of("uploads.id", primary_key=True)
    video_sha256: Mapped[str] = part_of("videos.sha256", index=True)
    second: Mapped[float]


class VideoStem(Table):
    """A name under which a video has arrived, as `flight_logs` would have it."""

    __tablename__ = "video_stems"

    stem: Mapped[str] = mapped_column(primary_key=True)
    upload_id: Mapped[int] = part_of("uploads.id", primary_key=True, index=True)


class FlightLog(Table):
    """One version of an `.SRT` file, which may arrive before or after its video."""

    __tablename__ = "flight_logs"

    id: Mapped[Id]
    stem: Mapped[str] = mapped_column(index=True)
    """Its path or URL in lower case, without the suffix."""
    version: Mapped[str]
    sha256: Mapped[str]
    duration_s: Mapped[float]
    fixes: Mapped[Json]
    """Empty if the file is no drone's log."""
