"""Chooses a bundle's temperature and thresholds on validation data."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from models.arrays import Floats, sigmoid
from models.bundle import Calibration, ErrorRate, Manifest
from models.classes import HEALTHY
from models.datasets import (
    LabelledPhoto,
    read_class_folders,
    read_coco,
    read_mask_pairs,
    read_pixels,
)
from models.detection import Detections
from models.diagnosis import class_chances
from models.evaluation import diagnoses
from models.evaluation.answers import NOT_A_LEAF
from models.evaluation.detection import LOWEST_SCORE
from models.evaluation.suite import evaluate
from models.metrics import concordance, precision_recall, score_hits
from models.pipeline import Pipeline, Reading, whole_frame
from models.severity import measure

FALSE_ALARMS = 0.03
MISSED_DISEASE = 0.04
RIGHT_WHEN_NAMED = 0.85
RECORDED = {
    "healthy_called_diseased": (diagnoses.FALSE_ALARMS, diagnoses.POOLED),
    "diseased_called_healthy": (diagnoses.MISSED_DISEASE, diagnoses.POOLED),
    "right_among_diagnosed": (diagnoses.RIGHT_WHEN_DIAGNOSED, diagnoses.FOUND),
}

Group = tuple[list[Reading], list[str]]
"""One photo's leaves and their labels."""


def calibrate(pipeline: Pipeline, data: Path) -> Calibration:
    """Lab leaves are left out of all but severity: they are far easier than any field's."""
    photos = read_coco(data / "field/val.json")
    field = [_read_labelled(pipeline, photo) for photo in photos if photo.tomato]
    groups = field + [
        ([_read_cropped(pipeline, path)], [label])
        for source in ("taiwan", "canopy")
        for path, label in read_class_folders(data / source / "val")
        if label != NOT_A_LEAF
    ]
    others = [_read_labelled(pipeline, photo) for photo in photos if not photo.tomato]

    candidates = [
        pipeline.bundle.manifest.model_copy(
            update={"calibration": Calibration(temperature=tenths / 10, context_weight=halves / 2)}
        )
        for tenths in range(7, 26)
        for halves in range(4)
    ]
    manifest = min(candidates, key=lambda each: _surprise(*_chances(groups, each), each))
    chances, labels = _chances(groups, manifest)
    healthy = chances[:, manifest.classes.index(HEALTHY)]
    thresholds = {
        "leaf_above": _leaf_above(pipeline, [photo for photo in photos if photo.tomato]),
        "tomato_above": _equal_error(_tomato_chances(groups), _tomato_chances(others)),
        "healthy_above": max(0.3, np.quantile(healthy[labels != HEALTHY], 1 - MISSED_DISEASE)),
        "diseased_above": max(0.5, np.quantile(1 - healthy[labels == HEALTHY], 1 - FALSE_ALARMS)),
        "named_above": _named_above(*_chances(field, manifest), manifest),
        "lesion_above": _lesion_above(pipeline, data / "evaluation-only/severity/val"),
    }
    rounded = {
        name: round(float(np.clip(value, 0.01, 0.99)), 3) for name, value in thresholds.items()
    }
    return manifest.calibration.model_copy(update=rounded)


def error_rates(pipeline: Pipeline, data: Path) -> dict[str, ErrorRate]:
    figures = {(each.name, each.data): each for each in evaluate(pipeline, data, "val").figures}
    return {
        key: ErrorRate(share=round(figure.value, 4), leaves=figure.sample)
        for key, which in RECORDED.items()
        if (figure := figures[which]).value is not None
    }


def _read_labelled(pipeline: Pipeline, photo: LabelledPhoto) -> Group:
    given = Detections(boxes=photo.boxes, scores=np.ones(len(photo.boxes), np.float32))
    return pipeline.read([read_pixels(photo.path)], [given])[0], photo.labels


def _read_cropped(pipeline: Pipeline, path: Path) -> Reading:
    pixels = read_pixels(path)
    return pipeline.read([pixels], [whole_frame(pixels)])[0][0]


def _chances(groups: Sequence[Group], manifest: Manifest) -> tuple[Floats, np.ndarray]:
    chances = [
        class_chances(
            np.stack([each.classes for each in leaves]), np.ones(len(leaves), bool), manifest
        )
        for leaves, _ in groups
        if leaves
    ]
    return np.concatenate(chances), np.array([label for _, each in groups for label in each])


def _surprise(chances: Floats, labels: np.ndarray, manifest: Manifest) -> float:
    return float(-np.log(chances[labels[:, None] == np.array(manifest.classes)] + 1e-6).mean())


def _tomato_chances(groups: Sequence[Group]) -> Floats:
    return sigmoid(np.array([each.tomato for leaves, _ in groups for each in leaves], np.float32))


def _equal_error(positives: Floats, negatives: Floats) -> float:
    return min(
        np.arange(0.05, 0.96, 0.01).tolist(),
        key=lambda above: max((positives <= above).mean(), (negatives > above).mean()),
    )


def _leaf_above(pipeline: Pipeline, photos: Sequence[LabelledPhoto]) -> float:
    """The best F2: recall counts double, since many "false" boxes are leaves with no label."""
    found = [pipeline.detect([read_pixels(photo.path)], LOWEST_SCORE)[0] for photo in photos]
    scores, precision, recall = precision_recall(
        list(map(score_hits, found, (photo.boxes for photo in photos)))
    )
    if not len(scores):
        return LOWEST_SCORE
    return float(scores[np.argmax(precision * recall / (4 * precision + recall + 1e-9))])


def _named_above(chances: Floats, labels: np.ndarray, manifest: Manifest) -> float:
    """The lowest confidence from which diseases are named rightly often enough."""
    names, confidence = np.array(manifest.classes)[chances.argmax(axis=1)], chances.max(axis=1)
    for above in np.arange(0.5, 0.95, 0.01).tolist():
        named = (confidence >= above) & (names != HEALTHY)
        if (names == labels)[named].sum() >= RIGHT_WHEN_NAMED * named.sum():
            return float(above)
    return 0.95


def _lesion_above(pipeline: Pipeline, folder: Path) -> float:
    pairs = read_mask_pairs(folder)
    readings = [_read_cropped(pipeline, path) for path, _, _ in pairs]
    true = [100 * lesions.sum() / leaf.sum() for _, leaf, lesions in pairs]

    def agreement(above: float) -> float:
        measured = (measure(each.crop, each.masks, above) for each in readings)
        return concordance([each.severity_pct if each else 0 for each in measured], true)

    return max(np.arange(0.1, 0.8, 0.05).tolist(), key=agreement)
