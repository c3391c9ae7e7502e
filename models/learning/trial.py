"""Measures an old bundle against a new one, on reviewed photos that neither learnt from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import partial

import numpy as np

from models.bundle.classes import HEALTHY
from models.evaluation.answers import leaves_at
from models.learning.reviews import DISEASED, NO_CLASSES, ReviewedPhoto
from models.photo.decoding import Photo
from models.photo.metadata import Metadata
from models.pipeline.findings import Leaf
from models.pipeline.stages import Pipeline
from models.pipeline.stopwatch import Stopwatch
from models.pipeline.stream import GROUPS_AT_ONCE, in_threads
from models.runtimes.remembering import RememberingRuntime

FOLDS = 5
# A whole photo takes as long as this many pictures of one leaf, and there is time for so many.
PICTURES_IN_A_PHOTO, MOST_PICTURES = 10, 400
SAME_LEAF_IOU = 0.3


class Verdict(Enum):
    RIGHT = "Right"
    UNANSWERED = "Not assessed, or not named"
    FALSE_ALARM = "Wrongly called sick"
    MISSED_DISEASE = "Wrongly called healthy"
    WRONG_NAME = "Given a wrong name"
    NO_LEAF_TO_ASSESS = "Called healthy, but no readable tomato leaf"


# A wrong answer does more harm than none.
HARM = {
    Verdict.RIGHT: 0,
    Verdict.UNANSWERED: 1,
    Verdict.NO_LEAF_TO_ASSESS: 1,
    Verdict.FALSE_ALARM: 2,
    Verdict.WRONG_NAME: 2,
    Verdict.MISSED_DISEASE: 2,
}


@dataclass(kw_only=True)
class Trial:
    photos: int = 0
    old: Counter[Verdict] = field(default_factory=Counter)
    new: Counter[Verdict] = field(default_factory=Counter)

    @property
    def new_is_better(self) -> bool:
        """It does less harm in all, and calls no more sick leaves healthy."""
        old, new = (sum(HARM[it] * each[it] for it in Verdict) for each in (self.old, self.new))
        return new < old and self.new[Verdict.MISSED_DISEASE] <= self.old[Verdict.MISSED_DISEASE]


def verdict(label: str, leaf: Leaf | None) -> Verdict:
    can_be_assessed = label == DISEASED or label not in NO_CLASSES
    if leaf is None or not leaf.assessed:
        return Verdict.UNANSWERED if can_be_assessed else Verdict.RIGHT
    if not can_be_assessed:
        return Verdict.FALSE_ALARM if leaf.sick else Verdict.NO_LEAF_TO_ASSESS
    if label == HEALTHY:
        return Verdict.FALSE_ALARM if leaf.sick else Verdict.RIGHT
    if not leaf.sick:
        return Verdict.MISSED_DISEASE
    if label in (DISEASED, leaf.diagnosis):
        return Verdict.RIGHT
    return Verdict.WRONG_NAME if leaf.diagnosis else Verdict.UNANSWERED


def run_trial(
    old: Pipeline,
    learnt_without: Callable[[Collection[str]], Pipeline],
    photos: Sequence[ReviewedPhoto],
    seen_by_old: Collection[str],
) -> Trial:
    """Each fold of photos is diagnosed by a bundle that learnt from all the other folds."""
    trial = Trial()
    for fold in _folds(photos):
        if not (tried := _within_time([it for it in fold if it.sha256 not in seen_by_old])):
            continue
        pipelines = [old, learnt_without({photo.sha256 for photo in fold})]
        judged = in_threads(partial(judge, pipelines), tried, GROUPS_AT_ONCE)
        for by_old, by_new in filter(None, judged):
            trial.photos += 1
            trial.old.update(by_old)
            trial.new.update(by_new)
    return trial


def _folds(photos: Sequence[ReviewedPhoto]) -> list[list[ReviewedPhoto]]:
    """A site's photos stay together, unless there are too few sites to divide."""
    by_site = len({photo.site for photo in photos}) >= FOLDS
    groups = defaultdict(list)
    for photo in sorted(photos, key=lambda each: (each.labels[0], each.sha256)):
        groups[photo.site if by_site else photo.sha256].append(photo)
    dealt = list(groups.values())
    return [[photo for group in dealt[at::FOLDS] for photo in group] for at in range(FOLDS)]


def _within_time(fold: Sequence[ReviewedPhoto]) -> list[ReviewedPhoto]:
    """Those with the most reviewed leaves come first."""
    ranked = sorted(fold, key=lambda photo: (-len(photo.labels), photo.sha256))
    costs = np.cumsum([1 if photo.cropped else PICTURES_IN_A_PHOTO for photo in ranked])
    return ranked[: np.count_nonzero(costs <= MOST_PICTURES / FOLDS)]


def judge(pipelines: Sequence[Pipeline], photo: ReviewedPhoto) -> list[list[Verdict]]:
    """Each pipeline's verdicts, or none if the photo is lost."""
    if (pixels := photo.pixels()) is None:
        return []
    runtime, verdicts = RememberingRuntime(pipelines[0].runtime), []
    for pipeline in pipelines:
        known = pipeline.networks.known_leaves
        remembering = Pipeline(pipeline.bundle, runtime, known_leaves=known)
        [findings] = remembering.diagnose(
            [Photo(pixels=pixels, metadata=Metadata())], Stopwatch(), photo.cropped
        )
        leaves: Sequence[Leaf | None] = findings.leaves
        if not photo.cropped and photo.boxes is not None:
            leaves = leaves_at(photo.boxes, findings.leaves, SAME_LEAF_IOU)
        verdicts.append(list(map(verdict, photo.labels, leaves)))
    return verdicts
