"""Gives lesion masks to the tomato leaves whose severity a vision model rated.

The expert's first mask head ranks a blade's pixels well, but cannot tell where lesions end: it
takes in a whole yellowed blade, and leaves out leaf mold's pale blotches. The rating settles that.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch

from models.arrays import Floats, Mask
from models.boxes import bounds_xyxy
from models.bundle.classes import HEALTHY
from models.data.model_labels import Sight, read_severities
from models.networks.expert import LeafExpert
from models.photo.imaging import resize
from models.training.crops import CROP_PX
from models.training.device import mixed_precision, tensor, training_device
from models.training.leaves import Leaf
from models.training.screening_leaves import foliage_leaves


@torch.no_grad()
def rated_leaves(data: Path, leaves: Sequence[Leaf], expert: LeafExpert) -> list[Leaf]:
    severities, rated = read_severities(data), []
    expert.to(training_device()).eval()
    for leaf in leaves:
        if leaf.origin in severities:
            with mixed_precision():
                masks = expert(tensor([resize(leaf.pixels, CROP_PX, CROP_PX)]))[2][0].cpu().numpy()
            if masked := with_severity(leaf, masks, severities[leaf.origin]):
                rated.append(masked)
    return rated


def with_severity(leaf: Leaf, mask_logits: Floats, severity_pct: float) -> Leaf | None:
    """The likeliest pixels of its blade become its lesions. None means that it has no blade."""
    blade, lesions = (cv2.resize(each, leaf.pixels.shape[1::-1]) for each in mask_logits)
    outline = _largest_piece(blade > 0) if leaf.outline is None else leaf.outline
    if not outline.any():
        return None
    least = np.quantile(lesions[outline], 1 - severity_pct / 100)
    # A lab picture has much ground around its leaf, and a detector's box has none.
    box = (leaf.box + bounds_xyxy(outline)) / 2
    return replace(
        leaf, source="rated", box=box, outline=outline, lesions=outline & (lesions > least)
    )


def _largest_piece(mask: Mask) -> Mask:
    _, pieces = cv2.connectedComponents(mask.view(np.uint8))
    return np.asarray(mask & (pieces == np.bincount(pieces[mask], minlength=1).argmax()))


def clean_foliage(data: Path) -> list[Leaf]:
    """Unmarked leaves among fruit, soil and glare, none of which is a lesion."""
    return [
        replace(leaf, classes=(HEALTHY,), lesions=np.zeros_like(leaf.outline))
        for leaf in foliage_leaves(data)
        if leaf.sight == Sight.NO_MARK and leaf.outline is not None
    ]
