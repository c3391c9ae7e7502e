"""Runs a bundle's networks for the stages, and refuses outputs that are not numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Pixels
from models.bundle.manifest import Manifest, Role, role_in_words
from models.photo.imaging import resize
from models.pipeline.comparison import KnownLeaves
from models.pipeline.predictions import Prediction
from models.runtimes import Runtime

GIVE_EMBEDDINGS = ("screener", "examiner", "expert")
"""An embedding is the last of these networks' outputs."""


@dataclass(frozen=True)
class Networks:
    manifest: Manifest
    runtime: Runtime
    known_leaves: KnownLeaves

    def run(self, role: Role, images: Sequence[Pixels]) -> list[tuple[Floats, ...]]:
        """The network's outputs for each image. The images have one size."""
        outputs = self.runtime.run(role, images) if images else []
        # A faulty device's NaNs would otherwise pass for a photo with no leaves.
        if not all(np.isfinite(output.sum()) for output in outputs):
            raise FloatingPointError(f"the {role_in_words(role)} gave values that are not numbers")
        return list(zip(*outputs, strict=True))

    def run_on_crops(
        self, role: Role, predictions: Sequence[Prediction]
    ) -> Iterable[tuple[Prediction, tuple[Floats, ...]]]:
        """Each prediction with the outputs for its crop, or nothing if no network has the role."""
        if not (network := self.manifest.networks.get(role)):
            return []
        side_px = network.input_px
        crops = [resize(each.crop.pixels, side_px, side_px) for each in predictions]
        outputs = list(zip(predictions, self.run(role, crops), strict=True))
        if role in GIVE_EMBEDDINGS:
            for prediction, (*_, embedding) in outputs:
                prediction.embeddings[role] = embedding
            self.known_leaves.compare(role, predictions)
        return outputs
