"""The one decision on a leaf. Each of its thresholds is in the bundle's manifest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.bundle.classes import HEALTHY
from models.bundle.manifest import Manifest
from models.pipeline.evidence import Evidence
from models.pipeline.findings import Outcome
from models.pipeline.severity import Measurement


class Decision(NamedTuple):
    outcome: Outcome
    confidence: float
    diagnosis: str | None = None
    rated: Measurement | None = None
    """The lesions that show a sick leaf to be sick, if it has any."""


def decide(
    evidence: Evidence, find_lesions: Callable[[], Measurement | None], manifest: Manifest
) -> Decision | None:
    """What can be said of a box, or None if it holds no leaf.

    A sick leaf shows something: lesions that can be drawn on it, or else the pattern of a virus or
    of mites over its whole blade. Blur resembles that pattern, so it counts only on a sharp leaf,
    or on a plant whose other leaves have it too.
    """
    limits, probabilities = manifest.calibration, evidence.classes
    likeliest, confidence = (
        manifest.classes[int(probabilities.argmax())],
        float(probabilities.max()),
    )
    healthy = float(probabilities[manifest.classes.index(HEALTHY)])
    if evidence.leaf <= limits.is_leaf_above:
        return None
    if not evidence.usable or evidence.readable <= limits.readable_above:
        return Decision("unusable", confidence)
    if evidence.tomato <= limits.tomato_above:
        return Decision("not_tomato", confidence)
    among_healthy = (
        limits.healthy_above - limits.healthy_context_weight * evidence.healthy_neighbours
    )
    healthy_above = min(limits.healthy_above, max(among_healthy, 0.5))
    if likeliest == HEALTHY and healthy >= healthy_above:
        return Decision("diagnosed", confidence, HEALTHY)
    if evidence.sick_leaf(manifest) < limits.diseased_above:
        return Decision("uncertain", confidence)

    measured = find_lesions()
    # A bundle that boxes lesions misses too many for their lack to mean anything.
    has_lesions = measured is not None and (
        measured.severity_pct >= limits.least_severity_pct or manifest.estimates_severity
    )
    lesionless = probabilities[np.isin(manifest.classes, manifest.without_lesions)].sum()
    has_pattern = lesionless > limits.pattern_above and (
        evidence.sharpness > limits.pattern_sharpness_above
        or evidence.lesionless_neighbours > limits.pattern_neighbours_above
    )
    rated = measured if has_lesions else None
    is_familiar = evidence.resemblance >= limits.resemblance_above
    if likeliest != HEALTHY and confidence >= limits.named_above and is_familiar:
        leaves_lesions = likeliest not in manifest.without_lesions
        shows_it = has_lesions if leaves_lesions else has_pattern
        # The networks that outline lesions were never shown a learnt class's.
        if shows_it or likeliest in manifest.learnt_classes:
            return Decision("diagnosed", confidence, likeliest, rated if leaves_lesions else None)
    if has_lesions or has_pattern:
        return Decision("diseased", 1 - healthy, None, rated)
    return Decision("uncertain", confidence)
