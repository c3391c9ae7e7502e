"""The segmenter's last round, in which the expert outlines whatever no label does."""

import numpy as np
import torch
from torch import Tensor, nn

from models.bundle.classes import CLASSES
from models.networks.expert import MaskHead
from models.training.augment import relight
from models.training.classification import BATCH, SEGMENTER_SHARES, classification_loss
from models.training.crops import known_masks, mask_loss, sampling_probabilities
from models.training.device import mixed_precision, tensor
from models.training.expert import Views

SHARES = SEGMENTER_SHARES | {"rated": 14, "foliage": 7}


class ImitationLoss:
    def __init__(self, mask_head: MaskHead, *views: Views) -> None:
        self.leaves = [leaf for each in views for leaf in each.leaves]
        self.crops = [crop for each in views for crop in each.crops]
        self.masks = np.concatenate([_completed_masks(mask_head, each) for each in views])
        self.probabilities = sampling_probabilities(self.leaves, SHARES)

    def __call__(self, network: nn.Module, rng: np.random.Generator) -> Tensor:
        chosen = rng.choice(len(self.leaves), BATCH, p=self.probabilities)
        crops, masks = [], []
        for at in chosen:
            step, turns = rng.choice([1, -1]), int(rng.integers(4))
            crop = np.ascontiguousarray(np.rot90(self.crops[at][::step], turns))
            crops.append(relight(rng, crop, cast=0.03) if rng.random() < 0.4 else crop)
            masks.append(np.rot90(self.masks[at][:, ::step], turns, (1, 2)))
        class_logits, tomato_logits, mask_logits = network(tensor(crops))
        leaves, all_known = [self.leaves[at] for at in chosen], tensor(np.ones((BATCH, 2), bool))
        class_loss = classification_loss(leaves, CLASSES, class_logits, tomato_logits)
        return class_loss + mask_loss(mask_logits, tensor(masks) / 255, all_known)


@torch.no_grad()
def _completed_masks(mask_head: MaskHead, views: Views) -> np.ndarray:
    """No lesion lies off the blade."""
    completed = []
    for start in range(0, len(views.leaves), BATCH):
        batch = np.s_[start : start + BATCH]
        with mixed_precision():
            features = views.features(range(len(views.leaves))[batch])
            taught = mask_head(tensor(views.crops[batch]), features) > 0
        known = known_masks(views.leaves[batch])[..., None, None]
        masks = torch.where(known, tensor(views.masks[batch]), 255 * taught.byte())
        masks[:, 1] = masks.amin(1)
        completed.append(masks.cpu().numpy())
    return np.concatenate(completed)
