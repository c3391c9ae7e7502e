"""What the networks make of a leaf, and which leaves get a second and a third opinion."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.boxes import areas_xyxy
from models.bundle import Manifest
from models.classes import HEALTHY
from models.crops import Crop
from models.quality import is_usable, measure_quality, tinted_leaves

# A later, stronger network's share in a leaf's logits. Those before it have the rest.
LATER_SAY = 0.6
SURELY_HEALTHY = 0.8
OTHER_PLANT_LOGIT = -1
# The expert costs ten times the other networks together. A photo's other sick leaves learn from
# these through their context.
EXPERT_LEAVES = 6


@dataclass(kw_only=True)
class Reading:
    """The networks' answers are raw logits."""

    crop: Crop
    score: float
    measures: dict[str, float]
    usable: bool
    tinted: bool
    classes: Floats
    tomato: float = 20
    """A bundle that cannot tell takes every leaf for its crop's."""
    masks: Floats | None = None
    spots: tuple[Floats, Floats] | None = None
    """Chances of lesions, and their boxes as shares of the crop."""
    named_by: int = 0
    screened_by: int = 0

    def hear(
        self, classes: Floats, tomato: float | None = None, masks: Floats | None = None
    ) -> None:
        self.classes += (LATER_SAY if self.named_by else 1) * (classes - self.classes)
        self.named_by += 1
        if tomato is not None:
            self.tomato += (LATER_SAY if self.screened_by else 1) * (float(tomato) - self.tomato)
            self.screened_by += 1
        if masks is not None:
            self.masks = (
                masks if self.masks is None else self.masks + LATER_SAY * (masks - self.masks)
            )


def blank_readings(crops: Sequence[Crop], scores: Floats, manifest: Manifest) -> list[Reading]:
    """One photo's leaves, before any network has seen them."""
    measures = measure_quality(crops)
    return [
        Reading(
            crop=crop,
            score=float(score),
            measures=its,
            usable=is_usable(crop, its),
            tinted=tinted,
            classes=np.zeros(len(manifest.classes), np.float32),
        )
        for crop, score, its, tinted in zip(
            crops, scores, measures, tinted_leaves(measures), strict=True
        )
    ]


def doubtful(readings: Iterable[Reading], manifest: Manifest) -> list[Reading]:
    at = manifest.classes.index(HEALTHY)
    return [
        each
        for each in readings
        if each.classes[at] - np.logaddexp.reduce(each.classes) < np.log(SURELY_HEALTHY)
    ]


def for_expert(readings: Sequence[Reading], manifest: Manifest) -> list[Reading]:
    """The largest and clearest of one photo's leaves that may be sick."""
    worth = (
        each
        for each in readings
        if each.usable and not each.tinted and each.tomato > OTHER_PLANT_LOGIT
    )
    return sorted(
        doubtful(worth, manifest),
        key=lambda each: -each.score * areas_xyxy(np.array([each.crop.box], np.float32))[0] ** 0.5,
    )[:EXPERT_LEAVES]
