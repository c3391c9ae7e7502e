"""Shows sick and healthy leaves alike as a canopy's photo would: small, in harsh light, compressed.

Sick leaves come mostly from close-ups and healthy ones from whole plants. Unless both are seen both
ways, a network learns the kind of photo, and not the marks.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from models.arrays import Floats, Pixels
from models.boxes import bounds_xyxy, pad_xyxy
from models.data.model_labels import Sight
from models.photo.imaging import resize
from models.pipeline.cropping import PADDING
from models.render.scene import lay_leaf
from models.training.augment import (
    canopy_light,
    compress,
    defocus,
    grow_light,
    pick,
    relight,
    repeated,
)
from models.training.crops import framed, random_framing
from models.training.leaves import Leaf

VIEW_PX = 182
FEWEST_VIEWS = 12
SCREENING_VIEWS = {
    "field": 3.2, "field-2": 2.3, "lab": 0.85, "taiwan": 2.5, "canopy": 1.5, "other plants": 0.5,
    "clutter": 0.3, "lesion-boxes": 2, "mixed": 1, "coffee": 0.3, "painted": 0.2, "drawn": 0.55,
    "foliage": 1.5, "painted foliage": 1, "pasted": 2, "early marks": 1,
}  # fmt: skip
FAR_PX = (58, 135)
PASTED_SHARE, FAR_SHARE = 0.3, 0.55
GROUND_PX = 300
WHOLE_PICTURE_SOURCES = ("lab", "taiwan", "canopy")


def draw_views(
    leaves: Sequence[Leaf], views_per_leaf: Mapping[str, float], seed: int, share: float = 1
) -> tuple[list[Leaf], list[Pixels]]:
    """Each view's leaf, and the views. `views_per_leaf` has a number for each source."""
    rng = np.random.default_rng(seed)
    wanted = np.array([views_per_leaf.get(leaf.source, 0) * _worth(leaf) for leaf in leaves])
    wanted *= max(share, FEWEST_VIEWS / wanted.sum())
    chosen = repeated(rng, wanted)
    shown, grounds = [leaves[at] for at in chosen], grounds_among(leaves)
    return shown, [canopy_view(rng, leaf, grounds) for leaf in shown]


def grounds_among(leaves: Sequence[Leaf]) -> list[Pixels]:
    """Clean foliage, on which other leaves can be pasted."""
    return [leaf.pixels for leaf in leaves if leaf.sight == Sight.NO_MARK and leaf.source != "lab"]


def _worth(leaf: Leaf) -> float:
    if leaf.sight == Sight.MARKED:
        # Real marks in a canopy's own light are few, and are what a survey has to find.
        return leaf.clarity * (2.5 if leaf.source == "foliage" else 1)
    if leaf.sight == Sight.NO_MARK:
        return 2.5 if leaf.source == "lab" else 1.3
    return 0.5


def canopy_view(
    rng: np.random.Generator, leaf: Leaf, grounds: Sequence[Pixels], far_share: float = FAR_SHARE
) -> Pixels:
    pixels, box = leaf.pixels, leaf.box
    far = rng.random() < far_share or leaf.source == "pasted"
    if leaf.source == "early marks":  # From afar, they could not be seen.
        far = False
    pasted_share = 1 if leaf.source == "pasted" else PASTED_SHARE * (2 if far else 0.3)
    if leaf.can_be_pasted and grounds and rng.random() < pasted_share:
        pixels, box = _among_other_leaves(rng, leaf, grounds)
    elif leaf.source == "lab" and leaf.outline is not None and leaf.outline.any() and far:
        box = bounds_xyxy(leaf.outline)
    if box is not leaf.box or leaf.source not in WHOLE_PICTURE_SOURCES:
        box = pad_xyxy(box, PADDING)
    crop = framed(pixels, random_framing(rng, box, VIEW_PX, closest=-0.15), VIEW_PX)
    crop = relight(rng, crop, cast=0.15 if rng.random() < 0.08 else 0.04)
    if rng.random() < (0.55 if far else 0.2):
        crop = canopy_light(rng, crop, VIEW_PX)
    if rng.random() < 0.05:
        crop = grow_light(rng, crop)
    if far and leaf.clarity > 0.7:
        return _from_afar(rng, crop)
    if leaf.source == "early marks":
        return compress(rng, crop) if rng.random() < 0.5 else crop
    return defocus(rng, crop) if leaf.clarity == 1 and rng.random() < 0.08 else crop


def _among_other_leaves(
    rng: np.random.Generator, leaf: Leaf, grounds: Sequence[Pixels]
) -> tuple[Pixels, Floats]:
    assert leaf.outline is not None
    half = GROUND_PX // 2
    rows = [np.hstack([resize(pick(rng, grounds), half, half) for _ in "ab"]) for _ in "ab"]
    ground = np.vstack(rows)
    return ground, lay_leaf(rng, ground, (leaf.pixels, leaf.outline), (half, half), 220)


def _from_afar(rng: np.random.Generator, crop: Pixels) -> Pixels:
    sides = np.exp(rng.uniform(*np.log(FAR_PX)) + rng.normal(0, 0.15) * np.array([1, -1]))
    small = cv2.resize(crop, sides.astype(int).tolist(), interpolation=cv2.INTER_AREA)
    return resize(compress(rng, np.asarray(small, np.uint8)), VIEW_PX, VIEW_PX)
