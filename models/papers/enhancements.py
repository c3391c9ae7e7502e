"""Sun et al.'s 13 enhancements. With the original, they are the 14 test environments."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageEnhance

from models.arrays import Pixels

GAMMA = (255 * (np.arange(256) / 255) ** 0.6).round().astype(np.uint8)
LAPLACIAN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]])
SCALED = {
    "brightness": ImageEnhance.Brightness,
    "chroma": ImageEnhance.Color,
    "contrast": ImageEnhance.Contrast,
    "sharpness": ImageEnhance.Sharpness,
}


def _scaled(quality: Any, factor: float, pixels: Pixels) -> Pixels:
    return np.asarray(quality(Image.fromarray(pixels)).enhance(factor))


def _clahe(pixels: Pixels) -> np.ndarray:
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(2).apply(lab[..., 0])
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


ENVIRONMENTS: dict[str, Callable[[Pixels], Any]] = {
    "original": lambda pixels: pixels,
    "flipped across": lambda pixels: cv2.flip(pixels, 1),
    "flipped down": lambda pixels: cv2.flip(pixels, 0),
    **{
        f"{name} {change:+} %": partial(_scaled, quality, 1 + change / 100)
        for name, quality in SCALED.items()
        for change in (50, -50)
    },
    "Laplacian": lambda pixels: cv2.filter2D(pixels, -1, LAPLACIAN),
    "gamma": lambda pixels: cv2.LUT(pixels, GAMMA),
    "CLAHE": _clahe,
}
