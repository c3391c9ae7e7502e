"""Screens each box: is it a readable tomato leaf, and does it have a mark?"""

from collections.abc import Sequence

import numpy as np

from models.arrays import sigmoid
from models.bundle.manifest import Role
from models.pipeline.inference import Networks
from models.pipeline.predictions import Prediction, Screening


def screen(networks: Networks, predictions: Sequence[Prediction], cropped: bool) -> None:
    """The screener sees every box. The examiner sees those that it cannot clear as healthy."""
    manifest = networks.manifest
    add_screenings(networks, "screener", predictions, cropped)
    in_doubt = [
        each
        for each in predictions
        if healthy_probability(each.screened(manifest)) <= manifest.calibration.cleared_above
    ]
    add_screenings(networks, "examiner", in_doubt, cropped)


def healthy_probability(screening: Screening) -> float:
    """The probability of a readable tomato leaf with no mark."""
    return float(sigmoid(np.array(screening, np.float32) * (1, 1, 1, -1)).prod())


def add_screenings(
    networks: Networks, role: Role, predictions: Sequence[Prediction], cropped: bool
) -> None:
    for prediction, (logits, _) in networks.run_on_crops(role, predictions):
        screening = Screening(*logits.tolist())
        if cropped:  # The user has said that the picture is one leaf.
            screening = screening._replace(leaf=np.inf)
        prediction.screenings[role] = screening
