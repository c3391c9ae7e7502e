"""Shows leaves to every network of a bundle, and keeps what they make of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from models.arrays import Floats, Pixels
from models.boxes import areas_xyxy, whole_box
from models.bundle.exemplars import Exemplars
from models.bundle.lessons import Lessons
from models.bundle.manifest import SEGMENTER, Role
from models.evaluation.sets import NOT_A_LEAF
from models.learning.reviews import ReviewedPhoto
from models.pipeline.classification import add_logits
from models.pipeline.cropping import crop_leaf
from models.pipeline.detection import Detections
from models.pipeline.predictions import Prediction, start_predictions
from models.pipeline.screening import add_screenings
from models.pipeline.stages import Pipeline
from models.pipeline.stream import GROUPS_AT_ONCE, in_threads

# The fewer the leaves, the more ways each is turned.
WANTED_VIEWS, MOST_VIEWS_OF_A_LEAF = 400, 4
BATCH = 16
LEAST_SHARE_OF_PICTURE = 0.15


class View(NamedTuple):
    photo: str
    leaf: str
    label: str
    pixels: Pixels


def observe(pipeline: Pipeline, crops: Sequence[Pixels]) -> list[Prediction]:
    """Unlike in a diagnosis, no network is spared a leaf."""
    networks, side_px, predictions = pipeline.networks, pipeline.bundle.manifest.crop_px, []
    for crop in crops:
        predictions += start_predictions(crop, Detections.certain(whole_box(crop)[None]), side_px)
    for start in range(0, len(predictions), BATCH):
        batch = predictions[start : start + BATCH]
        add_screenings(networks, "screener", batch, cropped=False)
        add_screenings(networks, "examiner", batch, cropped=False)
        role: Role
        for role in (SEGMENTER, "classifier", "expert"):
            add_logits(networks, role, batch)
        for each in batch:
            each.mask_logits.clear()
    return predictions


def lessons_from(
    pipeline: Pipeline, exemplars: Exemplars, photos: Sequence[ReviewedPhoto]
) -> Lessons | None:
    """`pipeline` must have no lessons of its own. None means that every photo is lost."""
    leaves = sum(len(photo.labels) for photo in photos)
    count = int(np.clip(WANTED_VIEWS // leaves, 1, MOST_VIEWS_OF_A_LEAF))
    by_photo = in_threads(lambda photo: _views(pipeline, photo, count), photos, GROUPS_AT_ONCE)
    if not (views := [view for each in by_photo for view in each]):
        return None
    manifest = pipeline.bundle.manifest
    predictions = observe(pipeline, [view.pixels for view in views])

    def logits(prediction: Prediction, role: Role) -> Floats:
        if role != "expert":
            prediction = replace(prediction, class_logits=dict(prediction.class_logits))
            prediction.class_logits.pop("expert", None)
        screening = np.array(prediction.screened(manifest), np.float32)
        return np.concatenate([screening, prediction.classes(manifest)])

    return Lessons(
        photos=np.array([view.photo for view in views]),
        leaves=np.array([view.leaf for view in views]),
        labels=np.array([view.label for view in views]),
        directions={
            role: exemplars.direction_of(
                role, np.stack([it.embeddings[role] for it in predictions])
            )
            for role in manifest.embedding_roles
        },
        logits={
            role: np.stack([logits(each, role) for each in predictions])
            for role in manifest.embedding_roles
        },
    )


def _views(pipeline: Pipeline, photo: ReviewedPhoto, count: int) -> list[View]:
    if (pixels := photo.pixels()) is None:
        return []
    if photo.cropped or photo.boxes is None:
        framings = [_framings_of_picture(pipeline, pixels, photo.labels[0])]
    else:
        framings = [[box] for box in photo.boxes]
    views = []
    for leaf, label, boxes in zip(photo.leaves, photo.labels, framings, strict=True):
        crops = [crop_leaf(pixels, box, pipeline.bundle.manifest.crop_px).pixels for box in boxes]
        views += [View(photo.sha256, leaf, label, it) for it in islice(_turned(crops), count)]
    return views


def _framings_of_picture(pipeline: Pipeline, pixels: Pixels, label: str) -> list[Floats]:
    """The whole picture, and its leaf as the detector would box it in a scan."""
    whole = whole_box(pixels)
    if label == NOT_A_LEAF:
        return [whole]
    boxes = pipeline.detect([pixels])[0].boxes
    large = boxes[areas_xyxy(boxes) > LEAST_SHARE_OF_PICTURE * areas_xyxy(whole)]
    return [whole, *large[:1]]


def _turned(crops: Iterable[Pixels]) -> Iterator[Pixels]:
    """The crops in turn, each time turned a quarter further, and mirrored every other time."""
    for turns, crop in enumerate(cycle(crops)):
        yield np.ascontiguousarray(np.rot90(crop[:, ::-1] if turns % 2 else crop, turns))
