"""The obvious way to do the job: fp32 PyTorch, one photo and one leaf at a time.

Its weights are untrained, which spares it most post-processing. It reads photos from memory and
stores nothing. Prints its photos per second.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch
from torchvision import models
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.ops import MultiScaleRoIAlign

from benchmarks.workload import fixed_boxes


def as_input(pixels: np.ndarray, width: int, height: int) -> torch.Tensor:
    return torch.from_numpy(cv2.resize(pixels, (width, height))).permute(2, 0, 1)[None] / 255


@torch.inference_mode()
def photos_per_second(jpegs: list[bytes]) -> float:
    trunk = models.mobilenet_v2().features
    trunk.out_channels = 1280
    detector = FasterRCNN(
        trunk,
        num_classes=2,
        min_size=600,
        max_size=800,
        rpn_anchor_generator=AnchorGenerator(((32, 64, 128, 256, 512),), ((0.5, 1.0, 2.0),)),
        box_roi_pool=MultiScaleRoIAlign(["0"], 7, 2),
    ).eval()
    classifier = models.mobilenet_v3_small(num_classes=13).eval()
    lesion_finder = models.mobilenet_v2().features.eval()

    def diagnose(jpeg: bytes) -> None:
        pixels = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))
        detector(as_input(pixels, 800, 600))
        for x0, y0, x1, y1 in fixed_boxes(*pixels.shape[1::-1]).astype(int):
            classifier(as_input(pixels[y0:y1, x0:x1], 448, 448))
            lesion_finder(as_input(pixels[y0:y1, x0:x1], 416, 416))

    diagnose(jpegs[0])
    started = time.perf_counter()
    for jpeg in jpegs:
        diagnose(jpeg)
    return len(jpegs) / (time.perf_counter() - started)


if __name__ == "__main__":
    print(photos_per_second([Path(name).read_bytes() for name in sys.argv[1:]]))
