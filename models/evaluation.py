"""Measures a bundle on labelled photos, through the pipeline that workers run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.classes import HEALTHY
from models.datasets import read_class_folders, read_coco, read_mask_pairs, read_pixels
from models.errors import LeafscoutError
from models.findings import Findings, Leaf
from models.metrics import average_precision, concordance, match
from models.photo import decode
from models.pipeline import Pipeline
from models.stopwatch import Stopwatch
from models.stream import diagnose_each

LOWEST_SCORE = 0.03
NOT_TOMATO = "not_a_leaf"


@dataclass(frozen=True)
class Figure:
    name: str
    data: str
    value: float | None
    """None when the sample is empty."""
    sample: int


def evaluate(pipeline: Pipeline, data: Path, split: str) -> Iterator[Figure]:
    photos = read_coco(data / "field" / f"{split}.json")
    tomato = [photo for photo in photos if photo.tomato]
    labelled = sum(len(photo.boxes) for photo in tomato)
    found = [pipeline.detect([read_pixels(photo.path)], LOWEST_SCORE)[0] for photo in tomato]
    ap50 = average_precision(found, [photo.boxes for photo in tomato])
    yield Figure("Leaf AP50", "field, tomato", ap50, labelled)

    field, others = [], []
    findings = _diagnose(pipeline, [photo.path for photo in photos], cropped=False)
    for photo, each in zip(photos, findings, strict=True):
        boxes = np.array([leaf.box for leaf in each.leaves], np.float32).reshape(-1, 4)
        for leaf, at in zip(each.leaves, match(boxes, photo.boxes), strict=True):
            if at >= 0 and photo.tomato:
                field.append((leaf, photo.labels[at]))
            elif at >= 0:
                others.append(leaf)
    yield Figure("Labelled leaves found", "field, tomato", len(field) / labelled, labelled)
    yield _top_1("field, tomato, leaves found", field)
    named = [leaf.diagnosis == label for leaf, label in field if leaf.diagnosis]
    yield _share("Diagnosed", "field, tomato", [bool(leaf.diagnosis) for leaf, _ in field])
    yield _share("Right among diagnosed", "field, tomato", named)

    pooled = field
    for source in ("lab", "taiwan", "canopy"):
        paths, labels = zip(*read_class_folders(data / source / split), strict=True)
        leaves = [each.leaves[0] for each in _diagnose(pipeline, paths, cropped=True)]
        pairs = list(zip(leaves, labels, strict=True))
        if source != "canopy":
            yield _top_1(source, pairs)
        if source != "lab":
            pooled += [pair for pair in pairs if pair[1] != NOT_TOMATO]
        others += [leaf for leaf, label in pairs if label == NOT_TOMATO]
    yield from _errors(pooled)
    misled = [leaf.diagnosis is not None for leaf in others]
    yield _share("Other plants and fruit diagnosed", "field, canopy", misled)
    yield from _severity(pipeline, data / "evaluation-only" / "severity" / split)


def _diagnose(pipeline: Pipeline, paths: Sequence[Path], cropped: bool) -> Iterator[Findings]:
    for path, findings in diagnose_each(
        pipeline, paths, lambda path: decode(path.read_bytes()), Stopwatch(), cropped
    ):
        if not isinstance(findings, Findings):
            raise LeafscoutError(f"{path}: {findings}")
        yield findings


def _share(name: str, data: str, hits: Sequence[bool]) -> Figure:
    return Figure(name, data, float(np.mean(hits)) if hits else None, len(hits))


def _top_1(data: str, pairs: Sequence[tuple[Leaf, str]]) -> Figure:
    return _share("Top-1", data, [leaf.ranked[0][0] == label for leaf, label in pairs])


def _errors(pairs: Sequence[tuple[Leaf, str]]) -> Iterator[Figure]:
    data = "field, taiwan, canopy"
    for kind, other in (("Healthy", "diseased"), ("Diseased", "healthy")):
        healthy = kind == "Healthy"
        leaves = [leaf for leaf, label in pairs if (label == HEALTHY) == healthy]
        assessed = [leaf for leaf in leaves if leaf.outcome in ("diagnosed", "diseased")]
        yield _share(f"{kind} leaves assessed", data, [leaf in assessed for leaf in leaves])
        wrong = [(leaf.diagnosis == HEALTHY) != healthy for leaf in assessed]
        yield _share(f"{kind} assessed leaves called {other}", data, wrong)


def _severity(pipeline: Pipeline, folder: Path) -> Iterator[Figure]:
    """A leaf that is given no severity counts as 0, since that is what a field's mean gets."""
    pairs = read_mask_pairs(folder)
    findings = _diagnose(pipeline, [path for path, _, _ in pairs], cropped=True)
    measured = np.array([each.leaves[0].severity_pct or 0 for each in findings])
    true = np.array([100 * lesions.sum() / leaf.sum() for _, leaf, lesions in pairs])
    yield Figure("Severity CCC", "severity", concordance(measured, true), len(true))
    error = float(np.abs(measured - true).mean())
    yield Figure("Severity mean absolute error, points", "severity", error, len(true))
