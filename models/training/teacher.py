"""A large, slow network that outlines the tomato leaves and lesions which nobody labelled.

People's lesion masks exist only for other crops. Frozen DINOv2 features carry them over to tomato
far better than a small network can, so the small one learns from this teacher's masks.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn

from models.bundle.backbones import DINOV2_SMALL
from models.networks.hub import verified_backbone
from models.networks.layers import Decoder, convolution, normalise
from models.training.crops import CROP_PX, LeafSampler, known_masks, mask_loss
from models.training.device import frozen_dtype, mixed_precision, tensor
from models.training.leaves import SPOTTED, Leaf

BATCH = 12
# Chosen on the severity validation set: at zero the teacher misses pale blotches.
LESION_LOGIT = -2.0
SHARES = {
    "coffee": 18, "grape": 7, "mixed": 20, "lesion-boxes": 8, "painted": 22, "lab": 12, "field": 13,
}  # fmt: skip


class MaskTeacher(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.frozen: Any = timm.create_model(
            DINOV2_SMALL.name,
            pretrained=True,
            pretrained_cfg_overlay={"file": verified_backbone(DINOV2_SMALL)},
            img_size=CROP_PX,
        )
        self.frozen.requires_grad_(False).to(frozen_dtype())
        self.detail = nn.ModuleList([convolution(3, 16), convolution(16, 32)])
        self.decoder = Decoder([16, 32, 3 * 384], [16, 32, 96])
        self.masks = nn.Conv2d(16, 2, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        levels = [normalise(pixels, frozen_dtype())]
        deep = self.frozen.forward_intermediates(
            levels[0], [2, 5, 8], norm=True, stop_early=True, intermediates_only=True
        )
        for layer in self.detail:
            levels.append(layer(nn.functional.avg_pool2d(levels[-1], 2)))
        logits: Tensor = self.masks(self.decoder([*levels[1:], torch.cat(deep, 1)]))
        return logits.float()


class TeacherLoss:
    def __init__(self, leaves: Sequence[Leaf]) -> None:
        usable = [
            leaf
            for leaf in leaves
            if leaf.outline is not None or leaf.lesions is not None or leaf.source == "canopy"
        ]
        self.sampler = LeafSampler(usable, SHARES, poor=0.3)

    def __call__(self, network: nn.Module, rng: np.random.Generator) -> Tensor:
        leaves, crops, masks = self.sampler.draw(rng, BATCH)
        return mask_loss(network(crops), masks, known_masks(leaves))


@torch.no_grad()
def complete_masks(teacher: MaskTeacher, leaves: Sequence[Leaf]) -> None:
    """Give the teacher's masks to the tomato leaves with a lesion-forming disease."""
    lacking = [
        leaf
        for leaf in leaves
        if leaf.source in ("lab", "field", "field-2", "taiwan") and leaf.classes[0] in SPOTTED
    ]
    for start in range(0, len(lacking), BATCH):
        batch = lacking[start : start + BATCH]
        crops = [
            cv2.resize(leaf.pixels, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
            for leaf in batch
        ]
        with mixed_precision():
            logits = teacher(tensor(crops)).permute(0, 2, 3, 1).cpu().numpy()
        for leaf, small in zip(batch, logits, strict=True):
            full = cv2.resize(small, leaf.pixels.shape[1::-1])
            leaf.lesions = full[..., 1] > LESION_LOGIT
            if leaf.outline is None and leaf.source == "lab":
                leaf.outline = full[..., 0] > 0
