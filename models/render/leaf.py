"""Draws one healthy tomato leaflet."""

import cv2
import numpy as np

from models.arrays import Floats, Mask, Pixels
from models.render.texture import blend, blur, noise, rough_noise, tint

GREENS = ((72, 122, 52), (88, 135, 62), (62, 112, 66), (100, 142, 70))


def draw_leaflet(rng: np.random.Generator, side_px: int = 256) -> tuple[Pixels, Mask]:
    """A leaflet with its tip up, and its outline."""
    shape = (side_px, side_px)
    bend, lobes = rng.uniform(-0.08, 0.08), int(rng.integers(4, 7))
    half_width = rng.uniform(0.24, 0.32)

    def place(along: Floats, across: Floats) -> np.ndarray:
        x = 0.5 + across + bend * np.sin(np.pi * along)
        return (np.stack([x, 0.95 - 0.9 * along], axis=-1) * side_px).astype(np.int32)

    along = np.linspace(0, 1, 120, dtype=np.float32)
    ovate = half_width * np.sin(np.pi * along**0.7).clip(0) ** 0.85
    margins = []
    veins = np.zeros(shape, np.float32)
    for side in (-1, 1):
        tooth = (along * lobes + rng.uniform()) % 1
        lobe = np.where(tooth < 0.75, tooth / 0.75, (1 - tooth) / 0.25) ** 0.7
        margin = ovate * (1.1 - rng.uniform(0.2, 0.36) * (1 - lobe))
        margins.append(place(along + 0.1 * (margin - ovate), side * margin)[::side])
        for start in np.linspace(0.04, 0.78, lobes + 1) + rng.uniform(-0.02, 0.02, lobes + 1):
            reach = along[::12]
            vein = place(start + 0.2 * reach**1.3, side * half_width * 1.1 * reach)
            cv2.polylines(veins, [vein], False, 0.7, max(1, side_px // 200))
    cv2.polylines(veins, [place(along, along * 0)], False, 1.0, max(1, side_px // 100))
    outline = np.zeros(shape, np.uint8)
    cv2.fillPoly(outline, [np.concatenate(margins)], 1)

    # The blade bulges between its veins; lighting that relief is what makes it read as a leaf.
    relief = side_px / 256 * (2.2 * noise(rng, shape, side_px / 5) - 9 * blur(veins, side_px / 70))
    relief += 0.2 * noise(rng, shape, side_px / 36)
    slope_y, slope_x = np.gradient(relief)
    sun = rng.uniform(0, 2 * np.pi)
    light = 1 + 0.55 * (slope_x * np.cos(sun) + slope_y * np.sin(sun))
    light += 0.04 * rough_noise(rng, shape, side_px / 3) + 0.03 * noise(rng, shape, 1.5)
    green = tint(rng, *GREENS[rng.integers(len(GREENS))])
    blade = blend(green * light[..., None], green * 1.2 + 25, 0.7 * blur(veins, 0.7))
    return blade.clip(0, 255).astype(np.uint8), outline > 0
