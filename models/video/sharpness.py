"""Says how sharp a frame is, and which of a video's frames are too blurred to keep."""

from collections.abc import Sequence
from statistics import median

import cv2

from models.arrays import Pixels

FAR_PX = 8
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
# The noise of a blank wall or the sky would otherwise pass for detail.
NOISE_LEVELS = 4
BLURRED_BELOW, BLURRED_BELOW_MEDIAN = 0.2, 0.7


def sharpness(grey: Pixels) -> float:
    """The contrast between neighbouring pixels, as a share of that between distant ones.

    Movement smears a frame along one direction only, so the worst direction counts.
    """
    return min(
        _contrast(grey, down, across)
        / (_contrast(grey, FAR_PX * down, FAR_PX * across) + NOISE_LEVELS)
        for down, across in DIRECTIONS
    )


def _contrast(grey: Pixels, down: int, across: int) -> float:
    height, width = (side - 2 * FAR_PX for side in grey.shape)
    middle = grey[FAR_PX:, FAR_PX:][:height, :width]
    shifted = grey[FAR_PX + down :, FAR_PX + across :][:height, :width]
    return float(cv2.norm(middle, shifted) / middle.size**0.5)


def least_sharpness(frames: Sequence[float]) -> float:
    """If a whole video is blurred its frames stay, so that their diagnoses can say so."""
    return min(BLURRED_BELOW, BLURRED_BELOW_MEDIAN * median(frames))
