"""How often a diagnosis is right, and how often each kind of error is made."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from models.arrays import Pixels
from models.bundle.classes import HEALTHY, OTHER_CAUSE, WITHOUT_LESIONS
from models.data.datasets import read_pixels
from models.evaluation.answers import Answer, findings_of
from models.evaluation.figure import Figure, mean
from models.photo.imaging import resize
from models.pipeline.cropping import crop_leaf
from models.pipeline.stages import Pipeline

FOUND = "field, tomato, leaves found"
FOUND_IN_FIELD_2 = "field-2, leaves found"
LEAF_MINER = "leaf_miner"
POOLED = "field, taiwan, canopy"
FALSE_ALARMS = "Healthy leaves called diseased"
MISSED_DISEASE = "Diseased leaves called healthy"
RIGHT_WHEN_DIAGNOSED = "Right among diagnosed"
POOR_CONDITIONS: dict[str, Callable[[Pixels], np.ndarray]] = {
    "shrunk to 64 px": lambda pixels: resize(pixels, 64, 64),
    "blurred by 1 %": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), len(pixels) / 100),
    "green halved": lambda pixels: pixels >> np.array([0, 1, 0], np.uint8),
}


def top_1(data: str, answers: Sequence[Answer]) -> Figure:
    return mean("Top-1", data, ((each.photo, each.likeliest == each.label) for each in answers))


def naming_figures(answers: Sequence[Answer], data: str = FOUND) -> Iterator[Figure]:
    yield top_1(data, answers)
    yield mean("Diagnosed", data, ((each.photo, bool(each.leaf.diagnosis)) for each in answers))
    named = [each for each in answers if each.leaf.diagnosis]
    right = ((each.photo, each.leaf.diagnosis == each.label) for each in named)
    yield mean(RIGHT_WHEN_DIAGNOSED, data, right)
    sick = [each for each in answers if each.leaf.sick and each.label != HEALTHY]
    listed = ((each.photo, each.label in each.leaf.candidates) for each in sick)
    yield mean("True class among the candidates", data, listed)
    yield mean("Candidates", data, ((each.photo, len(each.leaf.candidates)) for each in sick))
    unknown = ((each.photo, OTHER_CAUSE in each.leaf.candidates) for each in sick)
    yield mean("Said to fit no class", data, unknown)


def leaf_miner_figures(data: str, answers: Sequence[Answer]) -> Iterator[Figure]:
    """A grower who is told of a fungus or a bacterium buys a spray that cannot harm the insect."""
    mined = [(each.photo, each.leaf.diagnosis) for each in answers if each.label == LEAF_MINER]
    yield mean("Leaf miner named so", data, ((photo, name == LEAF_MINER) for photo, name in mined))
    no_pathogens = (None, HEALTHY, LEAF_MINER, *WITHOUT_LESIONS)
    misnamed = ((photo, name not in no_pathogens) for photo, name in mined)
    yield mean("Leaf miner named as a fungus or bacterium", data, misnamed)


def class_figures(data: str, answers: Sequence[Answer]) -> Iterator[Figure]:
    """Each class's precision, recall and F1, by the likeliest class, and the means of the F1s."""
    scores, sizes = [], []
    for name in sorted({each.label for each in answers}):
        given = [(each.photo, each.label == name) for each in answers if each.likeliest == name]
        labelled = [(each.photo, each.likeliest == name) for each in answers if each.label == name]
        yield mean(f"Precision, {name}", data, given)
        yield mean(f"Recall, {name}", data, labelled)
        yield (score := replace(mean(f"F1, {name}", data, given + labelled), sample=len(labelled)))
        scores.append(score.value or 0)
        sizes.append(len(labelled))
    for name, weights in (("Macro F1", None), ("Weighted F1", sizes)) if answers else ():
        yield Figure(name, data, len(answers), float(np.average(scores, weights=weights)))


def false_alarm_figures(data: str, healthy: Sequence[Answer]) -> Iterator[Figure]:
    yield mean(
        "Healthy leaves assessed", data, ((each.photo, each.leaf.assessed) for each in healthy)
    )
    alarms = ((each.photo, each.leaf.sick) for each in healthy if each.leaf.assessed)
    yield mean(FALSE_ALARMS, data, alarms)


def error_figures(pooled: Sequence[Answer]) -> Iterator[Figure]:
    """Each error is a share of the assessed leaves, since only those reach a field's figures."""
    yield from false_alarm_figures(POOLED, [each for each in pooled if each.label == HEALTHY])
    sick = [each for each in pooled if each.label != HEALTHY]
    yield mean(
        "Diseased leaves assessed", POOLED, ((each.photo, each.leaf.assessed) for each in sick)
    )
    yield missed_disease(POOLED, sick)


def missed_disease(data: str, sick: Sequence[Answer]) -> Figure:
    missed = ((each.photo, not each.leaf.sick) for each in sick if each.leaf.assessed)
    return mean(MISSED_DISEASE, data, missed)


def missed_by_class(pooled: Sequence[Answer]) -> Iterator[Figure]:
    for label in sorted({each.label for each in pooled} - {HEALTHY}):
        yield missed_disease(label, [each for each in pooled if each.label == label])


def poor_condition_figures(pipeline: Pipeline, pooled: Sequence[Answer]) -> Iterator[Figure]:
    healthy = [each for each in pooled if each.label == HEALTHY]
    side_px = pipeline.bundle.manifest.crop_px
    crops = [
        crop_leaf(read_pixels(each.photo), np.array(each.leaf.box, np.float32), side_px).pixels
        for each in healthy
    ]
    for condition, spoil in POOR_CONDITIONS.items():
        spoilt = list(map(spoil, crops))
        found = findings_of(pipeline, len(spoilt), spoilt.__getitem__, cropped=True)
        again = [
            replace(each, leaf=new.leaves[0]) for each, new in zip(healthy, found, strict=True)
        ]
        yield from false_alarm_figures(f"the same, {condition}", again)


def other_plant_figures(others: Sequence[Answer]) -> Iterator[Figure]:
    diagnosed = ((each.photo, bool(each.leaf.diagnosis)) for each in others)
    yield mean("Other plants and fruit diagnosed", "field, canopy", diagnosed)
    assessed = ((each.photo, each.leaf.assessed) for each in others)
    yield mean("Other plants and fruit assessed", "field, canopy", assessed)
