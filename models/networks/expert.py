"""The expert: small trained heads on a large frozen backbone, which comes from the model hub."""

import torch
from torch import Tensor, nn

from models.bundle.backbones import HubBackbone
from models.networks.dinov2 import Dinov2Trunk
from models.networks.layers import Decoder, convolution, embedding, normalise

# The last two of DINOv2's twelve blocks add nothing on validation data.
EXPERT_BLOCKS = (4, 9)
WIDTH = 768


class ClassHead(nn.Module):
    """Learns which patches to look at, since a few spots decide a leaf's class."""

    centre: Tensor
    spread: Tensor

    def __init__(self, classes: int, width: int = 256, attention_maps: int = 4) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(WIDTH))
        self.register_buffer("spread", torch.ones(WIDTH))
        self.patch = nn.Sequential(nn.Linear(WIDTH, width), nn.GELU())
        self.attention = nn.Linear(width, attention_maps)
        self.from_patches = nn.Sequential(
            nn.Dropout(0.3), nn.Linear(width * attention_maps, classes + 1)
        )
        self.from_whole = nn.Sequential(nn.Dropout(0.5), nn.Linear(2 * WIDTH, classes + 1))

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of each class and of being tomato, and the leaf's embedding."""
        tokens = (tokens - self.centre.to(tokens.dtype)) / self.spread.to(tokens.dtype)
        patches = self.patch(tokens[:, 1:])
        attention = self.attention(patches).softmax(1)
        pooled = attention.transpose(1, 2) @ patches
        whole = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        logits = (self.from_patches(pooled.flatten(1)) + 0.3 * self.from_whole(whole)).float()
        look = embedding(tokens[:, 0], tokens[:, 1:], attention.mean(2, keepdim=True))
        return logits[:, :-1], logits[:, -1], look


class MaskHead(nn.Module):
    """The features say what is a lesion, and the pixels where its edge is."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(nn.Conv2d(3, 16, 4, 2, 1), nn.ReLU(), convolution(16, 16))
        self.coarse = nn.Sequential(nn.AvgPool2d(2), convolution(16, 32))
        self.decoder = Decoder([16, 32, len(EXPERT_BLOCKS) * WIDTH], [16, 32, 96], "bilinear")
        self.masks = nn.Conv2d(16, 2, 1)

    def forward(self, pixels: Tensor, features: Tensor) -> Tensor:
        fine = self.fine(normalise(pixels))
        patches = features[:, :, 1:].transpose(1, 2).flatten(2)
        side = pixels.shape[1] // 14
        deep = torch.unflatten(patches, 1, (side, side)).permute(0, 3, 1, 2)
        logits: Tensor = self.masks(self.decoder([fine, self.coarse(fine), deep]))
        return logits.float()


class LeafExpert(nn.Module):
    """Gives the segmenter's outputs, and then an embedding. Only `heads` are in a bundle."""

    def __init__(self, backbone: HubBackbone, input_px: int, classes: int) -> None:
        super().__init__()
        self.trunk = Dinov2Trunk(backbone, input_px, EXPERT_BLOCKS)
        self.class_head, self.mask_head = ClassHead(classes), MaskHead()
        # Bundles store the heads' weights under these two keys.
        self.heads = nn.ModuleDict({"namer": self.class_head, "outliner": self.mask_head})

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        features = self.trunk(pixels)
        classes, tomato, look = self.class_head(features[:, -1])
        return classes, tomato, self.mask_head(pixels, features), look
