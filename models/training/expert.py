"""Batches and losses of the expert's heads."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

from models.arrays import Pixels
from models.bundle.classes import HEALTHY
from models.networks.dinov2 import Dinov2Trunk
from models.networks.expert import ClassHead
from models.photo.imaging import resize
from models.training.augment import repeated
from models.training.classification import classification_loss
from models.training.crops import (
    CROP_PX,
    LeafSampler,
    known_masks,
    mask_loss,
    sampling_probabilities,
)
from models.training.device import tensor
from models.training.features import FeatureCache
from models.training.leaves import Leaf
from models.training.screening_views import canopy_view, grounds_among

IN_A_CANOPY = "in a canopy"
"""The source of field leaves that are shown again from afar. They teach classes, and no masks."""
VIEWS_PER_LEAF = {
    "field": 2, "field-2": 1.5, "lab": 1, "taiwan": 3.5, "canopy": 0.8, "other plants": 0.15,
    "clutter": 0.05, "lesion-boxes": 2, "mixed": 3, "coffee": 0.5, "grape": 3, "painted": 0.3,
    "drawn": 0.3, "rated": 3, "foliage": 0.25, IN_A_CANOPY: 0.45,
}  # fmt: skip
CLASS_HEAD_SHARES = {
    "field": 36, "field-2": 18, "lab": 22, "taiwan": 14, "canopy": 4, "other plants": 7,
    "lesion-boxes": 1, "painted": 1, "drawn": 2, "clutter": 1, IN_A_CANOPY: 25,
}  # fmt: skip
MASK_HEAD_SHARES = {
    "coffee": 12, "grape": 8, "mixed": 20, "lesion-boxes": 14, "painted": 18, "drawn": 5,
    "lab": 10, "field": 12, "field-2": 2, "taiwan": 2, "other plants": 2, "rated": 110,
    "foliage": 22,
}  # fmt: skip
FEWEST_VIEWS = 12


class Views:
    """Augmented crops that are drawn once, with the frozen backbone's features of each."""

    def __init__(
        self,
        leaves: Sequence[Leaf],
        views_per_leaf: Mapping[str, float],
        trunk: Dinov2Trunk,
        folder: Path,
        seed: int,
        share: float,
    ) -> None:
        """`views_per_leaf` gives each source's number of views, and `share` scales them all."""
        rng, sampler = np.random.default_rng(seed), LeafSampler(leaves, views_per_leaf, poor=0.6)
        wanted = [
            views_per_leaf[leaf.source]
            * leaf.clarity
            * (2 if (leaf.source, leaf.classes) == ("field", (HEALTHY,)) else 1)
            for leaf in leaves
        ]
        chosen = repeated(rng, wanted)
        chosen = rng.permutation(chosen)[: max(FEWEST_VIEWS, round(share * len(chosen)))]
        self.leaves = [leaves[at] for at in chosen]
        grounds = grounds_among(leaves)

        def view(leaf: Leaf) -> tuple[Pixels, Pixels]:
            crop, masks = sampler.view(rng, leaf)
            if leaf.source == IN_A_CANOPY:
                crop = resize(canopy_view(rng, leaf, grounds, far_share=1), CROP_PX, CROP_PX)
            return crop, masks

        self.crops, self.masks = zip(*map(view, self.leaves), strict=True)
        self.features = FeatureCache(trunk, self.crops, folder)


class ClassHeadLoss:
    def __init__(
        self,
        views: Views,
        class_head: ClassHead,
        shares: Mapping[str, float],
        classes: Sequence[str],
    ) -> None:
        self.views, self.classes = views, classes
        self.probabilities = sampling_probabilities(views.leaves, shares)
        patches = views.features(range(min(300, len(views.leaves))), -1)[:, 1:].float()
        class_head.centre[:], class_head.spread[:] = patches.mean((0, 1)), patches.std((0, 1))

    def __call__(self, network: ClassHead, rng: np.random.Generator) -> Tensor:
        chosen = rng.choice(len(self.probabilities), 32, p=self.probabilities).tolist()
        tokens = self.views.features(chosen, -1)
        # Hiding half the patches makes up a little for there being so few views.
        shown = [0, *1 + rng.permutation(tokens.shape[1] - 1)[: tokens.shape[1] // 2]]
        # So does hiding a few channels.
        kept = dropout(torch.ones_like(tokens[:, :1]), 0.15)
        tokens = (tokens[:, shown] - network.centre) * kept + network.centre
        leaves = [self.views.leaves[at] for at in chosen]
        return classification_loss(leaves, self.classes, *network(tokens)[:2])


class MaskHeadLoss:
    def __init__(self, *views: Views) -> None:
        self.labelled = [
            (each, at)
            for each in views
            for at, leaf in enumerate(each.leaves)
            if leaf.outline is not None or leaf.lesions is not None
        ]
        self.probabilities = sampling_probabilities(
            [each.leaves[at] for each, at in self.labelled], MASK_HEAD_SHARES
        )

    def __call__(self, network: nn.Module, rng: np.random.Generator) -> Tensor:
        drawn = rng.choice(len(self.labelled), 12, p=self.probabilities)
        chosen = [self.labelled[at] for at in drawn]
        features = torch.cat([views.features([at]) for views, at in chosen])
        logits = network(tensor([views.crops[at] for views, at in chosen]), features)
        masks = tensor([views.masks[at] for views, at in chosen]) / 255
        return mask_loss(logits, masks, known_masks([views.leaves[at] for views, at in chosen]))
