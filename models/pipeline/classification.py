"""Classifies and segments the leaves. A slow network sees only those that it could change."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np

from models.arrays import sigmoid
from models.boxes import areas_xyxy
from models.bundle.manifest import SEGMENTER, Manifest, Role
from models.pipeline.inference import Networks
from models.pipeline.predictions import Prediction


def classify(networks: Networks, by_photo: Sequence[Sequence[Prediction]]) -> None:
    manifest = networks.manifest
    leaves = [_likely_leaves(each, manifest) for each in by_photo]
    add_logits(networks, SEGMENTER, list(chain(*leaves)))
    add_logits(networks, "classifier", possibly_sick(chain(*leaves), manifest))
    clearest = [leaf for each in leaves for leaf in _for_expert(each, manifest)]
    add_logits(networks, "expert", clearest)


def add_logits(networks: Networks, role: Role, predictions: Sequence[Prediction]) -> None:
    """A network gives class logits. Some add a logit of being tomato, and some then add masks."""
    for prediction, (classes, *others) in networks.run_on_crops(role, predictions):
        network = networks.manifest.networks[role]
        if network.gives_classes:
            prediction.class_logits[role] = classes
            if others:
                prediction.tomato_logits[role] = others[0]
        if network.gives_masks:
            prediction.mask_logits[role] = others[1]


def _likely_leaves(predictions: Iterable[Prediction], manifest: Manifest) -> list[Prediction]:
    least = manifest.calibration.is_leaf_above
    return [each for each in predictions if sigmoid(each.screened(manifest).leaf) > least]


def possibly_sick(predictions: Iterable[Prediction], manifest: Manifest) -> list[Prediction]:
    """The leaves whose class is worth a second opinion."""
    least = manifest.calibration.second_opinion_above
    return [each for each in predictions if sigmoid(each.screened(manifest).marked) > least]


def _for_expert(predictions: Sequence[Prediction], manifest: Manifest) -> list[Prediction]:
    """The largest and clearest of one photo's leaves that may be sick."""

    def clarity(prediction: Prediction) -> float:
        return (
            prediction.score * areas_xyxy(np.array(prediction.crop.box, np.float32)).item() ** 0.5
        )

    candidates = possibly_sick((each for each in predictions if each.usable), manifest)
    return sorted(candidates, key=clarity, reverse=True)[: manifest.calibration.expert_leaves]
