from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from models.blades import distinct_blades
from models.bundle import Calibration, open_bundle
from models.classes import CLASSES
from models.crops import Crop
from models.diagnosis import class_chances, decide, has_symptoms
from models.severity import measure
from tests.records import leaf

STRICT = Calibration(healthy_above=0.7, diseased_above=0.8, named_above=0.6, context_weight=3)
MANIFEST = open_bundle().manifest.model_copy(update={"calibration": STRICT})


def chances(**named):
    return np.array([named.get(name, 0) for name in CLASSES], np.float32)


@pytest.mark.parametrize(
    ("likely", "usable", "tomato", "expected"),
    [
        (chances(healthy=0.9, leaf_mold=0.1), True, True, ("diagnosed", "healthy")),
        (chances(healthy=0.1, leaf_mold=0.9), True, True, ("diagnosed", "leaf_mold")),
        (chances(late_blight=0.5, early_blight=0.5), True, True, ("diseased", None)),
        (chances(healthy=0.35, leaf_mold=0.65), True, True, ("uncertain", None)),
        (chances(healthy=0.65, leaf_mold=0.35), True, True, ("uncertain", None)),
        (chances(leaf_mold=1), True, False, ("not_tomato", None)),
        (chances(leaf_mold=1), False, True, ("unusable", None)),
    ],
)
def test_a_leaf_is_named_only_when_the_reader_is_sure(likely, usable, tomato, expected):
    assert decide(likely, usable, tomato, MANIFEST)[:2] == expected


@given(arrays(np.float32, (4, len(CLASSES)), elements=st.floats(-12, 12, width=32)))
def test_neighbours_never_make_a_leaf_sicker_or_healthier(logits):
    together = class_chances(logits, np.ones(4, bool), MANIFEST)
    alone = class_chances(logits[:1], np.ones(1, bool), MANIFEST)
    assert together.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert together[0, CLASSES.index("healthy")] == alone[0, CLASSES.index("healthy")]


def test_a_clear_second_disease_survives_its_neighbours():
    logits = 4 * np.stack([chances(late_blight=1)] + [chances(early_blight=1)] * 30)
    swayed = class_chances(logits, np.ones(31, bool), MANIFEST)
    assert CLASSES[swayed[0].argmax()] == "late_blight"


def test_severity_is_the_share_of_this_blade_under_lesions():
    window = (1000, 500, 1200, 900)
    crop = Crop(pixels=np.zeros((100, 100, 3), np.uint8), box=window, window=window)
    masks = np.full((2, 100, 100), -5, np.float32)
    masks[0, 10:60, 10:90] = masks[1, 20:30, 20:40] = 5
    masks[:, 80:90, 80:90] = 5  # A neighbour's edge, with a lesion of its own.
    measured = measure(crop, masks, lesion_above=0.5)
    assert (measured.severity_pct, measured.area_px) == (5, 50 * 80 * 8)
    assert [(each.box, each.area_px) for each in measured.lesions] == [
        ((1038, 576, 1082, 624), 1600)
    ]


def test_a_blade_counts_once_and_its_neighbour_stays():
    def square(left, side):
        corners = [[left, 0], [left + side, 0], [left + side, side], [left, side]]
        return replace(leaf(), outline=corners)

    whole, lobe, neighbour = square(0, 400), square(100, 150), square(300, 400)
    assert distinct_blades([whole, lobe, neighbour], 4000, 3000) == [whole, neighbour]


def test_chances_spread_over_every_disease_are_no_symptom():
    spread = chances(**dict.fromkeys(CLASSES[1:], 1 / 12))
    assert not has_symptoms(spread, 0.2, MANIFEST)
    assert has_symptoms(spread, 4, MANIFEST)
    assert has_symptoms(chances(mosaic_virus=0.4, spider_mites=0.4, leaf_mold=0.2), 0, MANIFEST)


@pytest.mark.parametrize(
    ("healthy", "severity_pct", "shown"), [(0.08, 3, False), (0.08, 6, True), (0.02, 3, True)]
)
def test_a_few_marks_make_a_leaf_diseased_only_if_it_is_surely_sick(healthy, severity_pct, shown):
    manifest = open_bundle().manifest
    chances = np.array([healthy, *[(1 - healthy) / 12] * 12])
    assert has_symptoms(chances, severity_pct, manifest) == shown
