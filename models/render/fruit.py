"""Draws a tomato, which a detector that knows only leaves would take for one."""

import numpy as np

from models.arrays import Mask, Pixels
from models.render.texture import blend, noise, tint

RIPENESS = ((205, 35, 25), (228, 70, 30), (235, 140, 35), (205, 190, 90), (150, 180, 105))


def draw_fruit(rng: np.random.Generator, side_px: int = 128) -> tuple[Pixels, Mask]:
    y, x = np.mgrid[-1.1 : 1.1 : side_px * 1j, -1.1 : 1.1 : side_px * 1j].astype(np.float32)
    squared = x**2 + (y * rng.uniform(1, 1.2)) ** 2
    lamp = rng.uniform(-0.5, 0.5, 2)
    light = 0.45 + 0.6 * (np.sqrt((1 - squared).clip(0)) + 0.6 * (lamp[0] * x + lamp[1] * y))
    first, second = (tint(rng, *RIPENESS[at]) for at in rng.integers(len(RIPENESS), size=2))
    skin = blend(first, second, rng.uniform(0, 0.6) * noise(rng, x.shape, side_px / 2))
    glint = np.exp(-((x - lamp[0]) ** 2 + (y - lamp[1]) ** 2) / rng.uniform(0.004, 0.05))
    lit = skin * light[..., None] + rng.uniform(40, 220) * glint[..., None]
    return lit.clip(0, 255).astype(np.uint8), squared < 1
