"""The two networks that screen a box: whether it holds a readable tomato leaf, and a mark on it.

The screener is small and sees every box. The examiner, a head on DINOv2, carries over to new farms
far better, and sees the boxes that the screener leaves in doubt.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu

from models.bundle.backbones import HubBackbone
from models.networks.dinov2 import Dinov2Trunk
from models.networks.layers import Backbone, embedding

EXAMINER_BLOCKS = (7, 11)


class ScreeningHead(nn.Module):
    """Gives the logits of being one leaf, of being readable, of being tomato, and of a mark.

    Each patch votes for a mark, knowing what the rest of the leaf looks like, and the strongest
    votes decide. So one small spot is enough, and a mark has to be somewhere.
    """

    def __init__(
        self, channels: int, patches: int, width: int = 128, attention_maps: int = 4
    ) -> None:
        super().__init__()
        self.patch = nn.Linear(channels, width)
        self.position = nn.Parameter(torch.zeros(patches, width))
        self.attention = nn.Linear(width, attention_maps)
        self.context = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(attention_maps * width + channels, 2 * width), nn.GELU()
        )
        self.kind = nn.Linear(2 * width, 3)
        self.from_context = nn.Linear(2 * width, width)
        self.from_patch = nn.Linear(width, width)
        self.vote = nn.Linear(width, 1)

    def forward(self, whole: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """The four logits, and the leaf's embedding."""
        patches = gelu(self.patch(features) + self.position)
        pooled = self.attention(patches).softmax(1).transpose(1, 2) @ patches
        context = self.context(torch.cat([pooled.flatten(1), whole], 1))
        votes = self.vote(gelu(self.from_patch(patches) + self.from_context(context)[:, None]))
        marked = votes.float().logsumexp(1) - math.log(len(self.position))
        logits = torch.cat([self.kind(context).float(), marked], 1)
        return logits, embedding(whole, features, votes.softmax(1))


class LeafScreener(nn.Module):
    def __init__(self, backbone: str, input_px: int, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(backbone, pretrained)
        self.head = ScreeningHead(self.backbone.channels[-1], (input_px // 32) ** 2)

    def patches(self, pixels: Tensor) -> Tensor:
        patches: Tensor = self.backbone(pixels)[-1].flatten(2).transpose(1, 2)
        return patches

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        patches = self.patches(pixels)
        return self.head.forward(patches.mean(1), patches)


class ExaminerHead(nn.Module):
    """Standardises the trunk's features, a few channels of which dwarf the rest."""

    centre: Tensor
    spread: Tensor

    def __init__(self, channels: int, patches: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.screening = ScreeningHead(channels, patches)

    def standardised(self, features: Tensor) -> Tensor:
        """By crop, token and channel, with the tapped blocks side by side."""
        return (features.transpose(1, 2).flatten(2) - self.centre) / self.spread

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.standardised(features)
        if self.training:  # With so few views, the head would otherwise learn them by heart.
            tokens = tokens * dropout(torch.ones_like(tokens[:, :1]), 0.25)
        return self.screening.forward(tokens[:, 0], tokens[:, 1:])


class LeafExaminer(nn.Module):
    """Only `heads` is in a bundle. The trunk comes from the model hub."""

    def __init__(self, backbone: HubBackbone, input_px: int) -> None:
        super().__init__()
        self.trunk = Dinov2Trunk(backbone, input_px, EXAMINER_BLOCKS)
        channels = len(EXAMINER_BLOCKS) * self.trunk.body.embed_dim
        self.heads = ExaminerHead(channels, self.trunk.body.patch_embed.num_patches)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.heads.forward(self.trunk(pixels))
