"""Chooses a bundle's temperature and thresholds on validation data."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from operator import contains
from pathlib import Path

import numpy as np

from models.arrays import Floats
from models.bundle.classes import HEALTHY
from models.bundle.manifest import Calibration, ErrorRate, Manifest
from models.data.datasets import LabelledPhoto, read_coco, read_mask_pairs, read_pixels
from models.evaluation import diagnoses
from models.evaluation.answers import answer_photos, answer_singles, predict_boxes, predict_singles
from models.evaluation.detection import LOWEST_SCORE, leaf_hits
from models.evaluation.metrics import Hits, concordance, precision_recall, score_hits
from models.evaluation.sets import LabelledSet, is_crop
from models.papers.evaluation import lesions_of, predict_lesions
from models.pipeline.candidates import likely_diseases
from models.pipeline.evidence import Evidence, weigh
from models.pipeline.predictions import Prediction
from models.pipeline.stages import Pipeline
from models.training.canopy_calibration import canopy_false_alarms, canopy_thresholds

FALSE_ALARMS = 0.03
# Of all the sick leaves. It is about 5 % of those that are found and assessed.
MISSED_DISEASE = 0.025
OTHER_PLANTS_PASSED = 0.05
RIGHT_WHEN_NAMED = 0.87
CANDIDATES_HOLD_THE_CAUSE, MOST_MEAN_CANDIDATES = 0.93, 2.4
KNOWN_DISEASE_CALLED_UNKNOWN = 0.03
FEWEST_PHOTOS_OF_A_SOURCE = 30
RECORDED = {
    diagnoses.FALSE_ALARMS: "healthy_called_diseased",
    diagnoses.MISSED_DISEASE: "diseased_called_healthy",
    diagnoses.RIGHT_WHEN_DIAGNOSED: "right_among_diagnosed",
}

Group = tuple[list[Prediction], Sequence[str]]
"""One photo's leaves, and their labels."""


def calibrate(pipeline: Pipeline, validation: LabelledSet) -> Calibration:
    """A threshold that the data says nothing of stays as it is."""
    whole = [(predict_boxes(pipeline, photo), photo.labels) for photo in validation.photos]
    predictions = predict_singles(pipeline, (read_pixels(path) for path, _ in validation.singles))
    groups: list[Group] = [
        *whole,
        *(([it], [label]) for it, (_, label) in zip(predictions, validation.singles, strict=True)),
    ]
    candidates = (
        pipeline.bundle.manifest.calibrated(temperature=tenths / 10, context_weight=halves / 2)
        for tenths in range(7, 26)
        for halves in range(4)
    )
    manifest = min(candidates, key=lambda each: _log_loss(*_probabilities(groups, each), each))
    probabilities, labels = _probabilities(groups, manifest)
    healthy = probabilities[:, manifest.classes.index(HEALTHY)]
    photos = [photo for photo in validation.photos if photo.tomato]
    thresholds = _naming_thresholds(_by_source(validation.photos, whole) or [groups], manifest)
    if len(of_sick := healthy[labels != HEALTHY]):
        thresholds["healthy_above"] = max(0.3, np.quantile(of_sick, 1 - MISSED_DISEASE))
    if len(of_healthy := healthy[labels == HEALTHY]):
        thresholds["diseased_above"] = max(0.5, np.quantile(1 - of_healthy, 1 - FALSE_ALARMS))
    if photos:
        # Recall counts double, since many "false" boxes are leaves with no label.
        thresholds["leaf_above"] = _best_score(leaf_hits(pipeline, photos), recall_worth=2)
    if not all(map(is_crop, validation.labels)):
        thresholds["tomato_above"] = _tomato_above(groups, manifest)
    manifest = manifest.calibrated(**_rounded(thresholds))
    if validation.canopies:
        close_ups = [prediction for predictions, _ in groups for prediction in predictions]
        thresholds = canopy_thresholds(pipeline, manifest, validation.canopies, close_ups)
        manifest = manifest.calibrated(**_rounded(thresholds))
    return manifest.calibration


def _by_source(photos: Sequence[LabelledPhoto], groups: Sequence[Group]) -> list[list[Group]]:
    """The crop's photos, by the folder that holds them. A folder of a few is no source."""
    by_folder = defaultdict(list)
    for photo, group in zip(photos, groups, strict=True):
        if photo.tomato:
            by_folder[photo.path.parent].append(group)
    sources = list(by_folder.values())
    if all(len(each) >= FEWEST_PHOTOS_OF_A_SOURCE for each in sources):
        return sources
    return [list(chain(*sources))]


def _naming_thresholds(sources: Sequence[Sequence[Group]], manifest: Manifest) -> dict[str, float]:
    """Names and candidates must be safe on the hardest source, and not only on average."""
    judged = [_probabilities(groups, manifest) for groups in sources]
    thresholds = {
        "named_above": max(_named_above(*each, manifest) for each in judged),
        "candidate_above": min(_candidate_above(*each, manifest) for each in judged),
    }
    resemblances = [
        each.resemblance
        for each, label in _weighed(list(chain(*sources)), manifest)
        if label != HEALTHY and each.resemblance < 1
    ]
    if resemblances:
        thresholds["resemblance_above"] = float(
            np.quantile(resemblances, KNOWN_DISEASE_CALLED_UNKNOWN)
        )
    return thresholds


def _candidate_above(probabilities: Floats, labels: np.ndarray, manifest: Manifest) -> float:
    """The highest at which the lists hold the true cause often enough, unless they grow long."""
    sick = (labels != HEALTHY) & (probabilities[:, manifest.classes.index(HEALTHY)] < 0.5)
    chosen = 0.3
    for above in np.arange(chosen, 0.015, -0.005).tolist() if sick.any() else ():
        trial = manifest.calibrated(candidate_above=above)
        lists = [likely_diseases(each, trial) for each in probabilities[sick]]
        if np.mean(list(map(len, lists))) > MOST_MEAN_CANDIDATES:
            break
        chosen = above
        if np.mean(list(map(contains, lists, labels[sick]))) >= CANDIDATES_HOLD_THE_CAUSE:
            break
    return chosen


def _rounded(thresholds: Mapping[str, float]) -> dict[str, float]:
    return {name: round(float(np.clip(value, 0.01, 0.99)), 3) for name, value in thresholds.items()}


def error_rates(pipeline: Pipeline, validation: LabelledSet) -> dict[str, ErrorRate]:
    whole = answer_photos(pipeline, [photo for photo in validation.photos if photo.tomato])[0]
    answers = [each for each in whole + answer_singles(pipeline, validation.singles) if each.tomato]
    rates = {
        RECORDED[each.name]: ErrorRate(share=round(each.value, 4), leaves=each.sample)
        for each in (*diagnoses.error_figures(answers), *diagnoses.naming_figures(whole or answers))
        if each.name in RECORDED and each.value is not None
    }
    if validation.canopies:
        rates[RECORDED[diagnoses.FALSE_ALARMS]] = canopy_false_alarms(pipeline, validation.canopies)
    return rates


def lesion_above_by_severity(folder: Path, pipeline: Pipeline) -> float:
    pairs = read_mask_pairs(folder)
    predictions = predict_singles(pipeline, (read_pixels(path) for path, _, _ in pairs))
    pipeline.measurer.detect_lesions(predictions)
    true = [100 * lesions.sum() / leaf.sum() for _, leaf, lesions in pairs]

    def agreement(above: float) -> float:
        measured = (pipeline.measurer.measure(each, above) for each in predictions)
        return concordance([each.severity_pct if each else 0 for each in measured], true)

    return max((twentieths / 20 for twentieths in range(2, 16)), key=agreement)


def lesion_above_by_boxes(labels: Path, pipeline: Pipeline) -> float:
    photos = read_coco(labels)
    found = [lesions_of(pipeline, each, LOWEST_SCORE) for each in predict_lesions(pipeline, photos)]
    hits = list(map(score_hits, found, (photo.boxes for photo in photos)))
    return round(_best_score(hits, recall_worth=1), 3)


def _weighed(groups: Sequence[Group], manifest: Manifest) -> list[tuple[Evidence, str]]:
    return [
        pair
        for predictions, labels in groups
        for pair in zip(weigh(predictions, manifest), labels, strict=True)
    ]


def _probabilities(groups: Sequence[Group], manifest: Manifest) -> tuple[Floats, np.ndarray]:
    """Of each class, for the leaves of the crop, and those leaves' labels."""
    of_crop = [(each, label) for each, label in _weighed(groups, manifest) if is_crop(label)]
    return np.stack([each.classes for each, _ in of_crop]), np.array(
        [label for _, label in of_crop]
    )


def _log_loss(probabilities: Floats, labels: np.ndarray, manifest: Manifest) -> float:
    true = probabilities[labels[:, None] == np.array(manifest.classes)]
    return float(-np.log(true + 1e-6).mean())


def _tomato_above(groups: Sequence[Group], manifest: Manifest) -> float:
    """As low as refusing other plants allows, since a field's leaves are mostly its crop's."""
    others = [each.tomato for each, label in _weighed(groups, manifest) if not is_crop(label)]
    return max(0.3, float(np.quantile(others, 1 - OTHER_PLANTS_PASSED)))


def _best_score(hits: Sequence[Hits], recall_worth: float) -> float:
    scores, precision, recall = precision_recall(hits)
    if not len(scores):
        return LOWEST_SCORE
    last = int(np.argmax(precision * recall / (recall_worth**2 * precision + recall + 1e-9)))
    # A box must score above the threshold, so it lies between the last box to keep and the next.
    return float(np.append(scores, LOWEST_SCORE)[last : last + 2].mean())


def _named_above(probabilities: Floats, labels: np.ndarray, manifest: Manifest) -> float:
    """The lowest confidence from which diseases are named rightly often enough."""
    names = np.array(manifest.classes)[probabilities.argmax(axis=1)]
    confidence = probabilities.max(axis=1)
    for above in np.arange(0.5, 0.95, 0.01).tolist():
        named = (confidence >= above) & (names != HEALTHY)
        if (names == labels)[named].sum() >= RIGHT_WHEN_NAMED * named.sum():
            return float(above)
    return 0.95
