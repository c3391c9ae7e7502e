"""MobileNetV2, which both papers' detectors stand on."""

from typing import Any

import timm
from torch import Tensor, nn

BACKBONE = "mobilenetv2_100.ra_in1k"


class MobileNetV2(nn.Module):
    """Features at strides 8, 16 and 32. With `frozen`, the layers up to stride 8 do not learn."""

    channels = (32, 96, 320)

    def __init__(self, pretrained: bool, frozen: bool) -> None:
        super().__init__()
        body: Any = timm.create_model(
            BACKBONE, pretrained=pretrained, features_only=True, out_indices=(2, 3, 4)
        )
        self.body = body
        for layer in (body.conv_stem, body.bn1, *body.blocks[:3]) if frozen else ():
            layer.requires_grad_(False)

    def forward(self, normalised: Tensor) -> list[Tensor]:
        return list(self.body(normalised))
