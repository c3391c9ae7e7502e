"""Batches and loss of the segmenter and the classifier, which both see a cropped leaf."""

from collections.abc import Mapping, Sequence

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from models.bundle.classes import CLASSES
from models.photo.imaging import resize
from models.training.crops import CROP_PX, LeafSampler, known_masks, mask_loss
from models.training.device import tensor
from models.training.leaves import Leaf

BATCH = 32
SEGMENTER_SHARES = {
    "field": 25, "field-2": 14, "lab": 24, "taiwan": 8, "canopy": 4, "other plants": 10,
    "lesion-boxes": 2, "coffee": 1, "grape": 0.5, "mixed": 1.5, "painted": 4, "drawn": 3,
    "clutter": 2,
}  # fmt: skip
CLASSIFIER_SHARES = {
    "field": 27, "field-2": 17, "lab": 25, "taiwan": 11, "canopy": 4, "other plants": 11,
    "lesion-boxes": 1, "painted": 1, "drawn": 2, "clutter": 1,
}  # fmt: skip


class SegmenterLoss:
    def __init__(self, leaves: Sequence[Leaf]) -> None:
        self.sampler = LeafSampler(leaves, SEGMENTER_SHARES, poor=1)

    def __call__(self, network: nn.Module, rng: np.random.Generator) -> Tensor:
        leaves, crops, masks = self.sampler.draw(rng, BATCH)
        class_logits, tomato_logits, mask_logits = network(crops)
        class_loss = classification_loss(leaves, CLASSES, class_logits, tomato_logits)
        return class_loss + 0.7 * mask_loss(mask_logits, masks, known_masks(leaves))


class ClassifierLoss:
    def __init__(
        self,
        leaves: Sequence[Leaf],
        shares: Mapping[str, float] = CLASSIFIER_SHARES,
        classes: Sequence[str] = CLASSES,
        side_px: int = CROP_PX,
    ) -> None:
        self.sampler = LeafSampler(leaves, shares, poor=0.7)
        self.classes, self.side_px = classes, side_px

    def __call__(self, network: nn.Module, rng: np.random.Generator) -> Tensor:
        leaves = self.sampler.choose(rng, BATCH)
        views = (self.sampler.view(rng, leaf)[0] for leaf in leaves)
        crops = tensor([resize(view, self.side_px, self.side_px) for view in views])
        return classification_loss(leaves, self.classes, *network(crops))


def classification_loss(
    leaves: Sequence[Leaf],
    classes: Sequence[str],
    class_logits: Tensor,
    tomato_logits: Tensor | None = None,
) -> Tensor:
    # A label may be a set ("some virus"): the loss asks for the set's total probability.
    possible = tensor([[name in leaf.classes for name in classes] for leaf in leaves])
    log_probabilities = class_logits.log_softmax(1)
    loss = (
        -log_probabilities.masked_fill(~possible, -1e4).logsumexp(1).mean()
        - 0.05 * log_probabilities.mean()
    )
    if tomato_logits is None:
        return loss
    return loss + 0.7 * functional.binary_cross_entropy_with_logits(
        tomato_logits,
        tensor([bool(leaf.tomato) for leaf in leaves]).float(),
        weight=tensor([leaf.tomato is not None for leaf in leaves]).float(),
    )
