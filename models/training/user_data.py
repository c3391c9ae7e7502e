"""Fine-tunes a bundle on a user's own crop and classes."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cache
from shutil import copyfile

import numpy as np
from torch import nn

from models.arrays import Floats, Pixels
from models.boxes import whole_box
from models.bundle.classes import HEALTHY, leaves_no_lesions
from models.bundle.manifest import SEGMENTER, Bundle, Manifest, Role, file_sha256, weights_in
from models.bundle.weights import load_for_classes, save_network
from models.data.datasets import LabelledPhoto, read_pixels
from models.data.model_labels import Sight
from models.data.user_labels import UserData
from models.evaluation.detection import leaf_hits
from models.evaluation.metrics import average_precision
from models.evaluation.sets import NOT_A_LEAF, NOT_TOMATO, LabelledSet, is_crop
from models.networks.expert import LeafExpert
from models.networks.screening import LeafExaminer
from models.papers.training.rcnn import RcnnLoss
from models.photo.imaging import resize
from models.pipeline.stages import Pipeline
from models.render.scene import draw_soil
from models.training.classification import ClassifierLoss
from models.training.detector import DetectorLoss
from models.training.device import training_device
from models.training.expert import ClassHeadLoss, Views
from models.training.features import FeatureCache
from models.training.leaves import Leaf, cut_out
from models.training.loop import BatchLoss, fit
from models.training.run import Run
from models.training.scenes import Scene, SceneMaker, with_trust
from models.training.screening import ExaminerLoss, ScreenerLoss, targets_of
from models.training.screening_views import draw_views

SHARES = {"own": 85, "other plants": 12, "drawn": 3}
# A run sees about this many, so more would only fill memory.
MOST_LEAVES, MOST_OTHER_LEAVES, MOST_SCENES = 12_000, 600, 2000
CACHED_VIEWS = 1200
SCENE_PX, LEAVES_ACROSS_A_SCENE = 640, 8


def fine_tune(run: Run, base: Bundle, data: UserData) -> Pipeline:
    """Lesions are found as in `base`: these formats do not label them."""
    classes, train, validation = data.classes(), data.splits["train"], data.splits["val"]
    leaves = cache(lambda: _leaves(train, classes, run.seed))
    run.out.mkdir(parents=True, exist_ok=True)
    for role in base.manifest.networks:
        copyfile(base.weights(role), run.out / f"{role}.safetensors")

    schedule = run.begin("classifier", 400, 1e-3, bf16_on_cpu=False)
    classifier = load_for_classes(base, "classifier", classes)
    side_px = base.manifest.networks["classifier"].input_px
    fit(classifier, lambda: ClassifierLoss(leaves(), SHARES, classes, side_px), schedule)
    save_network(classifier, run.out / "classifier.safetensors")

    if "expert" in base.manifest.networks:
        schedule, expert = (
            run.begin("class-head", 500, 7e-4),
            load_for_classes(base, "expert", classes),
        )
        assert isinstance(expert, LeafExpert)
        class_head = expert.class_head
        fit(
            class_head,
            lambda: ClassHeadLoss(_views(run, expert, leaves()), class_head, SHARES, classes),
            schedule,
        )
        save_network(expert, run.out / "expert.safetensors")

    if "screener" in base.manifest.networks:
        _tune_screening(run, base, leaves)
    if any(photo.tomato for photo in train.photos):
        _tune_detector(run, base, data)
    known = LabelledSet(
        photos=[_with_labels_in(photo, classes) for photo in validation.photos],
        singles=[each for each in validation.singles if each[1] in classes or not is_crop(each[1])],
    )
    manifest = _manifest(run, base, classes)
    if manifest.embedding_roles:
        manifest = run.with_exemplars(manifest, leaves(), SHARES)
    return run.finish(run.out, manifest, known)


def _tune_screening(run: Run, base: Bundle, leaves: Callable[[], list[Leaf]]) -> None:
    """The screener and the examiner learn anew what is the crop, and what is a mark."""
    classes, share = base.manifest.classes, min(run.length, 1)
    views = cache(lambda: draw_views(leaves(), _views_per_leaf(leaves()), run.seed, share))

    schedule = run.begin("screener", 200, 5e-4, bf16_on_cpu=False)
    screener = load_for_classes(base, "screener", classes)
    side_px = base.manifest.networks["screener"].input_px
    fit(screener, lambda: ScreenerLoss(views()[1], targets_of(views()[0]), side_px), schedule)
    save_network(screener, run.out / "screener.safetensors")

    if "examiner" in base.manifest.networks:
        schedule, examiner = (
            run.begin("examiner", 300, 5e-4),
            load_for_classes(base, "examiner", classes),
        )
        assert isinstance(examiner, LeafExaminer)
        trunk, folder = examiner.trunk, run.checkpoints / "examiner-features"
        fit(
            examiner.heads,
            lambda: ExaminerLoss(views()[0], FeatureCache(trunk, views()[1], folder)),
            schedule,
        )
        save_network(examiner, run.out / "examiner.safetensors")


def _tune_detector(run: Run, base: Bundle, data: UserData) -> None:
    """The old detector stays unless the new one is better on the validation photos."""

    def loss() -> BatchLoss:
        scenes = SceneMaker(crop=_scenes(data.splits["train"].photos, run.seed), other=[])
        if base.manifest.networks["detector"].architecture == "faster_rcnn":
            return RcnnLoss(scenes)
        return DetectorLoss(scenes, first_round=before)

    def score(network: nn.Module) -> float:
        save_network(network, run.out / "detector.safetensors")
        pipeline = run.open(run.out, _manifest(run, base, data.classes()))
        return average_precision(leaf_hits(pipeline, photos))

    schedule, detector = (
        run.begin("detector", 300, 3e-4),
        load_for_classes(base, "detector", base.manifest.classes),
    )
    before = deepcopy(detector).eval().to(training_device())
    fit(detector, loss, schedule)
    photos = [photo for photo in data.splits["val"].photos if photo.tomato]
    best = max((before, detector), key=score) if photos else detector
    save_network(best, run.out / "detector.safetensors")


def _manifest(run: Run, base: Bundle, classes: tuple[str, ...]) -> Manifest:
    networks = {}
    role: Role
    for role, old in base.manifest.networks.items():
        sha256 = file_sha256(weights_in(run.out, role))
        # The segmenter has not learnt the new classes, so only its masks are used.
        other = base.manifest.classes_of(role) if role == SEGMENTER else None
        networks[role] = old.model_copy(update={"sha256": sha256, "other_classes": other})
    return Manifest(
        name=run.out.resolve().name,
        classes=classes,
        without_lesions=tuple(
            name
            for name in classes
            if name in base.manifest.without_lesions or leaves_no_lesions(name)
        ),
        networks=networks,
        calibration=base.manifest.calibration.model_copy(update={"tomato_above": 0.3}),
        trained_on=(*base.manifest.trained_on, f"Own photos, from {run.data.resolve().name}"),
        command=run.command,
    )


def _with_labels_in(photo: LabelledPhoto, classes: Sequence[str]) -> LabelledPhoto:
    kept = [at for at, label in enumerate(photo.labels) if label in classes or not is_crop(label)]
    return replace(photo, boxes=photo.boxes[kept], labels=[photo.labels[at] for at in kept])


def _leaves(train: LabelledSet, classes: tuple[str, ...], seed: int) -> list[Leaf]:
    """Cuts out the labelled leaves, or a random sample of a class that has too many."""
    rng, counts = np.random.default_rng(seed), Counter(train.labels)
    others = sum(count for label, count in counts.items() if not is_crop(label))

    def is_sampled(label: str) -> bool:
        if is_crop(label):
            return rng.random() < MOST_LEAVES / len(classes) / counts[label]
        return rng.random() < MOST_OTHER_LEAVES / others

    boxed = [(photo.path, photo.boxes, photo.labels) for photo in train.photos]
    singles = [(path, None, [label]) for path, label in train.singles]
    leaves = []
    for path, boxes, labels in (*boxed, *singles):
        if sampled := [at for at, label in enumerate(labels) if is_sampled(label)]:
            pixels = read_pixels(path)
            boxes = whole_box(pixels)[None] if boxes is None else boxes
            leaves += [_leaf(pixels, boxes[at], labels[at], classes) for at in sampled]
    for _ in range(20):
        soil = draw_soil(rng, 224, 224)
        box = whole_box(soil)
        leaf = Leaf(source="drawn", pixels=soil, box=box, classes=classes, tomato=False)
        leaves.append(replace(leaf, sight=Sight.NO_LEAF))
    return leaves


def _leaf(pixels: Pixels, box: Floats, label: str, classes: tuple[str, ...]) -> Leaf:
    leaf = cut_out("own" if is_crop(label) else "other plants", pixels, box, [])
    possible = (label,) if is_crop(label) else classes
    return replace(leaf, classes=possible, tomato=is_crop(label), sight=_sight_of(label))


def _sight_of(label: str) -> Sight | None:
    if label == NOT_TOMATO:
        return None  # It may be another plant's leaf, or no leaf at all.
    if is_crop(label):
        return Sight.NO_MARK if label == HEALTHY else Sight.MARKED
    return Sight.NO_LEAF if label == NOT_A_LEAF else Sight.DOUBTFUL


def _views_per_leaf(leaves: Sequence[Leaf]) -> dict[str, float]:
    sources = [leaf.source for leaf in leaves]
    return {
        source: min(8, CACHED_VIEWS * SHARES[source] / 100 / sources.count(source))
        for source in set(sources)
    }


def _views(run: Run, expert: LeafExpert, leaves: Sequence[Leaf]) -> Views:
    views_per_leaf, folder = _views_per_leaf(leaves), run.checkpoints / "features"
    return Views(leaves, views_per_leaf, expert.trunk, folder, run.seed, min(run.length, 1))


def _scenes(photos: Sequence[LabelledPhoto], seed: int) -> list[Scene]:
    """Windows in which the leaves are as large as the detector's tiles show them."""
    rng, scenes = np.random.default_rng(seed), []
    own = [photo for photo in photos if photo.tomato]
    for photo in (own[at] for at in rng.permutation(len(own))[:MOST_SCENES]):
        pixels = read_pixels(photo.path)
        size = np.array(pixels.shape[1::-1])
        leaf_px = np.median(photo.boxes[:, 2:] - photo.boxes[:, :2])
        window = np.minimum(size, int(LEAVES_ACROSS_A_SCENE * leaf_px))
        for box in rng.permutation(photo.boxes)[: min(4, size.prod() // window.prod())]:
            x, y = np.clip((box[:2] + box[2:] - window) // 2, 0, size - window).astype(int)
            scale = min(1, SCENE_PX / window.max())
            seen = resize(
                pixels[y : y + window[1], x : x + window[0]], *(window * scale).astype(int)
            )
            boxes = (photo.boxes - (x, y, x, y)) * scale
            within = boxes.clip(0, np.tile(seen.shape[1::-1], 2)).astype(np.float32)
            mostly = np.prod(within[:, 2:] - within[:, :2], 1) > 0.4 * np.prod(
                boxes[:, 2:] - boxes[:, :2], 1
            )
            scenes.append((seen, with_trust(within[mostly])))
    return scenes
