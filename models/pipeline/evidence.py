"""Weighs what the networks saw in each of a photo's boxes, in the light of its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Mask, sigmoid
from models.bundle.classes import HEALTHY
from models.bundle.manifest import Manifest
from models.pipeline.predictions import Prediction

# A leaf with no more neighbours than this is in a close-up, and they count for little.
FEW_NEIGHBOURS = 5


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """All but `usable`, `sharpness` and `resemblance` are probabilities."""

    leaf: float
    readable: float
    tomato: float
    classes: Floats
    usable: bool
    sharpness: float
    healthy_neighbours: float
    """That three other leaves of the photo are all healthy. It is high only if there are many."""
    lesionless_neighbours: float
    """That another leaf of the photo has a virus or mites."""
    resemblance: float = 1
    """To the known leaves of its likeliest disease. It is 1 where nothing can tell."""

    def sick_leaf(self, manifest: Manifest) -> float:
        """That the box holds a leaf, that it can be read, and that it is not healthy."""
        healthy = float(self.classes[manifest.classes.index(HEALTHY)])
        return self.leaf * self.readable * (1 - healthy)


def weigh(predictions: Sequence[Prediction], manifest: Manifest) -> list[Evidence]:
    """The evidence on each of one photo's boxes."""
    if not predictions:
        return []
    calibration = manifest.calibration
    screenings = np.array([each.screened(manifest) for each in predictions], np.float32)
    leaf, readable = sigmoid(screenings[:, :2].T)
    is_leaf = leaf > calibration.is_leaf_above
    marked = _marked(predictions, screenings[:, 3], is_leaf, manifest)
    usable = np.array([each.usable for each in predictions])
    clear = usable & is_leaf & (readable > calibration.readable_above)
    tomato = sigmoid(
        pooled_logits(screenings[:, 2], clear, calibration.tomato_context_weight)
        + calibration.tomato_canopy_logit * _in_canopy(clear)
    )
    voters = clear & (tomato > calibration.tomato_above)
    logits = np.stack([each.classes(manifest) for each in predictions])
    classes = class_probabilities(logits, marked, voters, manifest)
    lesionless = classes[:, np.isin(manifest.classes, manifest.without_lesions)].sum(axis=1)
    lesionless_neighbours = _mean_of_others(lesionless, voters)
    healthy_neighbours = _mean_of_others(1 - marked, voters) ** 3 * _in_canopy(voters)
    resemblances = _resemblances(predictions, classes, manifest)
    return [
        Evidence(
            leaf=float(leaf[at]),
            readable=float(readable[at]),
            tomato=float(tomato[at]),
            classes=classes[at],
            usable=prediction.usable,
            sharpness=prediction.measures["blurred"],
            healthy_neighbours=float(healthy_neighbours[at]),
            lesionless_neighbours=float(lesionless_neighbours[at]),
            resemblance=float(resemblances[at]),
        )
        for at, prediction in enumerate(predictions)
    ]


def _marked(
    predictions: Sequence[Prediction], screened: Floats, is_leaf: Mask, manifest: Manifest
) -> Floats:
    """The networks that name diseases learnt from close-ups, so they have a vote only in those."""
    # In a fine-tuned bundle, none of them sees a leaf that screening takes for healthy.
    was_named = np.array([bool(each.class_logits) for each in predictions])
    named = np.array([each.sick_logit(manifest) for each in predictions], np.float32)
    share = manifest.calibration.close_up_naming_weight * (1 - _in_canopy(is_leaf))
    return sigmoid(np.where(was_named, screened + share * (named - screened), screened))


def _resemblances(predictions: Sequence[Prediction], classes: Floats, manifest: Manifest) -> Floats:
    """Each leaf's own counts for half, and that of the photo's most familiar leaf for the rest."""
    likeliest = np.where(np.array(manifest.classes) == HEALTHY, -1, classes).argmax(axis=1)
    seen = [each.resemblance for each in predictions if each.resemblance is not None]
    if not seen:
        return np.ones(len(predictions), np.float32)
    best = np.max(seen, axis=0)
    own = [best if each.resemblance is None else each.resemblance for each in predictions]
    pooled = (np.array(own) + best)[np.arange(len(own)), likeliest] / 2
    widths_px = np.array([each.measures["leaves_too_small"] for each in predictions])
    return np.where(widths_px >= manifest.calibration.resemblance_least_px, pooled, np.float32(1))


def _in_canopy(voters: Mask) -> Floats:
    """From 0 for a leaf by itself, through a half among 20 others, towards 1."""
    others = voters.sum() - voters
    return np.asarray((others / (others + FEW_NEIGHBOURS)) ** 3, np.float32)


def _mean_of_others(values: Floats, voters: Mask) -> Floats:
    """Zero where there is no other voter."""
    votes = values * voters
    return (votes.sum() - votes) / np.maximum(voters.sum() - voters, 1)


def pooled_logits(logits: Floats, voters: Mask, weight: float) -> Floats:
    """A photo's leaves are nearly always one crop's, and one leaflet can pass for many plants'."""
    has_neighbours = voters.sum() - voters > 0
    pooled = logits + weight * (_mean_of_others(logits, voters) - logits)
    return np.where(has_neighbours, pooled, logits)


def class_probabilities(logits: Floats, marked: Floats, voters: Mask, manifest: Manifest) -> Floats:
    """Shares out each leaf's probability of being `marked` among the diseases.

    A plant's leaves tend to share a disease, so the `voters` sway which one a leaf is given. They
    never change its probability of being healthy, and a leaf that clearly has one disease keeps it.
    """
    calibration = manifest.calibration
    sick = np.array(manifest.classes) != HEALTHY
    scaled = logits[:, sick] / calibration.temperature
    own = _scaled_to(np.exp(scaled - scaled.max(axis=1, keepdims=True)), marked)
    votes = own * voters[:, None]
    neighbours = votes.sum(axis=0) - votes
    prior = neighbours / (neighbours.sum(axis=1, keepdims=True) + 1) + 1 / sick.sum()
    swayed = _scaled_to(own * prior**calibration.context_weight, marked)
    probabilities = np.empty_like(logits)
    probabilities[:, ~sick] = 1 - marked[:, None]
    is_clear = own.max(axis=1, keepdims=True) >= calibration.context_below
    probabilities[:, sick] = np.where(is_clear, own, swayed)
    return probabilities


def _scaled_to(shares: Floats, totals: Floats) -> Floats:
    return shares * (totals / np.maximum(shares.sum(axis=1), 1e-30))[:, None]
