"""Batches and loss of the Faster R-CNN leaf detector."""

import numpy as np
import torch
from torch import Tensor

from models.papers.faster_rcnn import LeafRcnn
from models.training.loop import tensor
from models.training.scenes import SceneMaker

BATCH = 6


class RcnnLoss:
    def __init__(self, scenes: SceneMaker) -> None:
        self.scenes = scenes

    def __call__(self, network: LeafRcnn, rng: np.random.Generator) -> Tensor:
        scenes, targets = [self.scenes.draw(rng) for _ in range(BATCH)], []
        for _, leaves in scenes:
            boxes = tensor(leaves[(leaves[:, 2:4] - leaves[:, :2]).min(axis=1) > 4, :4]).float()
            targets.append({"boxes": boxes, "labels": boxes.new_ones(len(boxes), dtype=torch.long)})
        losses = network.stages(tensor([pixels for pixels, _ in scenes]), targets)[1]
        return torch.stack(list(losses.values())).sum()
