"""Batches and loss of the leaf reader."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from models.classes import CLASSES
from models.training.crops import LeafSampler, mask_loss
from models.training.leaves import Leaf
from models.training.loop import tensor

BATCH = 32
SHARES = {
    "field": 29, "lab": 31, "taiwan": 7, "canopy": 5, "other plants": 13, "lesion-boxes": 2,
    "coffee": 1.5, "grape": 0.5, "mixed": 2, "painted": 4, "drawn": 3, "clutter": 3,
}  # fmt: skip


class ReaderLoss:
    def __init__(self, leaves: Sequence[Leaf]) -> None:
        self.sampler = LeafSampler(leaves, SHARES, poor=1)

    def __call__(self, network: nn.Module, rng: np.random.Generator) -> Tensor:
        leaves, crops, masks = self.sampler.draw(rng, BATCH)
        class_logits, tomato_logits, mask_logits = network(crops)

        # A label may be a set ("some virus"): the loss asks for the set's total chance.
        possible = tensor([[name in leaf.classes for name in CLASSES] for leaf in leaves])
        log_chances = class_logits.log_softmax(1)
        naming = -log_chances.masked_fill(~possible, -1e4).logsumexp(1).mean()
        smoothing = -log_chances.mean()

        tomato = functional.binary_cross_entropy_with_logits(
            tomato_logits,
            tensor([bool(leaf.tomato) for leaf in leaves]).float(),
            weight=tensor([leaf.tomato is not None for leaf in leaves]).float(),
        )
        loss: Tensor = naming + 0.05 * smoothing + 0.7 * tomato
        return loss + 0.7 * mask_loss(mask_logits, masks, leaves)
