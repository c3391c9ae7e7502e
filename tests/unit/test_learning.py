from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errors import LeafscoutError
from models.bundle.exemplars import Exemplars
from models.bundle.lessons import SCREENING_LOGITS, Lessons
from models.bundle.manifest import open_bundle
from models.bundle.mixing import mix
from models.evaluation.answers import findings_of
from models.learning import observation
from models.learning.fitting import fit_lessons
from models.learning.learner import Learner
from models.learning.reviews import evenly_by_label, read_folder
from models.learning.trial import Trial, Verdict, verdict
from models.pipeline.comparison import closeness
from models.pipeline.stages import Pipeline
from models.runtimes import open_runtime
from models.runtimes.remembering import RememberingRuntime
from tests.support.drawn_leaves import NEW_CLASS, drawn_photo, write_class_folders
from tests.support.records import leaf
from worker.settings import Settings

FAST = open_bundle("fast")


@pytest.fixture(scope="module")
def runtime():
    """A learnt bundle has its parent's networks, so one runtime serves them all."""
    return open_runtime(FAST, "cpu", Settings().cache)


@pytest.fixture(scope="module")
def learn(runtime, tmp_path_factory):
    def learn(bundle, counts, first_seed=0, runtime=runtime):
        folder = tmp_path_factory.mktemp("learning")
        photos, _ = read_folder(write_class_folders(folder / "leaves", counts, first_seed))
        return Learner(bundle, runtime).learn(photos, (), folder / "ours")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(observation, "MOST_VIEWS_OF_A_LEAF", 1)
        yield learn


@pytest.fixture(scope="module")
def learnt(learn):
    return learn(FAST, {NEW_CLASS: 20})


def diagnoses(bundle, runtime, name):
    """Of ten leaves that no bundle has learnt from."""
    pictures = [drawn_photo(1000 + at, [name]) for at in range(10)]
    found = findings_of(Pipeline(bundle, runtime), 10, pictures.__getitem__, cropped=True)
    return [each.leaves[0].diagnosis for each in found]


def test_twenty_pictures_teach_a_new_class_and_the_others_stay(learn, pipeline):
    default, runtime = pipeline.bundle, RememberingRuntime(pipeline.runtime)
    ours = learn(default, {NEW_CLASS: 20}, runtime=runtime).bundle
    assert ours.manifest.classes == (*default.manifest.classes, NEW_CLASS)
    assert diagnoses(ours, runtime, NEW_CLASS).count(NEW_CLASS) >= 7
    # These leaves have the same shape, soil and light, and no lesson shows them.
    for name in ("healthy", "late_blight"):
        before, after = (diagnoses(each, runtime, name) for each in (default, ours))
        assert NEW_CLASS not in after
        assert after.count(name) >= before.count(name) - 1


def test_every_leaf_is_judged_by_a_bundle_that_did_not_learn_from_it(learnt, learn):
    assert learnt.trial.new_is_better
    assert (learnt.trial.old[Verdict.RIGHT], learnt.trial.new.total()) == (0, 20)
    # Five classes that look alike can be learnt by heart, but not told apart in other pictures.
    alike = learn(FAST, {f"blotch_{letter * 4}": 5 for letter in "abcde"})
    assert alike.trial.new[Verdict.RIGHT] < 10


def test_learning_again_keeps_an_earlier_class(learnt, learn, runtime):
    again = learn(learnt.bundle, {"healthy": 15, "scorch": 2}, first_seed=100)
    assert again.too_rare == {"scorch": 3}
    assert again.bundle.manifest.learnt_classes == (NEW_CLASS,)
    assert diagnoses(again.bundle, runtime, NEW_CLASS).count(NEW_CLASS) >= 7


def test_leaves_that_a_bundle_has_learnt_do_not_count_as_new(learnt, learn):
    with pytest.raises(LeafscoutError, match="has 4: review 11 more"):
        learn(learnt.bundle, {NEW_CLASS: 24})


@pytest.mark.parametrize(
    ("label", "meant"),
    [
        ("late_bligt", "late_blight"),
        ("tomato_late_blight", "late_blight"),
        ("septoria", "septoria_leaf_spot"),
        ("healthy_leaf", "healthy"),
    ],
)
def test_a_second_name_for_a_class_is_refused(learn, label, meant):
    with pytest.raises(LeafscoutError, match=f"looks like {meant}"):
        learn(FAST, {label: 1})


def test_a_bundle_with_no_exemplars_says_what_to_use(runtime):
    with pytest.raises(LeafscoutError, match="--from default"):
        Learner(open_bundle("six-layer"), runtime)


def test_lessons_are_part_of_a_bundle_and_follow_its_classifier(learnt, runtime, tmp_path):
    mixed = mix(FAST, learnt.bundle, FAST, tmp_path / "mixed")
    assert diagnoses(mixed, runtime, NEW_CLASS) == diagnoses(learnt.bundle, runtime, NEW_CLASS)
    mixed.weights("lessons").write_bytes(b"other")
    with pytest.raises(LeafscoutError, match="is damaged"):
        open_bundle(mixed.folder)


def test_a_folders_copies_and_test_split_are_not_learnt_from(tmp_path):
    write_class_folders(tmp_path / "train", {"healthy": 2})
    write_class_folders(tmp_path / "test", {"healthy": 1}, first_seed=9)
    (tmp_path / "train/healthy/copy.jpg").write_bytes(
        (tmp_path / "train/healthy/0.jpg").read_bytes()
    )
    photos, faults = read_folder(tmp_path)
    assert len(photos) == 2
    assert sorted(fault.split(": ")[0] for fault in faults) == [
        "test/healthy/9.jpg",
        "train/healthy/copy.jpg",
    ]


@settings(max_examples=8)
@given(st.integers(0, 999), st.sampled_from(["healthy", "late_blight", "not_a_leaf"]))
def test_lessons_move_their_own_leaves_and_hardly_the_exemplars(seed, label):
    rng = np.random.default_rng(seed)
    embeddings = rng.normal(size=(90, 64)).astype(np.float32)
    embeddings[:30] += 2 * rng.normal(size=64).astype(np.float32)
    exemplars = Exemplars.of(np.zeros(60, np.int16), {"screener": embeddings[30:]})
    directions = exemplars.direction_of("screener", embeddings)
    names = np.arange(20).astype(str)
    undecided = np.zeros((20, SCREENING_LOGITS + len(FAST.manifest.classes)), np.float32)
    lessons = Lessons(
        photos=names,
        leaves=names,
        labels=np.full(20, label),
        directions={"screener": directions[:20]},
        logits={"screener": undecided},
    )
    weights = fit_lessons(lessons, exemplars, FAST.manifest).weights["screener"]
    known = np.delete(directions, np.s_[20:30], 0)
    shifts = closeness(directions, known, FAST.manifest.calibration) @ weights
    unseen, at_exemplars = shifts[20:30], shifts[30:]
    logit, sign = {"healthy": (3, -1), "late_blight": (3, 1), "not_a_leaf": (0, -1)}[label]
    assert (sign * unseen[:, logit] > 2).all()
    assert np.abs(at_exemplars).max() < 0.15 * np.abs(unseen).max()


@given(st.lists(st.sampled_from("abc")), st.integers(0, 12))
def test_a_limit_on_leaves_costs_only_the_commonest_labels(labels, most):
    kept = evenly_by_label([f"leaf {at}" for at in range(len(labels))], labels, most)
    counts, every = Counter(labels[int(each.split()[1])] for each in kept), Counter(labels)
    assert len(kept) == min(most, len(labels))
    for label in every - counts:
        assert counts[label] >= max(counts.values(), default=0) - 1


@pytest.mark.parametrize(
    ("label", "finding", "expected"),
    [
        ("healthy", "healthy", Verdict.RIGHT),
        ("healthy", "uncertain", Verdict.UNANSWERED),
        ("healthy", "diseased", Verdict.FALSE_ALARM),
        ("late_blight", "healthy", Verdict.MISSED_DISEASE),
        ("late_blight", "diseased", Verdict.UNANSWERED),
        ("late_blight", "leaf_mold", Verdict.WRONG_NAME),
        ("diseased", "leaf_mold", Verdict.RIGHT),
        ("not_a_leaf", "late_blight", Verdict.FALSE_ALARM),
        ("not_a_leaf", "healthy", Verdict.NO_LEAF_TO_ASSESS),
        ("not_a_leaf", "unusable", Verdict.RIGHT),
    ],
)
def test_how_an_answer_is_judged(label, finding, expected):
    assert verdict(label, leaf(finding)) == expected


def test_a_bundle_that_misses_more_disease_is_not_better():
    old = Counter({Verdict.FALSE_ALARM: 30, Verdict.RIGHT: 70})
    trial = Trial(old=old, new=Counter({Verdict.RIGHT: 100}))
    assert trial.new_is_better
    assert not replace(trial, new=old).new_is_better
    missing = Counter({Verdict.MISSED_DISEASE: 1, Verdict.RIGHT: 99})
    assert not replace(trial, new=missing).new_is_better
