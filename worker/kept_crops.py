"""The parts of a photo that outlast its copy: one ZIP file, with a JPEG for each chosen leaf."""

import io
from collections.abc import Iterable, Sequence
from zipfile import ZipFile

from simplejpeg import decode_jpeg

from models.arrays import Pixels
from models.photo.decoding import thumbnail_jpeg
from reports.pictures import WIDEST_MARGIN, Window

LONGEST_SIDE_PX = 1200
QUALITY = 95


def pack_crops(pixels: Pixels, boxes: Iterable[Window]) -> bytes:
    """Each JPEG is named by its window, and the file's comment gives the photo's size."""
    (height, width), packed = pixels.shape[:2], io.BytesIO()
    with ZipFile(packed, "w") as archive:
        archive.comment = f"{width} {height}".encode()
        for x0, y0, x1, y1 in sorted({_clipped(_widened(box), width, height) for box in boxes}):
            jpeg = thumbnail_jpeg(pixels[y0:y1, x0:x1], LONGEST_SIDE_PX, QUALITY)
            archive.writestr(f"{x0}-{y0}-{x1}-{y1}.jpg", jpeg)
    return packed.getvalue()


def unpack_windows(packed: bytes, windows: Sequence[Window]) -> list[Pixels | None]:
    """None for a window that no kept crop holds whole."""
    with ZipFile(io.BytesIO(packed)) as archive:
        width, height = map(int, archive.comment.split())
        return [_cut(archive, _clipped(window, width, height)) for window in windows]


def _cut(archive: ZipFile, window: Window) -> Pixels | None:
    x0, y0, x1, y1 = window
    for name in archive.namelist():
        left, top, right, bottom = map(int, name.removesuffix(".jpg").split("-"))
        if left <= x0 and top <= y0 and x1 <= right and y1 <= bottom:
            pixels = decode_jpeg(archive.read(name))
            down, across = pixels.shape[0] / (bottom - top), pixels.shape[1] / (right - left)
            rows = slice(int((y0 - top) * down), int((y1 - 1 - top) * down) + 1)
            return pixels[rows, int((x0 - left) * across) : int((x1 - 1 - left) * across) + 1]
    return None


def _widened(box: Window) -> Window:
    x0, y0, x1, y1 = box
    x, y = int((x1 - x0) * WIDEST_MARGIN) + 2, int((y1 - y0) * WIDEST_MARGIN) + 2
    return x0 - x, y0 - y, x1 + x, y1 + y


def _clipped(window: Window, width: int, height: int) -> Window:
    x0, y0, x1, y1 = window
    return max(x0, 0), max(y0, 0), min(x1, width), min(y1, height)
