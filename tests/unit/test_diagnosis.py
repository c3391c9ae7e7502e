from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from models.bundle.classes import CLASSES, WITHOUT_LESIONS
from models.bundle.manifest import Calibration, open_bundle
from models.pipeline.blades import distinct_blades
from models.pipeline.candidates import candidates
from models.pipeline.cropping import Crop
from models.pipeline.decision import decide
from models.pipeline.evidence import Evidence, class_probabilities, weigh
from models.pipeline.predictions import Prediction, Screening
from models.pipeline.severity import Measurement, measure
from tests.support.records import leaf

STRICT = Calibration(
    healthy_above=0.7,
    healthy_context_weight=0.2,
    diseased_above=0.8,
    named_above=0.6,
    resemblance_above=0.3,
    candidate_above=0.1,
    context_weight=3,
    tomato_context_weight=0.7,
    tomato_canopy_logit=2,
    close_up_naming_weight=0.3,
)
MANIFEST = open_bundle().manifest.model_copy(update={"calibration": STRICT})
CLEAR_LEAF = Evidence(
    leaf=1,
    readable=1,
    tomato=1,
    classes=None,
    usable=True,
    sharpness=0.3,
    healthy_neighbours=0,
    lesionless_neighbours=0,
)
BLURRED = {"sharpness": 0.1}
UNFAMILIAR = {"resemblance": 0.1}


def likely(**named):
    return np.array([named.get(name, 0) for name in CLASSES], np.float32)


def decided(classes, severity_pct, **evidence):
    measured = Measurement(area_px=1, outline=[], lesions=[], severity_pct=severity_pct)
    return decide(replace(CLEAR_LEAF, classes=classes, **evidence), lambda: measured, MANIFEST)


@pytest.mark.parametrize(
    ("classes", "severity_pct", "evidence", "outcome", "diagnosis"),
    [
        (likely(healthy=0.9, leaf_mold=0.1), 40, {}, "diagnosed", "healthy"),
        (likely(healthy=0.1, leaf_mold=0.9), 8, {}, "diagnosed", "leaf_mold"),
        (likely(late_blight=0.5, early_blight=0.5), 8, {}, "diseased", None),
        (likely(healthy=0.35, leaf_mold=0.65), 8, {}, "uncertain", None),
        (likely(healthy=0.65, leaf_mold=0.35), 8, {}, "uncertain", None),
        (
            likely(healthy=0.65, leaf_mold=0.35),
            8,
            {"healthy_neighbours": 0.9},
            "diagnosed",
            "healthy",
        ),
        (
            likely(healthy=0.1, leaf_mold=0.9),
            8,
            {"healthy_neighbours": 1},
            "diagnosed",
            "leaf_mold",
        ),
        (likely(leaf_mold=1), 8, {"tomato": 0.1}, "not_tomato", None),
        (likely(leaf_mold=1), 8, {"usable": False}, "unusable", None),
        (likely(leaf_mold=1), 8, {"readable": 0.01}, "unusable", None),
        # A gap in the foliage that half passes for a leaf is not surely a sick one.
        (likely(healthy=0.1, leaf_mold=0.9), 8, {"leaf": 0.7}, "uncertain", None),
        # A sick leaf shows something.
        (likely(leaf_mold=1), 0, {}, "uncertain", None),
        (likely(**dict.fromkeys(CLASSES[1:], 1 / 12)), 0.2, {}, "uncertain", None),
        (likely(mosaic_virus=0.4, spider_mites=0.4, leaf_mold=0.2), 0, {}, "diseased", None),
        # Blur is no virus, unless the rest of the plant agrees.
        (likely(mosaic_virus=1), 0, {}, "diagnosed", "mosaic_virus"),
        (likely(mosaic_virus=1), 0, BLURRED, "uncertain", None),
        (likely(mosaic_virus=1), 8, BLURRED, "diseased", None),
        # However sure the networks are, damage that is like nothing they know gets no name.
        (likely(leaf_mold=1), 8, UNFAMILIAR, "diseased", None),
        (
            likely(mosaic_virus=1),
            0,
            BLURRED | {"lesionless_neighbours": 0.6},
            "diagnosed",
            "mosaic_virus",
        ),
    ],
)
def test_a_leafs_outcome(classes, severity_pct, evidence, outcome, diagnosis):
    decision = decided(classes, severity_pct, **evidence)
    assert (decision.outcome, decision.diagnosis) == (outcome, diagnosis)


@pytest.mark.parametrize(
    ("classes", "evidence", "listed"),
    [
        (likely(healthy=0.9, leaf_mold=0.1), {}, []),
        (likely(healthy=0.5, leaf_mold=0.5), {}, []),
        (likely(leaf_miner=0.95, leaf_mold=0.05), {}, ["leaf_miner"]),
        (
            likely(healthy=0.15, bacterial_spot=0.35, septoria_leaf_spot=0.45, leaf_mold=0.05),
            {},
            ["septoria_leaf_spot", "bacterial_spot"],
        ),
        (likely(leaf_mold=1), UNFAMILIAR, ["other_cause", "leaf_mold"]),
    ],
)
def test_a_sick_leaf_lists_its_likeliest_causes(classes, evidence, listed):
    weighed = replace(CLEAR_LEAF, classes=classes, **evidence)
    assert candidates(decided(classes, 8, **evidence), weighed, MANIFEST) == listed


def test_what_is_no_leaf_is_dropped_however_sick_it_looks():
    assert decided(likely(late_blight=1), 90, leaf=0.2) is None


@given(
    arrays(np.float32, len(CLASSES), elements=st.floats(-8, 8, width=32)),
    st.sampled_from([0, 0.3, 1, 50]),
)
def test_no_disease_of_lesions_is_named_without_them(logits, severity_pct):
    decision = decided(np.exp(logits) / np.exp(logits).sum(), severity_pct)
    named_for_lesions = decision.diagnosis not in (None, "healthy", *WITHOUT_LESIONS)
    assert decision.rated or not named_for_lesions
    assert not decision.rated or decision.rated.severity_pct >= STRICT.least_severity_pct


@given(
    arrays(np.float32, (4, len(CLASSES)), elements=st.floats(-12, 12, width=32)),
    arrays(np.float32, 4, elements=st.floats(0, 1, width=32)),
)
def test_neighbours_never_make_a_leaf_sicker_or_healthier(logits, marked):
    together = class_probabilities(logits, marked, np.ones(4, bool), MANIFEST)
    assert together.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert together[:, CLASSES.index("healthy")] == pytest.approx(1 - marked)


def test_a_clear_second_disease_survives_its_neighbours():
    logits = 4 * np.stack([likely(late_blight=1)] + [likely(early_blight=1)] * 30)
    swayed = class_probabilities(logits, np.ones(31), np.ones(31, bool), MANIFEST)
    assert CLASSES[swayed[0].argmax()] == "late_blight"


@pytest.mark.parametrize(
    ("own", "neighbours", "is_tomato"),
    [
        (-2, [], False),
        (-2, [(5, 4)] * 5, True),
        (2, [(5, -4)] * 5, False),
        (-12, [(5, 4)] * 5, False),  # A plain weed in the crop.
        (2, [(-5, -9)] * 5, True),  # Fruit has no say.
        (-0.5, [(5, -0.5)] * 3, False),
        (-0.5, [(5, -0.5)] * 90, True),  # A canopy that is too blurred to tell is the field's crop.
        (-3, [(5, -3)] * 90, False),
    ],
)
def test_a_leafs_neighbours_say_whether_it_is_tomato(own, neighbours, is_tomato):
    predictions = [
        Prediction(
            crop=None,
            score=1,
            measures={"blurred": 1},
            usable=True,
            screenings={"screener": Screening(leaf=is_leaf, readable=5, tomato=tomato, marked=-5)},
        )
        for is_leaf, tomato in [(5, own), *neighbours]
    ]
    assert (weigh(predictions, MANIFEST)[0].tomato > STRICT.tomato_above) == is_tomato


@pytest.mark.parametrize(("leaves", "is_healthy"), [(1, False), (90, True)])
def test_the_networks_that_name_diseases_are_heard_only_in_a_close_up(leaves, is_healthy):
    prediction = Prediction(
        crop=None,
        score=1,
        measures={"blurred": 1},
        usable=True,
        screenings={"screener": Screening(leaf=5, readable=5, tomato=5, marked=-1.5)},
        class_logits={"reader": 6 * likely(mosaic_virus=1)},
    )
    classes = weigh([prediction] * leaves, MANIFEST)[0].classes
    assert (classes[CLASSES.index("healthy")] > STRICT.healthy_above) == is_healthy


def test_only_a_large_leaf_can_be_said_to_fit_no_class():
    def sick_leaf(width_px, resemblance):
        return Prediction(
            crop=None,
            score=1,
            measures={"blurred": 1, "leaves_too_small": width_px},
            usable=True,
            screenings={"screener": Screening(leaf=5, readable=5, tomato=5, marked=5)},
            class_logits={"reader": 6 * likely(leaf_mold=1)},
            resemblance=resemblance,
        )

    strange = likely(leaf_mold=0.1)
    leaves = [sick_leaf(300, strange), sick_leaf(300, None), sick_leaf(80, strange)]
    assert [each.resemblance for each in weigh(leaves, MANIFEST)] == pytest.approx([0.1, 0.1, 1])


def test_a_leaf_that_no_network_named_keeps_its_screening():
    prediction = Prediction(
        crop=None,
        score=1,
        measures={"blurred": 1},
        usable=True,
        screenings={"screener": Screening(leaf=5, readable=5, tomato=5, marked=-2)},
    )
    [evidence] = weigh([prediction], MANIFEST)
    assert evidence.classes[CLASSES.index("healthy")] == pytest.approx(1 / (1 + np.exp(-2)))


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
