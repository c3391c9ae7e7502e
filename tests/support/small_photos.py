"""Rendered photos that are quick to diagnose, for measuring everything but the networks."""

import numpy as np

from models.photo.decoding import thumbnail_jpeg
from models.render.leaf import draw_leaflet
from models.render.lesions import LOOKS, paint_lesions
from models.render.scene import draw_soil, lay_leaf
from tests.support.videos import encode

SCENES = 20
VIEWS = 2


def small_photos(count: int) -> list[bytes]:
    """Each shows a healthy and a sick leaf. Bytes after its end make it a photo of its own."""
    rng, jpegs = np.random.default_rng(0), []
    for _ in range(min(count, SCENES)):
        scene, (pixels, outline) = draw_soil(rng, 240, 400), draw_leaflet(rng)
        lay_leaf(rng, scene, (pixels, outline), (100, 120), 190)
        sick, _ = paint_lesions(rng, pixels, outline, LOOKS["early_blight"])
        lay_leaf(rng, scene, (sick, outline), (300, 120), 190)
        jpegs.append(thumbnail_jpeg(scene, 400))
    return [jpegs[number % SCENES] + str(number).encode() for number in range(count)]


def small_video(number: int) -> bytes:
    """It cuts from one leaf to another, each on a ground of its own."""
    rng, views = np.random.default_rng(number), []
    for _ in range(VIEWS):
        scene = draw_soil(rng, 240, 400)
        lay_leaf(rng, scene, draw_leaflet(rng), (200, 120), 190)
        views += [scene] * 4
    return encode(views)
