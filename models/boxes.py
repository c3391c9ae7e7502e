"""Pure functions on arrays of `x0, y0, x1, y1` boxes."""

import numpy as np

from models.arrays import Floats, Mask


def areas_xyxy(boxes: Floats) -> Floats:
    return np.prod(np.maximum(boxes[..., 2:] - boxes[..., :2], 0), axis=-1)


def overlap_xyxy(first: Floats, second: Floats) -> Floats:
    """The area shared by each pair of boxes."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return areas_xyxy(np.concatenate([low, high], axis=-1))


def iou_xyxy(first: Floats, second: Floats) -> Floats:
    shared = overlap_xyxy(first, second)
    union = areas_xyxy(first)[:, None] + areas_xyxy(second)[None] - shared
    return (shared / np.maximum(union, 1e-6)).astype(np.float32)


def clip_xyxy(boxes: Floats, width: float, height: float) -> Floats:
    return np.clip(boxes, 0, np.array([width, height, width, height], np.float32))


def pad_xyxy(boxes: Floats, share: float) -> Floats:
    """Move each edge outwards by a share of the box's side."""
    margin = (boxes[..., 2:] - boxes[..., :2]) * np.float32(share)
    return boxes + np.concatenate([-margin, margin], axis=-1)


def bounds_xyxy(mask: Mask) -> Floats:
    """The smallest box around a mask that is not empty."""
    xs, ys = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    return np.array([xs[0], ys[0], xs[-1] + 1, ys[-1] + 1], np.float32)


def merge_xyxy(boxes: Floats, scores: Floats, same_iou: float = 0.5) -> tuple[Floats, Floats]:
    """Keep one box per object, best first, placed by a vote of the boxes that it suppresses."""
    order = np.argsort(-scores, kind="stable")
    boxes, scores = boxes[order], scores[order]
    merged, kept = [], []
    while len(boxes):
        iou = iou_xyxy(boxes[:1], boxes)[0]
        iou[0] = 1
        votes = np.where(iou > 0.65, scores**2, 0)
        merged.append(votes @ boxes / votes.sum())
        kept.append(scores[0])
        boxes, scores = boxes[iou <= same_iou], scores[iou <= same_iou]
    return np.array(merged, np.float32).reshape(-1, 4), np.array(kept, np.float32)
