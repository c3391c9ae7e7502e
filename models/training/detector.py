"""Batches and loss of the leaf detector. Every plant's leaves are one class."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from models.arrays import Floats, Mask, Pixels
from models.boxes import areas_xyxy, clip_xyxy, overlap_xyxy
from models.datasets import fill_outline, read_class_folders, read_coco, read_pixels
from models.networks import DETECTOR_STRIDE_PX
from models.render.leaf import draw_leaflet
from models.render.lesions import LOOKS, paint_lesions
from models.render.scene import draw_soil, lay_leaf
from models.training.augment import degrade, pick, relight
from models.training.loop import tensor

SIDE_PX = 384
BATCH = 10
GREY = (114, 114, 114)
NO_BOXES = np.zeros((0, 4), np.float32)

Scene = tuple[Pixels, Floats]


class DetectorLoss:
    def __init__(self, data: Path) -> None:
        rng = np.random.default_rng(0)
        self.tomato: list[Scene] = []
        self.other: list[Scene] = []
        for photo in read_coco(data / "field/train.json"):
            (self.tomato if photo.tomato else self.other).append(
                (read_pixels(photo.path), photo.boxes)
            )
        self.fruit = [
            read_pixels(path)
            for path, label in read_class_folders(data / "canopy/train")
            if label == "not_a_leaf"
        ]
        self.cutouts: list[tuple[Pixels, Mask]] = []
        for photo in read_coco(data / "lab/outlines.json"):
            pixels = read_pixels(photo.path)
            self.cutouts.append((pixels, fill_outline(photo.outlines[0], pixels.shape)))
        for _ in range(len(self.cutouts) // 3):
            pixels, outline = draw_leaflet(rng)
            if rng.random() < 0.5:
                pixels, _ = paint_lesions(rng, pixels, outline, pick(rng, list(LOOKS)))
            self.cutouts.append((pixels, outline))

    def __call__(self, network: nn.Module, rng: np.random.Generator) -> Tensor:
        scenes = [self._scene(rng) for _ in range(BATCH)]
        logits, distances = network(tensor([pixels for pixels, _ in scenes]))
        assigned = [_assign(boxes) for _, boxes in scenes]
        wanted, weights = (tensor(part) for part in zip(*assigned, strict=True))
        return _loss(logits, distances, wanted, weights)

    def _scene(self, rng: np.random.Generator) -> Scene:
        kind = rng.random()
        if kind < 0.08:
            pixels, boxes = self._pasted(rng)
        elif kind < 0.35:
            pixels, boxes = self._mosaic(rng)
        else:
            pixels, boxes = self._view(rng, SIDE_PX, SIDE_PX)
        pixels = relight(rng, pixels, cast=0.25 if rng.random() < 0.15 else 0.06)
        return degrade(rng, pixels, 0.4) if rng.random() < 0.15 else pixels, boxes

    def _view(self, rng: np.random.Generator, width: int, height: int) -> Scene:
        """A field photo, turned, stretched and shifted into a frame."""
        pixels, boxes = pick(rng, self.tomato if rng.random() < 0.55 else self.other)
        size = np.array(pixels.shape[1::-1])
        stretch = np.exp(rng.normal(0, 0.14) * np.array([1, -1]))
        scale = max(width, height) / size.max() * np.exp(rng.uniform(-0.3, 0.35)) * stretch
        resized = cv2.resize(pixels, None, fx=scale[0], fy=scale[1], interpolation=cv2.INTER_LINEAR)
        turn = np.diag(rng.choice([-1.0, 1.0], 2))[:: rng.choice([1, 1, -1])]
        slack = np.abs(np.abs(turn) @ (size * scale) - (width, height)) / 2
        shift = np.array([width, height]) / 2 + rng.uniform(-slack, slack)
        shift = np.round(shift - turn @ (size * scale / 2))
        framed = cv2.warpAffine(
            resized,
            np.column_stack([turn, shift]),
            (width, height),
            flags=cv2.INTER_NEAREST,
            borderValue=GREY,
        )
        corners = (boxes.reshape(-1, 2, 2) * scale) @ turn.T + shift
        whole = np.concatenate([corners.min(axis=1), corners.max(axis=1)], 1).astype(np.float32)
        seen = clip_xyxy(whole, width, height)
        return np.asarray(framed, np.uint8), seen[areas_xyxy(seen) > 0.3 * areas_xyxy(whole)]

    def _mosaic(self, rng: np.random.Generator) -> Scene:
        pixels = np.empty((SIDE_PX, SIDE_PX, 3), np.uint8)
        x, y = rng.integers(SIDE_PX // 3, 2 * SIDE_PX // 3, 2)
        boxes = [NO_BOXES]
        for left, right in ((0, x), (x, SIDE_PX)):
            for top, bottom in ((0, y), (y, SIDE_PX)):
                size = (int(right - left), int(bottom - top))
                if rng.random() < 0.08:
                    pixels[top:bottom, left:right] = cv2.resize(pick(rng, self.fruit), size)
                    continue
                pixels[top:bottom, left:right], found = self._view(rng, *size)
                boxes.append(found + np.array([left, top, left, top], np.float32))
        return pixels, np.concatenate(boxes)

    def _pasted(self, rng: np.random.Generator) -> Scene:
        """Leaves on soil. Unlike in the field photos, every leaf here has a box."""
        pixels, boxes = draw_soil(rng, SIDE_PX, SIDE_PX), NO_BOXES
        typical_px = np.exp(rng.uniform(np.log(40), np.log(170)))
        for _ in range(rng.integers(0, 3 + 900 // typical_px)):
            side_px, centre = int(typical_px * rng.uniform(0.7, 1.4)), rng.uniform(0, SIDE_PX, 2)
            trial = pixels.copy()
            box = lay_leaf(rng, trial, pick(rng, self.cutouts), tuple(centre), side_px)[None]
            if (overlap_xyxy(box, boxes)[0] < 0.3 * areas_xyxy(boxes)).all():
                pixels, boxes = trial, np.concatenate([boxes, box])
        return pixels, boxes


def _assign(boxes: Floats) -> tuple[Floats, Floats]:
    """For each cell, the distances to the edges of the leaf that it answers for, and its weight.

    The cells near a leaf's centre answer for it; where leaves overlap, the smaller one wins.
    """
    centres = (np.arange(SIDE_PX // DETECTOR_STRIDE_PX) + 0.5) * DETECTOR_STRIDE_PX
    x, y = np.meshgrid(centres, centres)
    distances = np.ones((*x.shape, 4), np.float32)
    weights = np.zeros(x.shape, np.float32)
    for x0, y0, x1, y1 in boxes[np.argsort(-areas_xyxy(boxes))]:
        reach = np.maximum(0.2 * np.array([x1 - x0, y1 - y0]), 0.75 * DETECTOR_STRIDE_PX)
        near = np.hypot((x - (x0 + x1) / 2) / reach[0], (y - (y0 + y1) / 2) / reach[1]) < 1
        distances[near] = np.stack([x - x0, y - y0, x1 - x, y1 - y], axis=-1)[near].clip(0.5)
        weights[near] = max(near.sum(), 1) ** -0.5
    return distances, weights


def _loss(logits: Tensor, distances: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    """GIoU for the boxes, and quality focal loss so that a score tells how well its box fits."""
    positive = weights > 0
    signs = distances.new_tensor([-1, -1, 1, 1])
    misfit = generalized_box_iou_loss(distances[positive] * signs, wanted[positive] * signs)
    quality = torch.zeros_like(logits)
    quality[positive] = (1 - misfit.detach()).clamp(min=0.1)
    focal = functional.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    focal = focal * (logits.sigmoid() - quality) ** 2 * torch.where(positive, weights, 0.15)
    total = weights.sum().clamp(min=1)
    loss: Tensor = (2 * focal.sum() + 2 * (misfit * weights[positive]).sum()) / total
    return loss
