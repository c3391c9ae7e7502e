"""Draws augmented batches of leaves, and scores masks against the labels that each leaf has."""

from collections import Counter
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.arrays import Floats, Pixels
from models.boxes import bounds_xyxy, pad_xyxy
from models.bundle.classes import HEALTHY
from models.training.augment import defocus, degrade, grow_light, pick, relight
from models.training.device import tensor
from models.training.leaves import Leaf

CROP_PX = 224


def sampling_probabilities(
    leaves: Sequence[Leaf], shares: Mapping[str, float], worth: Sequence[float] | float = 1
) -> np.ndarray:
    """Gives each source its share of a batch, and rare classes more than their natural share."""
    sizes = Counter((leaf.source, leaf.classes) for leaf in leaves)
    weights = np.array([max(sizes[leaf.source, leaf.classes], 40) ** -0.7 for leaf in leaves])
    weights *= worth
    sources = np.array([leaf.source for leaf in leaves])
    for source in np.unique(sources):
        weights[sources == source] *= shares.get(source, 0) / weights[sources == source].sum()
    return weights / weights.sum()


def random_framing(
    rng: np.random.Generator, box: Floats, side_px: int, closest: float = -0.3
) -> np.ndarray:
    """An affine map from a square crop to about this box, turned, mirrored and zoomed."""
    size = box[2:] - box[:2]
    angle = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    zoom = np.exp(rng.uniform(closest, 0.08) + rng.normal(0, 0.06, 2))
    linear = np.diag(size * zoom * (rng.choice([-1, 1]), 1) / side_px) @ turn
    centre = (box[:2] + box[2:]) / 2 + size * rng.normal(0, 0.04, 2)
    return np.column_stack([linear, centre - linear @ np.full(2, side_px / 2)])


def framed(layer: Pixels, move: np.ndarray, side_px: int) -> Pixels:
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    moved = cv2.warpAffine(layer, move, (side_px, side_px), flags=flags, borderMode=border)
    return np.asarray(moved, np.uint8)


class LeafSampler:
    def __init__(self, leaves: Sequence[Leaf], shares: Mapping[str, float], poor: float) -> None:
        """`poor` scales how often a leaf is shown far away, blurred or under grow lights."""
        self.leaves, self.poor = leaves, poor
        self.probabilities = sampling_probabilities(
            leaves, shares, [leaf.clarity for leaf in leaves]
        )
        self.grounds = [leaf.pixels for leaf in leaves if leaf.source == "canopy"]

    def choose(self, rng: np.random.Generator, count: int) -> list[Leaf]:
        return [self.leaves[at] for at in rng.choice(len(self.leaves), count, p=self.probabilities)]

    def draw(self, rng: np.random.Generator, count: int) -> tuple[list[Leaf], Tensor, Tensor]:
        """Leaves, their crops, and their outline and lesion masks at half resolution."""
        leaves = self.choose(rng, count)
        crops, masks = zip(*(self.view(rng, leaf) for leaf in leaves), strict=True)
        return leaves, tensor(crops), tensor(masks) / 255

    def view(self, rng: np.random.Generator, leaf: Leaf) -> tuple[Pixels, Pixels]:
        box, pixels = pad_xyxy(leaf.box, 0.06), leaf.pixels
        if leaf.source == "lab":
            box = leaf.box
            if leaf.outline is not None and leaf.outline.mean() > 0.1 and rng.random() < 0.45:
                box = pad_xyxy(bounds_xyxy(leaf.outline), 0.08)
                if rng.random() < 0.7:
                    ground = cv2.resize(pick(rng, self.grounds), pixels.shape[1::-1])
                    pixels = np.where(leaf.outline[..., None], pixels, ground).astype(np.uint8)
        move = random_framing(rng, box, CROP_PX)
        masks = np.zeros((2, CROP_PX // 2, CROP_PX // 2), np.uint8)
        for channel, known in enumerate((leaf.outline, leaf.lesions)):
            if known is not None:
                moved = framed(known * np.uint8(255), move, CROP_PX)
                masks[channel] = cv2.resize(moved, masks.shape[1:], interpolation=cv2.INTER_AREA)
        crop = framed(pixels, move, CROP_PX)
        crop = relight(rng, crop, cast=0.2 if rng.random() < 0.1 else 0.05)
        # Poor conditions look like disease, so healthy leaves need the most practice in them.
        poor = self.poor * (1.5 if leaf.classes == (HEALTHY,) else 1)
        if rng.random() < 0.1 * poor:
            crop = grow_light(rng, crop)
        if rng.random() < 0.26 * poor:
            crop = degrade(rng, crop, 0.22) if rng.random() < 0.7 else defocus(rng, crop)
        return crop, masks


def known_masks(leaves: Sequence[Leaf]) -> Tensor:
    """Whether each leaf's source has its outline, and its lesions."""
    return tensor([[leaf.outline is not None, leaf.lesions is not None] for leaf in leaves])


def mask_loss(logits: Tensor, masks: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy and Dice, only for the masks that are known."""
    entropy = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none")
    probabilities = logits.sigmoid()
    dice = 1 - (2 * (probabilities * masks).sum((2, 3)) + 30) / (
        (probabilities + masks).sum((2, 3)) + 30
    )
    # On a leaf with no lesions Dice would drown the faint ones elsewhere in its pull towards zero.
    dice = torch.where(masks.sum((2, 3)) > 0, dice, 0)
    each = entropy.mean((2, 3)) * logits.new_tensor([1, 2]) + dice
    return torch.sum(torch.where(known, each, 0).sum(0) / known.sum(0).clamp(min=1))
