"""The largest video that is accepted. Each limit is checked before any frame is decoded."""

from errors.failures import FailureKind
from models.errors import UnreadablePhotoError

MAX_BYTES = 64 * 2**30
MAX_SECONDS = 2 * 3600
MAX_FRAMES = 1_000_000
MAX_PIXELS = 8192 * 4352


def check_video_size(size_bytes: int) -> None:
    if size_bytes == 0:
        raise UnreadablePhotoError(FailureKind.EMPTY)
    if size_bytes > MAX_BYTES:
        raise UnreadablePhotoError(FailureKind.VIDEO_TOO_LARGE, f"over {MAX_BYTES // 2**30} GB")


def check_video_extent(seconds: float, frames: int, pixels: int) -> None:
    for value, limit, excess in (
        (seconds, MAX_SECONDS, f"longer than {MAX_SECONDS // 3600} hours"),
        (frames, MAX_FRAMES, f"over {MAX_FRAMES:,} frames"),
        (pixels, MAX_PIXELS, "frames larger than 8K"),
    ):
        if value > limit:
            raise UnreadablePhotoError(FailureKind.VIDEO_TOO_LARGE, excess)
