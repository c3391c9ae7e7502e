"""Reads back the pixels behind a finding: from the photo's copy, or else its kept crops."""

import hashlib
from collections.abc import Sequence
from zipfile import BadZipFile

from models.arrays import Pixels
from models.errors import UnreadablePhotoError
from models.photo.decoding import decode, thumbnail_jpeg
from reports.pictures import Window
from worker.errors import OUTAGES
from worker.kept_crops import unpack_windows
from worker.storage import Storage, crops_key, original_key


def has_original(storage: Storage, sha256: str) -> bool:
    return storage.current(storage.bucket, original_key(sha256)) is not None


def original_pixels(storage: Storage, sha256: str) -> Pixels | None:
    """None if the photo was taken out of the bucket, or other bytes stand in its place."""
    data = _stored(storage, original_key(sha256))
    try:
        return decode(data).pixels if hashlib.sha256(data).hexdigest() == sha256 else None
    except UnreadablePhotoError:
        return None


def read_windows(storage: Storage, sha256: str, windows: Sequence[Window]) -> list[Pixels | None]:
    """Each window's pixels, or None if they are gone. A large leaf's kept crop is smaller."""
    if (pixels := original_pixels(storage, sha256)) is not None:
        return [pixels[y0:y1, x0:x1] for x0, y0, x1, y1 in windows]
    try:
        return unpack_windows(_stored(storage, crops_key(sha256)), windows)
    except BadZipFile:
        return [None] * len(windows)


def read_crops(
    storage: Storage, sha256: str, windows: Sequence[tuple[Window, int]]
) -> list[bytes | None]:
    """A JPEG of each window, no larger than its number of pixels, or None if it is gone."""
    cut = read_windows(storage, sha256, [window for window, _ in windows])
    return [
        None if pixels is None else thumbnail_jpeg(pixels, side_px)
        for pixels, (_, side_px) in zip(cut, windows, strict=True)
    ]


def _stored(storage: Storage, key: str) -> bytes:
    """Empty if the object is lost."""
    try:
        return storage.fetch(storage.bucket, key)
    except UnreadablePhotoError:
        return b""
    except OUTAGES:
        # A server that lost a file, or hides that it is gone, answers with some other error. The
        # probe raises if the fault is the server's or the credentials', and not this object's.
        storage.probe(storage.bucket, key)
        return b""
