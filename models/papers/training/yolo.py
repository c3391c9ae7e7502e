"""Anchors, batches and loss of the YOLOv3 lesion detector."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou, generalized_box_iou_loss

from models.arrays import Floats, Pixels
from models.boxes import moved_into_xyxy
from models.papers.training.boxed_leaves import BoxedLeaf
from models.papers.yolo import ANCHORS_PER_GRID, INPUT_PX, STRIDES_PX, LesionYolo
from models.training.augment import pick, relight
from models.training.device import tensor

BATCH = 12
# For small lesions, windows of a leaf teach as much as the whole and cost far less.
WINDOW_PX = 224
MIXED_SHARE = 0.3
IGNORED_IOU = 0.5
ALSO_ANSWERS_IOU = 0.45


def _shape_iou(sizes: Floats, anchors: Floats) -> Floats:
    shared = np.minimum(sizes[:, None], anchors).prod(axis=2)
    return np.asarray(shared / (sizes.prod(axis=1)[:, None] + anchors.prod(axis=1) - shared))


def cluster_anchors(sizes: Floats, count: int) -> Floats:
    """k-means with 1 - IoU as the distance. The smallest comes first."""
    ranked = sizes[np.argsort(sizes.prod(axis=1))]
    anchors = ranked[np.linspace(0, len(sizes) - 1, 2 * count + 1).astype(int)[1::2]]
    for _ in range(50):
        nearest = _shape_iou(sizes, anchors).argmax(axis=1)
        for at in np.unique(nearest):
            anchors[at] = sizes[nearest == at].mean(axis=0)
    return anchors[np.argsort(anchors.prod(axis=1))]


class YoloLoss:
    def __init__(
        self,
        leaves: Iterable[BoxedLeaf],
        network: LesionYolo,
        mixup: bool,
        giou: bool,
        window_px: int = WINDOW_PX,
    ) -> None:
        self.photos, self.mixup, self.giou, self.window_px = [], mixup, giou, window_px
        self.batch = math.ceil(BATCH * WINDOW_PX / window_px)
        for pixels, lesions in leaves:
            scale = np.tile(INPUT_PX / np.array(pixels.shape[1::-1], np.float32), 2)
            self.photos.append((cv2.resize(pixels, (INPUT_PX, INPUT_PX)), lesions * scale))
        boxes = np.concatenate([boxes for _, boxes in self.photos])
        self.anchors = cluster_anchors(boxes[:, 2:] - boxes[:, :2], len(network.anchors_px))
        network.anchors_px[:] = tensor(self.anchors)

    def __call__(self, network: LesionYolo, rng: np.random.Generator) -> Tensor:
        pictures, lesions, weights = zip(
            *(self._mixed(rng) for _ in range(self.batch)), strict=True
        )
        logits, boxes = network(tensor(pictures))
        losses = map(self._loss, logits, boxes, lesions, weights)
        return torch.stack(list(losses)).sum() / max(1, sum(map(len, lesions)))

    def _mixed(self, rng: np.random.Generator) -> tuple[Pixels, Floats, np.ndarray]:
        pixels, boxes = self._window(rng)
        if not (self.mixup and rng.random() < MIXED_SHARE):
            return pixels, boxes, np.ones(len(boxes))
        (other, others), share = self._window(rng), rng.beta(1.5, 1.5)
        blend = np.asarray(cv2.addWeighted(pixels, share, other, 1 - share, 0), np.uint8)
        weights = np.repeat([share, 1 - share], [len(boxes), len(others)])
        return blend, np.concatenate([boxes, others]), weights

    def _window(self, rng: np.random.Generator) -> tuple[Pixels, Floats]:
        pixels, boxes = pick(rng, self.photos)
        centre = rng.uniform(0.25, 0.75, 2) * INPUT_PX
        if len(boxes) and rng.random() < 0.7:
            centre = rng.choice(boxes)[:2] + rng.uniform(-0.35, 0.35, 2) * WINDOW_PX
        if self.window_px > WINDOW_PX:
            centre = rng.uniform(0.4, 0.6, 2) * INPUT_PX
        turn = np.diag(rng.choice([-1.0, 1.0], 2))[:: rng.choice([1, -1])]
        turn = turn * np.exp(rng.uniform(-0.2, 0.35) + rng.normal(0, 0.06, 2))
        shift = self.window_px / 2 - turn @ centre
        size, border = (self.window_px, self.window_px), cv2.BORDER_REPLICATE
        window = cv2.warpAffine(pixels, np.column_stack([turn, shift]), size, borderMode=border)
        seen, shares = moved_into_xyxy(boxes, turn, shift, size)
        return relight(rng, np.asarray(window, np.uint8), cast=0.04), seen[shares > 0.4]

    def _loss(self, logits: Tensor, boxes: Tensor, lesions: Floats, weights: np.ndarray) -> Tensor:
        wanted, counted = torch.zeros_like(logits), torch.ones_like(logits)
        misfit = boxes.new_zeros(())
        if len(lesions):
            cells, owners = self._answering(lesions)
            true, weight = tensor(lesions)[owners], tensor(weights[owners]).float()
            counted[box_iou(boxes.detach(), tensor(lesions)).amax(1) > IGNORED_IOU] = 0
            wanted[cells], counted[cells] = 1, weight
            if self.giou:
                each = generalized_box_iou_loss(boxes[cells], true)
            else:
                sizes = (true[:, 2:] - true[:, :2]).repeat(1, 2)
                each = ((boxes[cells] - true) / sizes).square().sum(1).clamp(max=4)
            misfit = (each * weight).sum()
        entropy = functional.binary_cross_entropy_with_logits(
            logits, wanted, counted, reduction="sum"
        )
        return 0.5 * entropy + misfit

    def _answering(self, lesions: Floats) -> tuple[list[int], np.ndarray]:
        """The outputs that answer for lesions, and the lesion of each: in the cell of its centre,
        the anchor that fits best and any others that fit well."""
        fits = _shape_iou(lesions[:, 2:] - lesions[:, :2], self.anchors)
        owners, anchors = np.nonzero(
            fits >= fits.max(axis=1, keepdims=True).clip(max=ALSO_ANSWERS_IOU)
        )
        strides = np.repeat(STRIDES_PX, ANCHORS_PER_GRID)
        sides = self.window_px // strides
        firsts = np.cumsum(sides**2) - sides**2
        x, y = ((lesions[owners, :2] + lesions[owners, 2:]) / 2 // strides[anchors, None]).T
        return (firsts[anchors] + y * sides[anchors] + x).astype(int).tolist(), owners
