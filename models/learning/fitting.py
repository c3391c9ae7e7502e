"""Finds the smallest shifts of a bundle's logits that give reviewed leaves their right answers.

This is kernel logistic regression, which starts from the networks' own logits. A leaf that they
already get right asks for no shift. The shift is held near zero at the bundle's exemplars, so
leaves that are like its training data, and unlike the reviewed ones, keep their answers.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from models.arrays import Floats, logit
from models.bundle.classes import HEALTHY
from models.bundle.exemplars import Exemplars
from models.bundle.lessons import SCREENING_LOGITS, Lessons
from models.bundle.manifest import Calibration, Manifest, Role
from models.evaluation.sets import NOT_A_LEAF, NOT_TOMATO
from models.learning.reviews import UNUSABLE
from models.pipeline.comparison import closeness
from models.pipeline.predictions import with_learnt_classes

# How far the logits are expected to be off on a new farm, and how far an exemplar's may move.
SCREENING_SPREAD, CLASS_SPREAD, EXEMPLAR_SLACK = 15.0, 20.0, 0.3
# The right disease should lead the others by this logit, which is enough to be named.
NAMING_MARGIN = 2.0
# How far past each threshold a leaf should be. A push on the mark would hide faint disease.
SCREENING_MARGINS = (0.0, 0.0, 4.0, 0.0)
STEPS = 40
# Whether a box holds a leaf, is readable, is tomato and has a mark. Zero says nothing.
SICK_SIGNS = (1, 1, 1, 1)
SIGNS = {
    HEALTHY: (1, 1, 1, -1),
    UNUSABLE: (0, -1, 0, 0),
    NOT_TOMATO: (0, 0, -1, 0),
    NOT_A_LEAF: (-1, 0, -1, 0),
}


class _Shifts:
    """The shifts that one network's embeddings can make, and the weights that make them."""

    def __init__(self, views: Floats, exemplars: Floats, calibration: Calibration) -> None:
        among = closeness(exemplars, exemplars, calibration)
        between = closeness(exemplars, views, calibration)
        slack = EXEMPLAR_SLACK * np.eye(len(exemplars))
        self.through_exemplars = np.linalg.solve(among + slack, between)
        kernel = closeness(views, views, calibration) - between.T @ self.through_exemplars
        self.root = np.linalg.cholesky(kernel + 1e-3 * np.eye(len(views)))

    def weights(self, free: Floats) -> Floats:
        """Those that shift the views by `root @ free`."""
        own = np.linalg.solve(self.root.T, free)
        return np.vstack([own, -self.through_exemplars @ own]).astype(np.float32)


def fit_lessons(lessons: Lessons, exemplars: Exemplars, manifest: Manifest) -> Lessons:
    """`manifest` is the new bundle's."""
    roles = manifest.embedding_roles
    shifts = [
        _Shifts(lessons.directions[role], exemplars.directions[role], manifest.calibration)
        for role in roles
    ]
    roots = [torch.from_numpy(each.root).float() for each in shifts]
    signs = torch.tensor([SIGNS.get(label, SICK_SIGNS) for label in lessons.labels])
    _, leaf_of_view, views = np.unique(lessons.leaves, return_inverse=True, return_counts=True)
    worth = torch.from_numpy(1 / views[leaf_of_view]).float()

    screened = torch.from_numpy(lessons.logits[roles[0]][:, :SCREENING_LOGITS])
    [screening] = _minimise(
        lambda moved: worth @ _screening_loss(screened + moved[0], signs, manifest),
        [SCREENING_SPREAD * roots[0]],
        SCREENING_LOGITS,
    )

    def naming_loss(moved: Sequence[Tensor]) -> Tensor:
        """Most leaves of a crowded photo never reach the expert, so each stage must be right."""
        stages = zip(roles, torch.stack(list(moved)).cumsum(0), strict=True)
        losses = (
            _naming_loss(_class_logits(lessons, role, manifest) + shift, lessons, signs, manifest)
            for role, shift in stages
        )
        return worth @ torch.stack(list(losses)).mean(0)

    spread = CLASS_SPREAD / len(roles) ** 0.5
    naming = _minimise(naming_loss, [spread * root for root in roots], len(manifest.classes))
    screenings = [SCREENING_SPREAD * screening, np.zeros_like(screening)]
    weights = {
        role: shift.weights(np.hstack([of_screening, spread * of_classes]))
        for role, shift, of_screening, of_classes in zip(
            roles, shifts, screenings, naming, strict=False
        )
    }
    return replace(lessons, weights=weights)


def _class_logits(lessons: Lessons, role: Role, manifest: Manifest) -> Tensor:
    logits = lessons.logits[role][:, SCREENING_LOGITS:]
    return torch.from_numpy(with_learnt_classes(logits, manifest))


def _screening_loss(logits: Tensor, signs: Tensor, manifest: Manifest) -> Tensor:
    """Each logit should be on the right side of the threshold that the decision holds it to."""
    limits = manifest.calibration
    passes = [
        logit(it) for it in (limits.is_leaf_above, limits.readable_above, limits.tomato_above)
    ]
    if_sick = torch.tensor([*passes, logit(limits.diseased_above)])
    if_healthy = torch.tensor([*passes, logit(1 - limits.healthy_above)])
    thresholds = torch.where(signs[:, -1:] > 0, if_sick, if_healthy)
    return (
        softplus(signs * (thresholds - logits) + torch.tensor(SCREENING_MARGINS)) * signs.abs()
    ).sum(1)


def _naming_loss(logits: Tensor, lessons: Lessons, signs: Tensor, manifest: Manifest) -> Tensor:
    logits, classes = logits / manifest.calibration.temperature, np.array(manifest.classes)
    sick, marked = logits[:, classes != HEALTHY], signs[:, -1]
    # In a close-up, the class logits also have a say in whether a leaf is sick at all.
    sick_logit = sick.logsumexp(1) - logits[:, manifest.classes.index(HEALTHY)]
    loss = (
        softplus(-marked * sick_logit) * marked.abs() * manifest.calibration.close_up_naming_weight
    )
    is_label = torch.from_numpy(lessons.labels[:, None] == classes[classes != HEALTHY]).float()
    return loss + cross_entropy(sick - NAMING_MARGIN * is_label, is_label, reduction="none")


def _minimise(
    loss: Callable[[Sequence[Tensor]], Tensor], roots: Sequence[Tensor], logits: int
) -> list[Floats]:
    """For each root, the values for which `root @ values` lowers the loss at the least cost."""
    free = [torch.zeros(len(root), logits, requires_grad=True) for root in roots]
    optimiser = torch.optim.LBFGS(free, max_iter=STEPS, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        moved = [root @ values for root, values in zip(roots, free, strict=True)]
        total = loss(moved) + torch.stack(free).square().sum() / 2
        torch.autograd.backward(total)
        return total

    optimiser.step(step)  # type: ignore[no-untyped-call]
    return [values.detach().numpy() for values in free]
