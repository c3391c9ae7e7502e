"""A video's whole way: decode it, choose frames, and save each as a JPEG."""

import hashlib
import io
from collections.abc import Callable, Iterator
from typing import BinaryIO

import av
from PIL import Image

from errors.failures import FailureKind
from models.errors import UnreadablePhotoError
from models.photo.decoding import DamagedPhotoError
from models.video.colour import upright_srgb
from models.video.container import Video, open_video
from models.video.kept_frames import KeptFrame, Split
from models.video.selection import Look, choose_frames
from models.video.sharpness import least_sharpness
from models.video.tags import is_live_photo, read_tags

JPEG_QUALITY = 95


def split_video(
    file: BinaryIO, sha256: str, jpegs: BinaryIO, on_frame: Callable[[], None] = lambda: None
) -> Split:
    """The frames are appended to `jpegs`, so that memory does not grow with their number."""
    with open_video(file) as video:
        metadata, frames = read_tags(video.tags), []
        if not is_live_photo(video.tags, video.duration_s):
            try:
                looks = choose_frames(_reporting(video, on_frame))
                frames = _sharp([_save(look, sha256, jpegs) for look in looks])
            except UnreadablePhotoError as error:
                raise DamagedPhotoError(error.kind, error.detail, metadata) from None
        return Split(video.duration_s, metadata, video.subtitles, frames)


def _reporting(video: Video, on_frame: Callable[[], None]) -> Iterator[tuple[float, av.VideoFrame]]:
    for each in video.frames():
        on_frame()
        yield each


def _save(look: Look, video_sha256: str, jpegs: BinaryIO) -> KeptFrame:
    # With its video's hash inside it, a frame never has the bytes of another video's frame.
    origin = f"Second {look.second:.2f} of the video with SHA-256 {video_sha256}"
    encoded = io.BytesIO()
    Image.fromarray(upright_srgb(look.frame)).save(
        encoded, "JPEG", quality=JPEG_QUALITY, comment=origin
    )
    data = encoded.getvalue()
    return KeptFrame(
        second=round(look.second, 2),
        sharpness=look.sharpness,
        sha256=hashlib.sha256(data).hexdigest(),
        offset=jpegs.tell(),
        size_bytes=jpegs.write(data),
    )


def _sharp(frames: list[KeptFrame]) -> list[KeptFrame]:
    if not frames:
        raise UnreadablePhotoError(FailureKind.NO_VIEW)
    least = least_sharpness([frame.sharpness for frame in frames])
    return [frame for frame in frames if frame.sharpness >= least]
