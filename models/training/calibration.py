"""Chooses a bundle's temperature and thresholds on validation data."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from models.arrays import Floats, sigmoid
from models.bundle import Calibration, ErrorRate, Manifest
from models.classes import HEALTHY
from models.datasets import LabelledPhoto, read_coco, read_mask_pairs, read_pixels
from models.detection import Detections
from models.diagnosis import class_chances
from models.evaluation import diagnoses
from models.evaluation.answers import answer_photos, answer_singles, read_singles
from models.evaluation.detection import LOWEST_SCORE, leaf_hits
from models.evaluation.papers import lesions_of, read_lesions
from models.evaluation.sets import LabelledSet, is_crop
from models.metrics import Hits, concordance, precision_recall, score_hits
from models.pipeline import Pipeline
from models.reading import Reading

FALSE_ALARMS = 0.03
MISSED_DISEASE = 0.04
RIGHT_WHEN_NAMED = 0.85
RECORDED = {
    diagnoses.FALSE_ALARMS: "healthy_called_diseased",
    diagnoses.MISSED_DISEASE: "diseased_called_healthy",
    diagnoses.RIGHT_WHEN_DIAGNOSED: "right_among_diagnosed",
}

Group = list[tuple[Reading, str]]
"""One photo's leaves with their labels."""


def calibrate(pipeline: Pipeline, validation: LabelledSet) -> Calibration:
    """A threshold that the data says nothing of stays as it is."""
    whole = [_read_labelled(pipeline, photo) for photo in validation.photos]
    readings = read_singles(pipeline, (read_pixels(path) for path, _ in validation.singles))
    single = [[(it, label)] for it, (_, label) in zip(readings, validation.singles, strict=True)]
    groups, before = _of_crop(whole + single), pipeline.bundle.manifest
    candidates = [
        before.model_copy(
            update={
                "calibration": before.calibration.model_copy(
                    update={"temperature": tenths / 10, "context_weight": halves / 2}
                )
            }
        )
        for tenths in range(7, 26)
        for halves in range(4)
    ]
    manifest = min(candidates, key=lambda each: _surprise(*_chances(groups, each), each))
    chances, labels = _chances(groups, manifest)
    healthy = chances[:, manifest.classes.index(HEALTHY)]
    thresholds = {
        "named_above": _named_above(*_chances(_of_crop(whole) or groups, manifest), manifest)
    }
    if len(of_sick := healthy[labels != HEALTHY]):
        thresholds["healthy_above"] = max(0.3, np.quantile(of_sick, 1 - MISSED_DISEASE))
    if len(of_healthy := healthy[labels == HEALTHY]):
        thresholds["diseased_above"] = max(0.5, np.quantile(1 - of_healthy, 1 - FALSE_ALARMS))
    if photos := [photo for photo in validation.photos if photo.tomato]:
        # Recall counts double, since many "false" boxes are leaves with no label.
        thresholds["leaf_above"] = _best_score(leaf_hits(pipeline, photos), recall_worth=2)
    if others := [leaf for each in whole + single for leaf, label in each if not is_crop(label)]:
        thresholds["tomato_above"] = _equal_error(
            [leaf for each in groups for leaf, _ in each], others
        )
    rounded = {
        name: round(float(np.clip(value, 0.01, 0.99)), 3) for name, value in thresholds.items()
    }
    return manifest.calibration.model_copy(update=rounded)


def error_rates(pipeline: Pipeline, validation: LabelledSet) -> dict[str, ErrorRate]:
    whole = answer_photos(pipeline, [photo for photo in validation.photos if photo.tomato])[0]
    answers = [each for each in whole + answer_singles(pipeline, validation.singles) if each.tomato]
    return {
        RECORDED[each.name]: ErrorRate(share=round(each.value, 4), leaves=each.sample)
        for each in (*diagnoses.error_figures(answers), *diagnoses.naming_figures(whole or answers))
        if each.name in RECORDED and each.value is not None
    }


def lesion_above_by_severity(folder: Path, pipeline: Pipeline) -> float:
    pairs = read_mask_pairs(folder)
    readings = read_singles(pipeline, (read_pixels(path) for path, _, _ in pairs))
    true = [100 * lesions.sum() / leaf.sum() for _, leaf, lesions in pairs]

    def agreement(above: float) -> float:
        measured = (pipeline.measure(each, above) for each in readings)
        return concordance([each.severity_pct if each else 0 for each in measured], true)

    return max((twentieths / 20 for twentieths in range(2, 16)), key=agreement)


def lesion_above_by_boxes(labels: Path, pipeline: Pipeline) -> float:
    photos = read_coco(labels)
    found = [lesions_of(pipeline, each, LOWEST_SCORE) for each in read_lesions(pipeline, photos)]
    hits = list(map(score_hits, found, (photo.boxes for photo in photos)))
    return round(_best_score(hits, recall_worth=1), 3)


def _read_labelled(pipeline: Pipeline, photo: LabelledPhoto) -> Group:
    given = Detections(boxes=photo.boxes, scores=np.ones(len(photo.boxes), np.float32))
    return list(
        zip(pipeline.read([read_pixels(photo.path)], [given])[0], photo.labels, strict=True)
    )


def _of_crop(groups: Sequence[Group]) -> list[Group]:
    return [kept for each in groups if (kept := [pair for pair in each if is_crop(pair[1])])]


def _chances(groups: Sequence[Group], manifest: Manifest) -> tuple[Floats, np.ndarray]:
    chances = [
        class_chances(
            np.stack([leaf.classes for leaf, _ in each]), np.ones(len(each), bool), manifest
        )
        for each in groups
    ]
    return np.concatenate(chances), np.array([label for each in groups for _, label in each])


def _surprise(chances: Floats, labels: np.ndarray, manifest: Manifest) -> float:
    return float(-np.log(chances[labels[:, None] == np.array(manifest.classes)] + 1e-6).mean())


def _equal_error(crop: Sequence[Reading], others: Sequence[Reading]) -> float:
    positives, negatives = (
        sigmoid(np.array([each.tomato for each in leaves], np.float32)) for leaves in (crop, others)
    )
    return min(
        np.arange(0.05, 0.96, 0.01).tolist(),
        key=lambda above: max((positives <= above).mean(), (negatives > above).mean()),
    )


def _best_score(hits: Sequence[Hits], recall_worth: float) -> float:
    scores, precision, recall = precision_recall(hits)
    if not len(scores):
        return LOWEST_SCORE
    return float(
        scores[np.argmax(precision * recall / (recall_worth**2 * precision + recall + 1e-9))]
    )


def _named_above(chances: Floats, labels: np.ndarray, manifest: Manifest) -> float:
    """The lowest confidence from which diseases are named rightly often enough."""
    names, confidence = np.array(manifest.classes)[chances.argmax(axis=1)], chances.max(axis=1)
    for above in np.arange(0.5, 0.95, 0.01).tolist():
        named = (confidence >= above) & (names != HEALTHY)
        if (names == labels)[named].sum() >= RIGHT_WHEN_NAMED * named.sum():
            return float(above)
    return 0.95
