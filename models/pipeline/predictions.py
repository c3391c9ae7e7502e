"""What each network predicts for one box, and how their predictions are blended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Pixels
from models.bundle.classes import HEALTHY
from models.bundle.lessons import SCREENING_LOGITS
from models.bundle.manifest import Calibration, Manifest, Role
from models.pipeline.cropping import Crop, crop_leaf
from models.pipeline.detection import Detections
from models.pipeline.quality import is_usable, measure_quality

# Stands for a question that none of a bundle's networks is asked.
CERTAIN_LOGIT = 20.0
# A learnt class starts this far below all the others together, and only its lessons raise it.
LEARNT_CLASS_LOGIT = -5.0


class Screening(NamedTuple):
    """Logits, in the order that the screener and the examiner give them."""

    leaf: float
    readable: float
    tomato: float
    marked: float


@dataclass(kw_only=True)
class Prediction:
    """Each network's raw logits are kept apart, in the order that the networks ran."""

    crop: Crop
    score: float
    measures: dict[str, float]
    usable: bool
    screenings: dict[Role, Screening] = field(default_factory=dict)
    class_logits: dict[Role, Floats] = field(default_factory=dict)
    tomato_logits: dict[Role, Floats] = field(default_factory=dict)
    mask_logits: dict[Role, Floats] = field(default_factory=dict)
    lesion_boxes: Detections | None = None
    """The lesion detector's candidates. The boxes are shares of the crop."""
    embeddings: dict[Role, Floats] = field(default_factory=dict)
    screening_shift: Floats = field(default_factory=lambda: np.zeros(SCREENING_LOGITS, np.float32))
    class_shifts: dict[Role, Floats] = field(default_factory=dict)
    """With `screening_shift`, what the bundle's lessons add to the logits."""
    resemblance: Floats | None = None
    """How like each class's known leaves it is. Only a leaf that the expert saw has it."""

    def classes(self, manifest: Manifest) -> Floats:
        if not self.class_logits:
            return np.zeros(len(manifest.classes), np.float32)
        logits = with_learnt_classes(_blend(self.class_logits, manifest.calibration), manifest)
        return reduce(np.add, self.class_shifts.values(), logits)

    def masks(self, calibration: Calibration) -> Floats | None:
        """Logits of the blade and of its lesions."""
        masks = dict(self.mask_logits)
        if "expert" in masks:
            bias = np.array([0, calibration.expert_lesion_bias], np.float32)
            masks["expert"] = masks["expert"] + bias[:, None, None]
        return _blend(masks, calibration) if masks else None

    def sick_logit(self, manifest: Manifest) -> float:
        """What the networks that name diseases say of the leaf's having any."""
        logits = self.classes(manifest) / manifest.calibration.temperature
        healthy = np.array(manifest.classes) == HEALTHY
        return float(np.logaddexp.reduce(logits[~healthy]) - logits[healthy][0])

    def screened(self, manifest: Manifest) -> Screening:
        return Screening(*(self._screened_by_networks(manifest) + self.screening_shift).tolist())

    def _screened_by_networks(self, manifest: Manifest) -> Screening:
        """The examiner overrules the screener, and alone decides what is tomato.

        A bundle with neither takes every box for a leaf, and asks its classifiers the rest.
        """
        screening = self.screenings.get("examiner") or self.screenings.get("screener")
        if screening and "examiner" in manifest.networks:
            return screening
        if screening:
            # The screener alone tells tomato from other plants poorly.
            opinions = [screening.tomato, *map(float, self.tomato_logits.values())]
            return screening._replace(tomato=sum(opinions) / len(opinions))
        tomato = CERTAIN_LOGIT
        if self.tomato_logits:
            tomato = float(_blend(self.tomato_logits, manifest.calibration))
        return Screening(CERTAIN_LOGIT, CERTAIN_LOGIT, tomato, self.sick_logit(manifest))


def with_learnt_classes(logits: Floats, manifest: Manifest) -> Floats:
    """Widens the networks' logits, of one leaf or of several, to all of the bundle's classes."""
    if not manifest.learnt_classes:
        return logits
    sick = logits[..., np.array(manifest.trained_classes) != HEALTHY]
    learnt = np.logaddexp.reduce(sick, axis=-1, keepdims=True) + np.float32(LEARNT_CLASS_LOGIT)
    return np.concatenate([logits, *[learnt] * len(manifest.learnt_classes)], axis=-1)


def _blend(logits: Mapping[Role, Floats], calibration: Calibration) -> Floats:
    """Each later, stronger network takes its share from those before it."""
    weight = np.float32(calibration.ensemble_weight)
    return reduce(lambda before, later: before + weight * (later - before), logits.values())


def start_predictions(pixels: Pixels, found: Detections, crop_px: int) -> list[Prediction]:
    """Crops one photo's boxes and measures their quality. No network has seen them yet."""
    crops = [crop_leaf(pixels, box, crop_px) for box in found.boxes]
    return [
        Prediction(crop=crop, score=score, measures=measures, usable=is_usable(crop, measures))
        for crop, score, measures in zip(
            crops, found.scores.tolist(), measure_quality(crops), strict=True
        )
    ]
