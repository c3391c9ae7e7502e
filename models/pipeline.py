"""Photos in, findings out. Workers, `diagnose` and `evaluate` all go through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from models.arrays import Floats, Mask, Pixels, logit
from models.blades import distinct_blades
from models.bundle import Bundle, Role
from models.classes import HEALTHY
from models.crops import Crop, crop_leaf
from models.detection import Detections, cut_tiles, join_tiles
from models.diagnosis import class_chances, decide, has_symptoms
from models.findings import Findings, Leaf
from models.photo import Photo
from models.quality import measure_quality, usable_leaves, verdict
from models.runtimes import Runtime
from models.severity import measure
from models.stopwatch import Stopwatch

# The classifier's share in a leaf's logits. The reader has the rest.
CLASSIFIER_SAY = 0.6


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The networks' raw logits for one leaf."""

    crop: Crop
    score: float
    classes: Floats
    tomato: float
    masks: Floats


def whole_frame(pixels: Pixels) -> Detections:
    """Stands for detection in a photo that is one leaf, already cropped."""
    box = np.array([[0, 0, *pixels.shape[1::-1]]], np.float32)
    return Detections(boxes=box, scores=np.ones(1, np.float32))


@dataclass(frozen=True)
class Pipeline:
    bundle: Bundle
    runtime: Runtime

    def diagnose(
        self, photos: Sequence[Photo], timed: Stopwatch, cropped: bool = False
    ) -> list[Findings]:
        """The tiles of all the photos share forward passes, and so do their leaves."""
        pictures = [photo.pixels for photo in photos]
        with timed("detect"):
            found = list(map(whole_frame, pictures)) if cropped else self.detect(pictures)
        with timed("classify"):
            readings = self.read(pictures, found)
        with timed("measure"):
            return list(map(self.judge, photos, readings))

    def detect(self, pictures: Sequence[Pixels], above: float | None = None) -> list[Detections]:
        manifest = self.bundle.manifest
        tiles = [cut_tiles(pixels, manifest.detector.input_px) for pixels in pictures]
        flat = [tile for each in tiles for tile in each]
        outputs = self._run("detector", [tile.pixels for tile in flat])
        seen = zip(flat, *outputs, strict=True)
        above = above or manifest.calibration.leaf_above
        return [
            join_tiles(list(islice(seen, len(each))), pixels.shape[1], pixels.shape[0], above)
            for pixels, each in zip(pictures, tiles, strict=True)
        ]

    def read(self, pictures: Sequence[Pixels], found: Sequence[Detections]) -> list[list[Reading]]:
        crops = [
            crop_leaf(pixels, box, self.bundle.manifest.reader.input_px)
            for pixels, each in zip(pictures, found, strict=True)
            for box in each.boxes
        ]
        scores = [float(score) for each in found for score in each.scores]
        images = [crop.pixels for crop in crops]
        outputs = self._run("reader", images)
        for at, second in enumerate(self._run("classifier", images)):
            outputs[at] += CLASSIFIER_SAY * (second - outputs[at])
        readings = (
            Reading(crop=crop, score=score, classes=classes, tomato=float(tomato), masks=masks)
            for crop, score, classes, tomato, masks in zip(crops, scores, *outputs, strict=True)
        )
        return [list(islice(readings, len(each.boxes))) for each in found]

    def _run(self, role: Role, images: Sequence[Pixels]) -> list[Floats]:
        """A faulty device's NaNs would otherwise pass for a photo with no leaves."""
        outputs = self.runtime.run(role, images) if images else []
        if not all(np.isfinite(output.sum()) for output in outputs):
            raise FloatingPointError(f"the {role} gave values that are not numbers")
        return outputs

    def judge(self, photo: Photo, readings: Sequence[Reading]) -> Findings:
        height, width = photo.pixels.shape[:2]
        measures = [measure_quality(each.crop) for each in readings]
        usable = usable_leaves([each.crop for each in readings], measures)
        return Findings(
            width=width,
            height=height,
            metadata=photo.metadata,
            quality=verdict(photo.pixels, measures),
            leaves=distinct_blades(self._leaves(readings, usable), width, height),
        )

    def _leaves(self, readings: Sequence[Reading], usable: Mask) -> list[Leaf]:
        if not readings:
            return []
        manifest = self.bundle.manifest
        tomato = np.array([each.tomato for each in readings])
        tomato = tomato > logit(manifest.calibration.tomato_above)
        logits = np.stack([each.classes for each in readings])
        chances = class_chances(logits, usable & tomato, manifest)
        return list(map(self._leaf, readings, chances, usable, tomato))

    def _leaf(self, reading: Reading, chances: Floats, usable: bool, tomato: bool) -> Leaf:
        manifest = self.bundle.manifest
        outcome, diagnosis, confidence = decide(chances, usable, tomato, manifest)
        rated = outcome in ("diagnosed", "diseased") and diagnosis not in manifest.without_lesions
        spotted = rated and diagnosis != HEALTHY
        lesion_above = manifest.calibration.lesion_above if spotted else None
        measured = measure(reading.crop, reading.masks, lesion_above)
        if measured is None and rated:
            outcome, diagnosis = "unusable", None
        elif (
            measured
            and outcome == "diseased"
            and not has_symptoms(chances, measured.severity_pct, manifest)
        ):
            outcome, confidence, rated = "uncertain", float(chances.max()), False
        return Leaf(
            box=reading.crop.box,
            score=round(reading.score, 3),
            outcome=outcome,
            diagnosis=diagnosis,
            confidence=round(confidence, 3),
            ranked=[
                (manifest.classes[at], round(float(chances[at]), 3))
                for at in np.argsort(-chances)[:3]
            ],
            severity_pct=measured.severity_pct if measured and rated else None,
            area_px=measured.area_px if measured else 0,
            outline=measured.outline if measured else [],
            lesions=measured.lesions if measured and rated else [],
        )
