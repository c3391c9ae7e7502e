"""Gathers what the screener and the examiner learn from, each with what its picture shows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.bundle.classes import CLASSES, HEALTHY, WITHOUT_LESIONS
from models.data.datasets import read_pixels
from models.data.model_labels import Sight, read_model_labels
from models.render.lesions import EARLY_LOOKS, LOOKS, paint_lesions
from models.training.augment import pick
from models.training.leaves import Leaf, cut_out, gather_leaves

PAINTED_IN_CANOPIES = 700
EARLY_MARKS_PER_LEAF = 3
LEAST_BLADE_FOR_EARLY_MARKS_PX = 5000


def close_up_leaves(data: Path) -> list[Leaf]:
    """The leaves that people labelled, and the rendered ones."""
    return [
        replace(leaf, sight=leaf.sight or _sight_by_class(leaf)) for leaf in gather_leaves(data)
    ]


def leaves_to_paste(leaves: Sequence[Leaf]) -> list[Leaf]:
    """Most outlined leaves are sick, so without these a pasted leaf would pass for a sick one."""
    return [
        replace(leaf, source="pasted")
        for leaf in leaves
        if leaf.source in ("field", "foliage")
        and leaf.sight == Sight.NO_MARK
        and leaf.can_be_pasted
    ]


def early_marked_leaves(leaves: Sequence[Leaf]) -> list[Leaf]:
    """Clean field leaves with a few small marks painted on, and the same leaves without them."""
    rng, looks, twins = np.random.default_rng(0), list(EARLY_LOOKS.values()), []
    for leaf in leaves:
        is_clean = leaf.source in ("field", "field-2", "foliage") and leaf.sight == Sight.NO_MARK
        blade = leaf.outline
        if is_clean and blade is not None and blade.sum() > LEAST_BLADE_FOR_EARLY_MARKS_PX:
            twins.append(replace(leaf, source="early marks"))
            for _ in range(EARLY_MARKS_PER_LEAF):
                pixels, _ = paint_lesions(rng, leaf.pixels, blade, pick(rng, looks))
                twins.append(replace(leaf, source="early marks", pixels=pixels, sight=Sight.MARKED))
    return twins


def _sight_by_class(leaf: Leaf) -> Sight | None:
    if leaf.classes == CLASSES:
        if leaf.lesions is not None:
            return Sight.MARKED if leaf.lesions.mean() > 0.01 else None
        # A random patch of another plant's photo may well hold a leaf.
        return None if leaf.source == "clutter" else Sight.NO_LEAF
    if leaf.classes == (HEALTHY,):
        return Sight.NO_MARK
    # A virus's leaf in a field photo that was too small to look at seldom shows anything.
    doubtful = leaf.source in ("field", "field-2") and leaf.classes[0] in WITHOUT_LESIONS
    return None if doubtful else Sight.MARKED


def foliage_leaves(data: Path) -> list[Leaf]:
    """The model-labelled boxes of whole plants, and some of their clean leaves with lesions.

    The painted ones show marks in each canopy's own light, so that no light means healthy.
    """
    leaves = []
    for photo in read_model_labels(data, "foliage"):
        pixels = read_pixels(photo.path)
        for box, label, outline in zip(photo.boxes, photo.labels, photo.outlines, strict=True):
            leaf = cut_out("foliage", pixels, box, outline)
            leaves.append(replace(leaf, sight=Sight(label), tomato=photo.tomato))
    rng = np.random.default_rng(0)
    clean = [
        (leaf, leaf.outline)
        for leaf in leaves
        if leaf.sight == Sight.NO_MARK and leaf.outline is not None and leaf.outline.sum() > 2500
    ]
    for _ in range(min(PAINTED_IN_CANOPIES, 2 * len(clean))):
        host, blade = pick(rng, clean)
        pixels, _ = paint_lesions(rng, host.pixels, blade, pick(rng, [*LOOKS.values()]))
        leaves.append(replace(host, source="painted foliage", pixels=pixels, sight=Sight.MARKED))
    return leaves
