"""Layers that the networks share. Each network takes batches of 8-bit RGB pixels, channels last."""

from collections.abc import Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional


def normalise(pixels: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """ImageNet's scaling, which every pretrained backbone here expects."""
    mean = torch.tensor([123.7, 116.3, 103.5], dtype=dtype, device=pixels.device)
    deviation = torch.tensor([58.4, 57.1, 57.4], dtype=dtype, device=pixels.device)
    return ((pixels.to(dtype) - mean) / deviation).permute(0, 3, 1, 2)


def embedding(whole: Tensor, patches: Tensor, attention: Tensor) -> Tensor:
    """What a leaf looks like: mostly the patches that a head attends to, and a little the rest."""
    return ((attention * patches).sum(1) + 0.35 * whole).float()


def convolution(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Decoder(nn.Module):
    """Carries coarse features down to the finest of the levels it is given, finest first."""

    def __init__(
        self, channels: Sequence[int], widths: Sequence[int], mode: str = "nearest"
    ) -> None:
        super().__init__()
        self.mode = mode
        self.lateral = nn.ModuleList(map(convolution, channels, widths, [1] * len(widths)))
        self.mix = nn.ModuleList(map(convolution, widths, [widths[0], *widths[:-1]]))

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        carried: Tensor = self.mix[-1](self.lateral[-1](levels[-1]))
        for index in reversed(range(len(levels) - 1)):
            finer = functional.interpolate(carried, size=levels[index].shape[-2:], mode=self.mode)
            carried = self.mix[index](finer + self.lateral[index](levels[index]))
        return carried


class Backbone(nn.Module):
    """A timm network's features at strides 2, 4, 8, 16 and 32."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        body: Any = timm.create_model(name, pretrained=pretrained, features_only=True)
        self.body = body
        self.channels: list[int] = body.feature_info.channels()

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return list(self.body(normalise(pixels, self.body.conv_stem.weight.dtype)))
