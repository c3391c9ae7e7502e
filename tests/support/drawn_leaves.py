"""Rendered leaves, some with blotches of a colour that no class has."""

import numpy as np

from models.photo.decoding import thumbnail_jpeg
from models.render.leaf import draw_leaflet
from models.render.lesions import LOOKS, Look, paint_lesions
from models.render.scene import draw_soil, lay_leaf

PURPLE = (120, 50, 150)
NEW_CLASS = "purple_blotch"
NEW_LOOK = Look(
    count=(3, 8), radius=(0.06, 0.14), centre=PURPLE, rim=PURPLE, halo=PURPLE, halo_width=0.2
)


def drawn_photo(seed, names):
    """A row of leaves on soil, one for each class's name."""
    rng = np.random.default_rng(seed)
    scene = draw_soil(rng, 240, 240 * len(names))
    for at, name in enumerate(names):
        pixels, outline = draw_leaflet(rng)
        if name != "healthy":
            pixels, _ = paint_lesions(rng, pixels, outline, LOOKS.get(name, NEW_LOOK))
        lay_leaf(rng, scene, (pixels, outline), (240 * at + 120, 120), 215)
    return scene


def write_class_folders(folder, counts, first_seed=0):
    """`counts` gives each class's number of pictures."""
    seeds = iter(range(first_seed, first_seed + sum(counts.values())))
    for name, count in counts.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for _, seed in zip(range(count), seeds, strict=False):
            jpeg = thumbnail_jpeg(drawn_photo(seed, [name]), 240, 92)
            (folder / name / f"{seed}.jpg").write_bytes(jpeg)
    return folder
