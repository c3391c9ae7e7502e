"""The work that every contender is given."""

from itertools import product

import numpy as np

from models.arrays import Floats

ROWS, COLUMNS = 4, 5


def fixed_boxes(width: int, height: int) -> Floats:
    """The same 20 leaves in any photo, so that what a detector finds cannot change the work."""
    corners = np.array(list(product(range(COLUMNS), range(ROWS))), np.float32)
    cells = np.hstack([corners + 0.1, corners + 0.9])
    return (cells * np.tile([width / COLUMNS, height / ROWS], 2)).round().astype(np.float32)
