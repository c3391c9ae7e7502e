"""Batches and losses of the examiner's head, and of the screener that learns from it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.arrays import Pixels
from models.data.model_labels import Sight
from models.networks.screening import ExaminerHead, LeafScreener
from models.photo.imaging import resize
from models.training.augment import relight
from models.training.device import tensor
from models.training.features import FeatureCache
from models.training.leaves import Leaf

BATCH = 48
UNKNOWN = np.nan
# Leaf, readable, tomato and marked. The leaf's own `tomato` stands where this has none.
TARGETS = {
    Sight.NO_MARK: (1, 1, UNKNOWN, 0),
    Sight.MARKED: (1, 1, UNKNOWN, 1),
    Sight.DOUBTFUL: (1, UNKNOWN, UNKNOWN, UNKNOWN),
    Sight.UNREADABLE: (1, 0, UNKNOWN, 0),
    Sight.SEVERAL_LEAVES: (0, UNKNOWN, UNKNOWN, UNKNOWN),
    Sight.NO_LEAF: (0, UNKNOWN, 0, 0),
    None: (UNKNOWN,) * 4,
}
DOUBTFUL_BUT_LABELLED_SICK = 0.6
OUTPUT_WEIGHTS = (1, 0.5, 1, 2)


def targets_of(leaves: Sequence[Leaf]) -> np.ndarray:
    targets = np.array([TARGETS[leaf.sight] for leaf in leaves], np.float32)
    for row, leaf in zip(targets, leaves, strict=True):
        if leaf.tomato is not None and leaf.sight != Sight.NO_LEAF:
            row[2] = leaf.tomato
        if leaf.sight == Sight.DOUBTFUL and leaf.source in ("field", "field-2"):
            row[3] = DOUBTFUL_BUT_LABELLED_SICK
        if leaf.source in ("canopy", "mixed", "lesion-boxes") and leaf.sight != Sight.NO_LEAF:
            row[0] = UNKNOWN  # These pictures show one leaf or several.
    return targets


def screening_loss(logits: Tensor, targets: Tensor) -> Tensor:
    known = ~targets.isnan()
    each = functional.binary_cross_entropy_with_logits(
        logits, targets.nan_to_num(), reduction="none"
    )
    return torch.sum((each * known).mean(0) * logits.new_tensor(OUTPUT_WEIGHTS))


class ExaminerLoss:
    def __init__(self, leaves: Sequence[Leaf], features: FeatureCache) -> None:
        self.targets, self.features = targets_of(leaves), features

    def __call__(self, network: nn.Module, rng: np.random.Generator) -> Tensor:
        chosen = rng.integers(len(self.targets), size=BATCH).tolist()
        return screening_loss(network(self.features(chosen))[0], tensor(self.targets[chosen]))


def standardise(head: ExaminerHead, features: FeatureCache, views: int) -> None:
    sample = features(range(0, views, views // 300 + 1)).float().transpose(1, 2).flatten(2)
    head.centre[:], head.spread[:] = sample.mean((0, 1)), sample.std((0, 1))


class ScreenerLoss:
    def __init__(self, views: Sequence[Pixels], targets: np.ndarray, side_px: int) -> None:
        self.views, self.targets, self.side_px = views, targets, side_px

    def batch(self, rng: np.random.Generator) -> tuple[list[int], Tensor]:
        chosen, crops = rng.integers(len(self.views), size=BATCH).tolist(), []
        for at in chosen:
            turned = np.rot90(self.views[at][:: rng.choice([1, -1])], int(rng.integers(4)))
            crop = resize(np.ascontiguousarray(turned), self.side_px, self.side_px)
            crops.append(relight(rng, crop, cast=0.03) if rng.random() < 0.5 else crop)
        return chosen, tensor(crops)

    def __call__(self, network: nn.Module, rng: np.random.Generator) -> Tensor:
        chosen, crops = self.batch(rng)
        return screening_loss(network(crops)[0], tensor(self.targets[chosen]))


class Student(nn.Module):
    """The screener, with a layer that is only for training: it predicts the examiner's features."""

    def __init__(self, screener: LeafScreener, examiner: ExaminerHead) -> None:
        super().__init__()
        self.backbone, self.head = screener.backbone, screener.head
        self.imitation = nn.Linear(self.backbone.channels[-1], 2 * len(examiner.centre))


class DistillationLoss:
    """From labels alone a small network learns their sources, so it imitates DINOv2 as well."""

    @torch.no_grad()
    def __init__(
        self,
        screener: LeafScreener,
        examiner: ExaminerHead,
        leaves: Sequence[Leaf],
        views: Sequence[Pixels],
        features: FeatureCache,
        side_px: int,
    ) -> None:
        answers, summaries = [], []
        for start in range(0, len(views), BATCH):
            batch = features(range(start, min(start + BATCH, len(views)))).float()
            tokens = examiner.standardised(batch)
            answers.append(examiner(batch)[0].sigmoid())
            summaries.append(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1))
        self.summaries = torch.cat(summaries)
        self.summaries = (self.summaries - self.summaries.mean(0)) / self.summaries.std(0)
        taught, labelled = torch.cat(answers).cpu().numpy(), targets_of(leaves)
        targets = np.where(np.isnan(labelled), taught, 0.7 * taught + 0.3 * labelled)
        self.screener, self.labels = screener, ScreenerLoss(views, targets, side_px)

    def __call__(self, network: Student, rng: np.random.Generator) -> Tensor:
        chosen, crops = self.labels.batch(rng)
        patches = self.screener.patches(crops)
        whole = patches.mean(1)
        imitation = functional.mse_loss(network.imitation(whole).float(), self.summaries[chosen])
        targets = tensor(self.labels.targets[chosen])
        return screening_loss(network.head(whole, patches)[0], targets) + 3 * imitation
