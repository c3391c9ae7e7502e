"""Kusuma Kumari et al.'s six-layer CNN."""

from itertools import pairwise

from torch import Tensor, nn

INPUT_PX = 256
FILTERS = (16, 32, 64, 64, 64, 64)


class SixLayerCnn(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        # Pooling before the ReLU gives the same values for a quarter of its work.
        blocks = (
            nn.Sequential(nn.Conv2d(inputs, outputs, 3), nn.MaxPool2d(2), nn.ReLU())
            for inputs, outputs in pairwise((3, *FILTERS))
        )
        self.features = nn.Sequential(*blocks, nn.Flatten())
        self.head = nn.Sequential(
            nn.Linear(FILTERS[-1] * 2 * 2, 64), nn.ReLU(), nn.Linear(64, classes)
        )
        for layer in self.features.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.head(self.features(pixels.permute(0, 3, 1, 2) / 255)).float(),)
