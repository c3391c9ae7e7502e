"""Shows whether a machine can still run a bundle, by a picture that cannot be at fault."""

from functools import cache

import numpy as np

from models.arrays import Pixels
from models.pipeline import Pipeline, whole_frame
from models.render.leaf import draw_leaflet


@cache
def _known_picture() -> Pixels:
    pixels, outline = draw_leaflet(np.random.default_rng(0))
    return np.where(outline[..., None], pixels, np.uint8(120))


def check_networks(pipeline: Pipeline) -> None:
    """Raises whatever the networks raise, or if their outputs are not numbers."""
    picture = _known_picture()
    pipeline.detect([picture])
    pipeline.read([picture], [whole_frame(picture)])
