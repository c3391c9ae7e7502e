"""Decides what can be said of a leaf, given how sure the reader is."""

import numpy as np

from models.arrays import Floats, Mask
from models.bundle import Manifest
from models.classes import HEALTHY
from models.findings import Outcome


def class_chances(logits: Floats, readable: Mask, manifest: Manifest) -> Floats:
    """Calibrated chances for the leaves of one photo.

    A plant's leaves tend to share a disease, so a leaf's `readable` neighbours sway which one it
    is given. They never change its chance of being healthy, and their pull is bounded, so a leaf
    that clearly has another disease keeps it.
    """
    calibration = manifest.calibration
    chances = np.exp((logits - logits.max(axis=1, keepdims=True)) / calibration.temperature)
    chances /= chances.sum(axis=1, keepdims=True)
    sick = np.array(manifest.classes) != HEALTHY
    own = chances[:, sick]
    votes = own * readable[:, None]
    neighbours = votes.sum(axis=0) - votes
    prior = neighbours / (neighbours.sum(axis=1, keepdims=True) + 1) + 1 / sick.sum()
    swayed = own * prior**calibration.context_weight
    scale = own.sum(axis=1, keepdims=True) / np.maximum(swayed.sum(axis=1, keepdims=True), 1e-30)
    chances[:, sick] = swayed * scale
    return chances


def decide(
    chances: Floats, usable: bool, tomato: bool, manifest: Manifest
) -> tuple[Outcome, str | None, float]:
    """A leaf's outcome, its diagnosis if it has one, and the confidence in that answer."""
    calibration = manifest.calibration
    likeliest, confidence = manifest.classes[int(chances.argmax())], float(chances.max())
    healthy = float(chances[manifest.classes.index(HEALTHY)])
    if not usable:
        return "unusable", None, confidence
    if not tomato:
        return "not_tomato", None, confidence
    if likeliest == HEALTHY and healthy >= calibration.healthy_above:
        return "diagnosed", HEALTHY, confidence
    if 1 - healthy < calibration.diseased_above:
        return "uncertain", None, confidence
    if likeliest != HEALTHY and confidence >= calibration.named_above:
        return "diagnosed", likeliest, confidence
    return "diseased", None, 1 - healthy
