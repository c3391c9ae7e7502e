"""Decides what can be said of a leaf, given how sure the reader is."""

import numpy as np

from models.arrays import Floats, Mask
from models.bundle import Manifest
from models.classes import HEALTHY
from models.findings import Outcome

VISIBLE_SEVERITY_PCT, PLAIN_SEVERITY_PCT = 1, 5
SURELY_SICK = 0.95
SURE_WHEN_TINTED = 0.9
SURE_ALONE = 0.7


def class_chances(logits: Floats, readable: Mask, manifest: Manifest) -> Floats:
    """Calibrated chances for the leaves of one photo.

    A plant's leaves tend to share a disease, so a leaf's `readable` neighbours sway which one it
    is given. They never change its chance of being healthy, and a leaf that clearly has one
    disease keeps its own chances.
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
    chances[:, sick] = np.where(own.max(axis=1, keepdims=True) >= SURE_ALONE, own, swayed * scale)
    return chances


def decide(
    chances: Floats, usable: bool, tomato: bool, manifest: Manifest, tinted: bool = False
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
    named_above = max(calibration.named_above, SURE_WHEN_TINTED * tinted)
    if likeliest != HEALTHY and confidence >= named_above:
        return "diagnosed", likeliest, confidence
    if tinted:  # Under grow lights, a healthy leaf's gloss passes for a disease of no one kind.
        return "uncertain", None, confidence
    return "diseased", None, 1 - healthy


def has_symptoms(chances: Floats, severity_pct: float, manifest: Manifest) -> bool:
    """Whether a leaf that fits no one disease shows lesions, or looks like a virus or mites.

    A leaf unlike any in training spreads its chances over all the diseases, which then add up to
    nearly 1 with no evidence for any of them.
    """
    lesionless = chances[np.isin(manifest.classes, manifest.without_lesions)].sum()
    # Glints and dry tips give a healthy leaf a few percent of lesions.
    sure = 1 - chances[manifest.classes.index(HEALTHY)] >= SURELY_SICK
    least_pct = VISIBLE_SEVERITY_PCT if sure else PLAIN_SEVERITY_PCT
    # Boxes miss too many lesions for their lack to mean anything.
    shown = severity_pct >= least_pct or manifest.estimates_severity
    return bool(shown or lesionless > 0.5)
