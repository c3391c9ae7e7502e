"""Chooses a new bundle's exemplars among its training leaves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from models.bundle.exemplars import NO_CLASS, Exemplars
from models.learning.observation import observe
from models.pipeline.stages import Pipeline
from models.training.crops import LeafSampler
from models.training.leaves import Leaf
from models.training.screening_views import canopy_view, grounds_among

EXEMPLARS, FEWEST_EXEMPLARS = 1100, 20
# With only close-ups among them, nothing would keep learning from changing what a drone sees.
AS_IN_A_CANOPY = 0.6
EXEMPLAR_SHARES = {
    "field": 42, "field-2": 15, "lab": 17, "taiwan": 10, "canopy": 4, "foliage": 6,
    "other plants": 4, "drawn": 6,
}  # fmt: skip


def write_exemplars(
    pipeline: Pipeline,
    leaves: Sequence[Leaf],
    shares: Mapping[str, float],
    share: float,
    path: Path,
) -> None:
    """`shares` gives each source's part of them, and `share` scales their number."""
    rng, sampler = np.random.default_rng(0), LeafSampler(leaves, shares, poor=0.6)
    chosen = sampler.choose(rng, max(FEWEST_EXEMPLARS, round(share * EXEMPLARS)))
    grounds = grounds_among(leaves)
    views = [
        canopy_view(rng, leaf, grounds)
        if rng.random() < AS_IN_A_CANOPY and leaf.source != "lab"
        else sampler.view(rng, leaf)[0]
        for leaf in chosen
    ]
    predictions = observe(pipeline, views)
    classes = pipeline.bundle.manifest.classes
    places = [
        classes.index(leaf.classes[0]) if leaf.tomato and len(leaf.classes) == 1 else NO_CLASS
        for leaf in chosen
    ]
    embeddings = {
        role: np.stack([each.embeddings[role] for each in predictions])
        for role in predictions[0].embeddings
    }
    Exemplars.of(np.array(places, np.int16), embeddings).write(path)
