"""The leaves that the lesion detector learns from, each with a box around each of its lesions."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from models.arrays import Floats, Pixels
from models.boxes import stack_xyxy, whole_box
from models.bundle.classes import HEALTHY
from models.bundle.manifest import SEGMENTER, open_bundle
from models.bundle.weights import load_network
from models.data.datasets import read_coco, read_pixels
from models.pipeline.cropping import crop_leaf
from models.pipeline.severity import measure
from models.training.crops import CROP_PX
from models.training.leaves import SPOTTED, Leaf

SICK_LEAVES, HEALTHY_LEAVES = 1500, 150
# Smaller specks are mostly the masks' noise.
SMALLEST_LESION_SHARE = 0.0004


class BoxedLeaf(NamedTuple):
    pixels: Pixels
    lesions: Floats


def boxed_by_people(data: Path) -> list[BoxedLeaf]:
    """These have only small, early lesions."""
    photos = read_coco(data / "lesion-boxes/train.json")
    return [BoxedLeaf(read_pixels(photo.path), photo.boxes) for photo in photos]


@torch.no_grad()
def boxed_by_segmenter(leaves: list[Leaf]) -> list[BoxedLeaf]:
    """Lesions of every size, model-labelled by the shipped segmenter, and some healthy leaves."""
    bundle, boxed = open_bundle("fast"), []
    segmenter = load_network(bundle, SEGMENTER)
    order = np.random.default_rng(0).permutation(len(leaves))
    clear = [leaves[at] for at in order if leaves[at].tomato and leaves[at].clarity == 1]
    for leaf in [each for each in clear if each.classes[0] in SPOTTED][:SICK_LEAVES]:
        pixels = crop_leaf(leaf.pixels, leaf.box, CROP_PX).pixels
        masks = segmenter(torch.from_numpy(pixels[None]))[2][0].numpy()
        crop = crop_leaf(pixels, whole_box(pixels), CROP_PX)
        if measured := measure(crop, masks, bundle.manifest.calibration.lesion_above):
            least_px = SMALLEST_LESION_SHARE * CROP_PX**2
            boxes = stack_xyxy(each.box for each in measured.lesions if each.area_px > least_px)
            boxed.append(BoxedLeaf(pixels, boxes))
    for leaf in [each for each in clear if each.classes == (HEALTHY,)][:HEALTHY_LEAVES]:
        boxed.append(BoxedLeaf(crop_leaf(leaf.pixels, leaf.box, CROP_PX).pixels, stack_xyxy([])))
    return boxed
