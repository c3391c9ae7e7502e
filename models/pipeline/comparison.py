"""Compares each leaf with the leaves that its bundle knows: its exemplars and its lessons."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from models.arrays import Floats
from models.bundle.classes import HEALTHY
from models.bundle.exemplars import NO_CLASS, Exemplars
from models.bundle.lessons import SCREENING_LOGITS, Lessons
from models.bundle.manifest import Bundle, Calibration, Manifest, Role
from models.pipeline.predictions import Prediction

NEAREST_VIEWS = 3
# Stands for how alike a label's leaves are, where there are too few to tell.
USUAL_LIKENESS = 0.7


def closeness(directions: Floats, others: Floats, calibration: Calibration) -> Floats:
    """The kernel between two sets of leaves. It is 1 for a leaf and itself."""
    return np.exp(np.float32(calibration.lesson_fading) * (directions @ others.T - 1))


class KnownLeaves:
    def __init__(
        self, manifest: Manifest, exemplars: Exemplars | None, lessons: Lessons | None
    ) -> None:
        self.manifest, self.exemplars, self.lessons = manifest, exemplars, lessons

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        supplements = bundle.manifest.supplements
        exemplars = Exemplars.read(bundle) if "exemplars" in supplements else None
        lessons = Lessons.read(bundle) if "lessons" in supplements else None
        return cls(bundle.manifest, exemplars, lessons)

    def compare(self, role: Role, predictions: Sequence[Prediction]) -> None:
        """Call it on leaves that the network of this role has just seen."""
        if not (self.exemplars and predictions and role in self.manifest.embedding_roles):
            return
        embeddings = np.stack([each.embeddings[role] for each in predictions])
        directions = self.exemplars.direction_of(role, embeddings)
        if self.lessons:
            kernel = closeness(directions, self._directions[role], self.manifest.calibration)
            shifts = kernel @ self.lessons.weights[role]
            shifts *= self._within_reach(self.lessons, role, directions)
            for prediction, shift in zip(predictions, shifts, strict=True):
                prediction.screening_shift += shift[:SCREENING_LOGITS]
                prediction.class_shifts[role] = shift[SCREENING_LOGITS:]
        if role == "expert":
            resemblances = self._resemblances(directions @ self._directions[role].T)
            for prediction, resemblance in zip(predictions, resemblances, strict=True):
                prediction.resemblance = resemblance

    def _within_reach(self, lessons: Lessons, role: Role, directions: Floats) -> Floats:
        """From 0 to 1, for each leaf and logit.

        All of a farm's leaves are somewhat alike. If its reviews show one disease, that would
        otherwise become the name of every other disease there too.
        """
        likenesses = directions @ lessons.directions[role].T
        diseases = np.array(self.manifest.classes) != HEALTHY
        is_of_a_disease = np.concatenate([np.zeros(SCREENING_LOGITS, bool), diseases])
        within = np.zeros((len(directions), len(is_of_a_disease)), np.float32)
        for label, least in self._least_likenesses[role].items():
            shortfall = least - _nearest(likenesses[:, lessons.labels == label])
            # The lessons apply in full for one margin, and fade out over a second.
            reach = (2 - shortfall / self.manifest.calibration.lesson_margin).clip(0, 1)
            names_a_disease = label != HEALTHY and label in self.manifest.classes
            moved = names_a_disease | ~is_of_a_disease
            within = np.maximum(within, np.outer(reach, moved))
        return within

    @cached_property
    def _least_likenesses(self) -> dict[Role, dict[str, float]]:
        assert self.lessons
        labels, leaves = self.lessons.labels, self.lessons.leaves
        return {
            role: {
                label: _least_likeness(directions[labels == label], leaves[labels == label])
                for label in set(labels.tolist())
            }
            for role, directions in self.lessons.directions.items()
        }

    def _resemblances(self, likenesses: Floats) -> Floats:
        """For each leaf and class, its likeness to the class's nearest known leaves."""
        resemblances = np.ones((len(likenesses), len(self.manifest.classes)), np.float32)
        for at in np.unique(self._classes[self._classes != NO_CLASS]):
            resemblances[:, at] = _nearest(likenesses[:, self._classes == at])
        return resemblances

    @cached_property
    def _directions(self) -> dict[Role, Floats]:
        """The lessons' views, and after them the exemplars."""
        sources = [each for each in (self.lessons, self.exemplars) if each]
        return {
            role: np.vstack([each.directions[role] for each in sources])
            for role in self.manifest.embedding_roles
        }

    @cached_property
    def _classes(self) -> np.ndarray:
        assert self.exemplars
        places = {name: at for at, name in enumerate(self.manifest.classes)}
        labels: list[str] = self.lessons.labels.tolist() if self.lessons else []
        return np.array([*(places.get(each, NO_CLASS) for each in labels), *self.exemplars.classes])


def _nearest(likenesses: Floats) -> Floats:
    """The mean of each row's highest few."""
    return np.asarray(np.sort(likenesses)[:, -NEAREST_VIEWS:].mean(axis=1), np.float32)


def _least_likeness(directions: Floats, leaves: np.ndarray) -> float:
    """Nearly all of one label's views are at least this like those of its other leaves."""
    if len(set(leaves)) <= NEAREST_VIEWS:
        return USUAL_LIKENESS
    to_other_leaves = np.where(leaves[:, None] == leaves, -1, directions @ directions.T)
    return float(np.quantile(_nearest(to_other_leaves), 0.05))
