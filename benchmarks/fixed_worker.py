"""leafscout's own worker, which detects as usual but then reads the workload's 20 boxes."""

from collections.abc import Sequence

import numpy as np

from benchmarks.workload import fixed_boxes
from models.arrays import Pixels
from models.detection import Detections
from models.pipeline import Pipeline
from worker.celery import load_pipeline
from worker.commands.worker import work
from worker.services import Services


class FixedLeaves(Pipeline):
    def detect(self, pictures: Sequence[Pixels], above: float | None = None) -> list[Detections]:
        super().detect(pictures, above)
        boxes = [fixed_boxes(*pixels.shape[1::-1]) for pixels in pictures]
        return [Detections(boxes=each, scores=np.ones(len(each), np.float32)) for each in boxes]


def load(services: Services, bundle_id: str) -> Pipeline:
    usual = load_pipeline(services, bundle_id)
    return FixedLeaves(usual.bundle, usual.runtime)


if __name__ == "__main__":
    work(load=load)
