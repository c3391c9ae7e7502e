"""The work that every contender is given."""

from itertools import product
from pathlib import Path

import numpy as np
from simplejpeg import encode_jpeg

from models.arrays import Floats
from models.classes import HEALTHY
from models.datasets import read_class_folders, read_pixels
from models.photo import decode, resize

ROWS, COLUMNS = 4, 5


def fixed_boxes(width: int, height: int) -> Floats:
    """The same 20 leaves in any photo, so that what a detector finds cannot change the work."""
    corners = np.array(list(product(range(COLUMNS), range(ROWS))), np.float32)
    cells = np.hstack([corners + 0.1, corners + 0.9])
    return (cells * np.tile([width / COLUMNS, height / ROWS], 2)).round().astype(np.float32)


def half_sick(photo: bytes, leaves: Path) -> bytes:
    """The photo with a labelled leaf in each fixed box: a healthy and a sick one in turn."""
    pixels, rng = decode(photo).pixels.copy(), np.random.default_rng(len(photo))
    singles = read_class_folders(leaves)
    for at, (x0, y0, x1, y1) in enumerate(fixed_boxes(*pixels.shape[1::-1]).astype(int)):
        paths = [path for path, label in singles if (label == HEALTHY) == (at % 2 == 0)]
        pixels[y0:y1, x0:x1] = resize(
            read_pixels(paths[rng.integers(len(paths))]), x1 - x0, y1 - y0
        )
    return bytes(encode_jpeg(pixels, 92, colorsubsampling="420"))
