"""Packs outlines, lesions and chances into bytes. `db/sql/2_packing.sql` unpacks them.

As JSON they would take five times the space. Numbers here are little-endian.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np

LONGEST_STEP = 127

Outlined = Mapping[str, Any]
"""The columns of a leaf or a lesion."""


def pack_outlines(found: Sequence[Outlined]) -> list[bytes]:
    """Each outline as steps from the corner of its box, at two bytes a step.

    A step of the longest length across or down only leads on to the next, so any distance fits.
    A whole batch is packed at once, since NumPy is slow over a single outline.
    """
    paths = (chain((each["x0"], each["y0"]), *each["outline"]) for each in found)
    points = np.fromiter(chain.from_iterable(paths), np.int64).reshape(-1, 2)
    corners = np.cumsum([0, *(len(each["outline"]) + 1 for each in found)])
    moves = np.diff(points, axis=0, prepend=0)
    counts = np.maximum(*np.abs(moves).T) // LONGEST_STEP + 1
    counts[corners[:-1]] = 0
    starts = np.cumsum(np.append(0, counts))
    gone = LONGEST_STEP * (np.arange(starts[-1]) - np.repeat(starts[:-1], counts))
    moves = np.repeat(moves, counts, axis=0)
    steps = np.sign(moves) * np.clip(np.abs(moves) - gone[:, None], 0, LONGEST_STEP)
    packed = (steps + 128).astype(np.uint8).tobytes()
    return [packed[start:end] for start, end in pairwise((2 * starts[corners]).tolist())]


def pack_lesion(lesion: Outlined, outline: bytes) -> bytes:
    """Its box in 12 bytes, its area in 4, its score in 2, and then its packed outline."""
    box = lesion["x0"] | lesion["y0"] << 24 | lesion["x1"] << 48 | lesion["y1"] << 72
    figures: bytes = (box | lesion["area_px"] << 96).to_bytes(16, "little")
    return figures + pack_chances([lesion["score"]]) + outline


def pack_chances(chances: Iterable[float]) -> bytes:
    """In thousandths, to which the pipeline rounds them."""
    return b"".join(round(1000 * chance).to_bytes(2, "little") for chance in chances)
