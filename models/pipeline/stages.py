"""Photos in, findings out. Workers, `diagnose` and `evaluate` all go through here.

The stages, in order, each in the module of its name:

1. `detection` finds boxes that may hold a leaf.
2. `cropping` cuts them out of the full-size photo, and `quality` measures their light and focus.
3. `screening` asks whether each is a readable tomato leaf with a mark on it.
4. `classification` gives the leaves their class logits and masks. Here and in screening,
   `comparison` sets each leaf beside those that the bundle knows, and applies its lessons.
5. `evidence` weighs those logits with the logits of the photo's other leaves.
6. `decision` gives each leaf its outcome, and `severity` measures its lesions.
   `candidates` lists what a sick one may have.
7. `blades` keeps a leaf once if several boxes outlined it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from models.arrays import Pixels
from models.boxes import whole_box
from models.bundle.classes import HEALTHY
from models.bundle.manifest import Bundle
from models.photo.decoding import Photo
from models.photo.fingerprint import fingerprint
from models.pipeline.assembly import choose_detector, choose_measurer
from models.pipeline.blades import distinct_blades
from models.pipeline.candidates import candidates
from models.pipeline.classification import classify, possibly_sick
from models.pipeline.comparison import KnownLeaves
from models.pipeline.decision import decide
from models.pipeline.detection import Detections
from models.pipeline.evidence import Evidence, weigh
from models.pipeline.findings import Findings, Leaf
from models.pipeline.inference import Networks
from models.pipeline.predictions import Prediction, start_predictions
from models.pipeline.quality import photo_quality
from models.pipeline.screening import screen
from models.pipeline.stopwatch import Stopwatch
from models.runtimes import Runtime


def whole_frame(pixels: Pixels) -> Detections:
    """Stands for detection in a photo that is one leaf, already cropped."""
    return Detections.certain(whole_box(pixels)[None])


@dataclass
class Pipeline:
    bundle: Bundle
    runtime: Runtime
    known_leaves: KnownLeaves | None = field(default=None, kw_only=True)
    """Stands in for the bundle's own exemplars and lessons."""

    def __post_init__(self) -> None:
        known_leaves = self.known_leaves or KnownLeaves.of(self.bundle)
        self.networks = Networks(self.bundle.manifest, self.runtime, known_leaves)
        self.detector = choose_detector(self.networks)
        self.measurer = choose_measurer(self.networks)

    def diagnose(
        self, photos: Sequence[Photo], timed: Stopwatch, cropped: bool = False
    ) -> list[Findings]:
        """The tiles of all the photos share forward passes, and so do their leaves."""
        pictures = [photo.pixels for photo in photos]
        with timed("detect"):
            found = list(map(whole_frame, pictures)) if cropped else self.detect(pictures)
        with timed("classify"):
            by_photo = self.predict(pictures, found, cropped)
            usable = (each for each in chain(*by_photo) if each.usable)
            self.measurer.detect_lesions(possibly_sick(usable, self.bundle.manifest))
        with timed("measure"):
            return list(map(self._findings, photos, by_photo))

    def detect(self, pictures: Sequence[Pixels], above: float | None = None) -> list[Detections]:
        return self.detector.detect(pictures, above or self.bundle.manifest.calibration.leaf_above)

    def predict(
        self, pictures: Sequence[Pixels], found: Sequence[Detections], cropped: bool = False
    ) -> list[list[Prediction]]:
        """Crops, screens and classifies each photo's boxes."""
        by_photo = [
            start_predictions(pixels, boxes, self.bundle.manifest.crop_px)
            for pixels, boxes in zip(pictures, found, strict=True)
        ]
        screen(self.networks, list(chain(*by_photo)), cropped)
        classify(self.networks, by_photo)
        return by_photo

    def _findings(self, photo: Photo, predictions: Sequence[Prediction]) -> Findings:
        height, width = photo.pixels.shape[:2]
        leaves = self.decide_each(predictions)
        measures = [each.measures for each, leaf in zip(predictions, leaves, strict=True) if leaf]
        return Findings(
            width=width,
            height=height,
            metadata=photo.metadata,
            quality=photo_quality(photo.pixels, measures),
            leaves=distinct_blades([leaf for leaf in leaves if leaf], width, height),
            severity_is_estimate=self.bundle.manifest.estimates_severity,
            fingerprint=fingerprint(photo.pixels),
        )

    def decide_each(self, predictions: Sequence[Prediction]) -> list[Leaf | None]:
        """The leaf in each of one photo's boxes, or None where there is none."""
        return list(map(self._leaf, predictions, weigh(predictions, self.bundle.manifest)))

    def _leaf(self, prediction: Prediction, evidence: Evidence) -> Leaf | None:
        manifest = self.bundle.manifest
        find_lesions = partial(self.measurer.measure, prediction, manifest.calibration.lesion_above)
        if not (decision := decide(evidence, find_lesions, manifest)):
            return None
        blade = decision.rated or self.measurer.measure(prediction, None)
        severity_pct = 0.0 if decision.diagnosis == HEALTHY else None
        return Leaf(
            box=prediction.crop.box,
            score=round(prediction.score, 3),
            outcome=decision.outcome,
            diagnosis=decision.diagnosis,
            confidence=round(decision.confidence, 3),
            ranked=[
                (manifest.classes[at], round(float(evidence.classes[at]), 3))
                for at in np.argsort(-evidence.classes)[:3]
            ],
            candidates=candidates(decision, evidence, manifest),
            severity_pct=decision.rated.severity_pct if decision.rated else severity_pct,
            area_px=blade.area_px if blade else 0,
            outline=blade.outline if blade else [],
            lesions=decision.rated.lesions if decision.rated else [],
        )
