import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from models.bundle.manifest import open_bundle
from models.papers.eca import EcaClassifier
from models.papers.enhancements import ENVIRONMENTS
from models.papers.framing import frame, unframe
from models.papers.training.boxed_leaves import boxed_by_people
from models.papers.training.yolo import WINDOW_PX, YoloLoss, cluster_anchors
from models.papers.yolo import LesionYolo
from models.pipeline.detection import Detections


def parameters(network):
    return sum(weight.numel() for weight in network.parameters())


def test_the_eca_classifier_has_the_papers_size():
    network = EcaClassifier(4)
    assert parameters(network) == pytest.approx(418_000, rel=0.05)
    assert parameters(network) - parameters(EcaClassifier(4, eca=False)) == 33
    assert network.features[:-1](torch.zeros(1, 3, 448, 448)).shape[2:] == (7, 7)


def test_the_14_environments_differ_and_leave_the_original_alone():
    pixels = np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)
    pixels.flags.writeable = False
    assert len({change(pixels).tobytes() for change in ENVIRONMENTS.values()}) == 14


@given(st.integers(200, 1500), st.integers(200, 1500))
def test_a_box_in_the_frame_comes_back_to_its_place_in_the_photo(width, height):
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[100:180, 20:60] = 255
    ys, xs = np.nonzero(frame(pixels)[..., 0] > 127)
    box = np.array([[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]], np.float32)
    np.testing.assert_allclose(
        unframe(pixels, Detections.certain(box), 0.5).boxes, [[20, 100, 60, 180]], atol=3
    )


def test_anchors_settle_on_the_sizes_in_the_data():
    sizes = np.repeat([[40.0, 30], [4, 6], [15, 12]], 20, axis=0)
    noisy = sizes * np.random.default_rng(0).uniform(0.9, 1.1, sizes.shape)
    np.testing.assert_allclose(cluster_anchors(noisy, 3), [[4, 6], [15, 12], [40, 30]], rtol=0.05)


def test_the_output_that_answers_for_a_lesion_lies_on_it(data):
    network = LesionYolo().eval()
    loss = YoloLoss(boxed_by_people(data)[:40], network, False, True)
    lesions = np.array([[30, 150, 38, 156], [140, 20, 190, 60]], np.float32)
    cells, owners = loss._answering(lesions)
    boxes = network(torch.zeros(1, WINDOW_PX, WINDOW_PX, 3))[1][0, cells].detach().numpy()
    assert set(owners) == {0, 1}
    np.testing.assert_allclose(boxes, lesions[owners], atol=28)


def test_the_paper_bundle_marks_its_severity_as_an_estimate(leafscout, photos):
    leafscout("bundles", "activate", open_bundle("paper").id)
    assert "Severity is an estimate" in leafscout("scan", photos[-8], "--field", "trial").stdout
    assert leafscout.value("select distinct severity_is_estimate from leaves") == "true"


@pytest.mark.parametrize(
    ("detector", "classifier", "lesions", "estimated"),
    [("fast", "six-layer", "fast", False), ("paper", "fast", "paper", True)],
)
def test_a_bundle_can_mix_stages(leafscout, photos, detector, classifier, lesions, estimated):
    stages = ("--detector", detector, "--classifier", classifier, "--lesions", lesions)
    leafscout("bundles", "mix", "--out", "mixed", *stages)
    answer = json.loads(leafscout("diagnose", photos[-8], "--json", "--bundle", "mixed").stdout)
    assert answer["severity_is_estimate"] == estimated
    named = {name for leaf in answer["leaves"] for name, _ in leaf["ranked"]}
    assert named
    assert ("late_blight" in named) == (classifier == "fast")
