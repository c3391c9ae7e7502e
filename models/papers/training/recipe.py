"""How the bundles `paper` and `six-layer` are made, and the papers' ablations beside them."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from models.bundle.classes import CLASSES, WITHOUT_LESIONS
from models.bundle.manifest import (
    LESION_DETECTOR,
    Architecture,
    Manifest,
    Network,
    Role,
    open_bundle,
)
from models.bundle.weights import save_network
from models.evaluation.sets import LabelledSet, reference_validation, single_leaves_of
from models.papers import eca, framing, six_layer, yolo
from models.papers.evaluation import ECA_CLASSES, SIX_LAYER_CLASSES
from models.papers.faster_rcnn import LeafRcnn
from models.papers.mobilenet import BACKBONE
from models.papers.training import classifiers
from models.papers.training.boxed_leaves import boxed_by_people, boxed_by_segmenter
from models.papers.training.classifiers import Change, PaperLoss
from models.papers.training.eca import inherit
from models.papers.training.rcnn import RcnnLoss
from models.papers.training.yolo import YoloLoss
from models.pipeline.stages import Pipeline
from models.training.calibration import lesion_above_by_boxes, lesion_above_by_severity
from models.training.leaves import Leaf, field_leaves, folder_leaves
from models.training.loop import fit
from models.training.recipe import PHOTOS
from models.training.run import Run, describe
from models.training.scenes import reference_scenes

# Pixels, steps and learning rate. Small pictures teach much of it at a third of the cost.
ECA_STAGES = ((224, 4500, 3e-3), (eca.INPUT_PX, 3600, 2e-3))
PAPER_CLASSES = tuple(name for name in CLASSES if name != "leaf_miner")
"""The sources of `ECA_SHARES` have no leaf miner."""
ECA_SHARES = {"lab": 58, "taiwan": 14, "field": 22, "canopy": 6}
ECA_ABLATION_SHARE = 0.15
YOLO_STEPS, YOLO_ABLATION_STEPS = 2000, 600
WHOLE_LEAF_PX = 352
YOLO_ABLATIONS = ("scratch", "transfer", "mixup", "giou")
"""Each adds to the one before."""


def train_paper(run: Run) -> None:
    train_rcnn(run)
    train_yolo_on_masks(run, train_yolo(run, YOLO_STEPS, len(YOLO_ABLATIONS) - 1))
    train_eca(
        run, run.out, eca.EcaClassifier, PAPER_CLASSES, ECA_SHARES, classifiers.turned_and_enhanced
    )
    write_paper(run)
    train_six_layer(run)


def train_ablations(run: Run) -> None:
    """Each is a bundle in a subfolder of `paper`'s, which gives it the other stages."""
    train_paper(run)
    ablate_eca(run)
    ablate_yolo(run)


def train_rcnn(run: Run) -> None:
    schedule, detector = run.begin("faster-rcnn", 3500, 1.2e-3), LeafRcnn(pretrained=True)
    fit(detector, lambda: RcnnLoss(reference_scenes(run.data), whole=False), schedule)
    schedule = run.begin("faster-rcnn-whole", 400, 4e-4)
    fit(detector, lambda: RcnnLoss(reference_scenes(run.data)), schedule)
    save_network(detector, run.out / "detector.safetensors")


def train_yolo(run: Run, steps: int, additions: int) -> yolo.LesionYolo:
    schedule = run.begin(f"yolo-{steps}-{YOLO_ABLATIONS[additions]}", steps, 3e-3)
    lesion_detector = yolo.LesionYolo(transfer=additions >= 1)
    fit(
        lesion_detector,
        lambda: YoloLoss(
            boxed_by_people(run.data), lesion_detector, additions >= 2, additions >= 3
        ),
        schedule,
    )
    return lesion_detector


def train_yolo_on_masks(run: Run, lesion_detector: yolo.LesionYolo) -> None:
    """People boxed only small lesions, which say nothing of a leaf's severity."""

    def loss() -> YoloLoss:
        leaves = 2 * boxed_by_people(run.data) + boxed_by_segmenter(_leaves(run.data))
        return YoloLoss(leaves, lesion_detector, mixup=False, giou=True, window_px=WHOLE_LEAF_PX)

    fit(lesion_detector, loss, run.begin("yolo-masks", 1000, 3e-3))
    save_network(lesion_detector, run.out / f"{LESION_DETECTOR}.safetensors")


def train_eca(
    run: Run,
    folder: Path,
    build: type[eca.EcaClassifier] | partial[eca.EcaClassifier],
    classes: Sequence[str],
    shares: Mapping[str, float],
    change: Change,
) -> None:
    name, share = ("eca", 1) if folder == run.out else (folder.name, ECA_ABLATION_SHARE)
    schedules = [
        run.begin(f"{name}-{px}", round(steps * share), rate, bf16_on_cpu=False, muon=True)
        for px, steps, rate in ECA_STAGES
    ]
    network = inherit(build(len(classes)))

    def loss(side_px: int) -> PaperLoss:
        return PaperLoss(_leaves(run.data), shares, classes, change, side_px)

    for (side_px, _, _), schedule in zip(ECA_STAGES, schedules, strict=True):
        fit(network, partial(loss, side_px), schedule)
    folder.mkdir(exist_ok=True)
    save_network(network, folder / "classifier.safetensors")


def write_paper(run: Run) -> None:
    networks: dict[Role, Network] = {
        "detector": describe(run.out, "detector", "faster_rcnn", framing.HEIGHT_PX, BACKBONE),
        "classifier": describe(run.out, "classifier", "eca", eca.INPUT_PX),
        LESION_DETECTOR: describe(run.out, LESION_DETECTOR, "yolo_v3", yolo.INPUT_PX, BACKBONE),
    }
    manifest = Manifest(
        name=run.out.resolve().name,
        classes=PAPER_CLASSES,
        without_lesions=WITHOUT_LESIONS,
        networks=networks,
        trained_on=(
            *PHOTOS,
            "Model-labelled outlines (SAM 2.1) and lesions",
            "Rendered leaves and lesions",
        ),
        command=run.command,
    )
    run.finish(run.out, manifest, reference_validation(run.data), partial(_lesion_above, run.data))


def _lesion_above(data: Path, pipeline: Pipeline) -> float:
    """Halfway between the best for severity and the best for finding small lesions."""
    for_severity = lesion_above_by_severity(data / "evaluation-only/severity/val", pipeline)
    for_boxes = lesion_above_by_boxes(data / "lesion-boxes/val.json", pipeline)
    return round((for_severity + for_boxes) / 2, 3)


def train_six_layer(run: Run) -> None:
    folder, classes, side_px = run.out / "six-layer", SIX_LAYER_CLASSES, six_layer.INPUT_PX
    schedule = run.begin("six-layer", 3600, 2e-3, muon=True)
    network = six_layer.SixLayerCnn(len(classes))

    def loss() -> PaperLoss:
        change = classifiers.turned_and_shifted
        return PaperLoss(_leaves(run.data), {"lab": 1}, classes, change, side_px)

    fit(network, loss, schedule)
    folder.mkdir(exist_ok=True)
    save_network(network, folder / "classifier.safetensors")
    _write_classifier(run, folder, "six_layer", side_px, classes, ["lab"])


def ablate_eca(run: Run) -> None:
    whole = eca.EcaClassifier
    variants: dict[str, tuple[partial[eca.EcaClassifier], Change]] = {
        "eca-whole": (partial(whole), classifiers.enhanced),
        "eca-no-enhancements": (partial(whole), classifiers.unchanged),
        "eca-no-attention": (partial(whole, eca=False), classifiers.enhanced),
        "eca-no-dropout": (partial(whole, dropout=0), classifiers.enhanced),
    }
    for name, (build, change) in variants.items():
        folder, shares = run.out / name, {"lab": 65, "taiwan": 35}
        train_eca(run, folder, build, ECA_CLASSES, shares, change)
        architecture: Architecture = "eca" if build.keywords.get("eca", True) else "no_eca"
        _write_classifier(run, folder, architecture, eca.INPUT_PX, ECA_CLASSES, list(shares))


def ablate_yolo(run: Run) -> None:
    for additions, name in enumerate(YOLO_ABLATIONS):
        folder = run.out / f"yolo-{name}"
        folder.mkdir(exist_ok=True)
        network = train_yolo(run, YOLO_ABLATION_STEPS, additions)
        save_network(network, folder / f"{LESION_DETECTOR}.safetensors")
        lesion_detector = describe(folder, LESION_DETECTOR, "yolo_v3", yolo.INPUT_PX, BACKBONE)
        manifest = _variant(run, folder, LESION_DETECTOR, lesion_detector)
        pipeline = run.open(folder, manifest)
        above = lesion_above_by_boxes(run.data / "lesion-boxes/val.json", pipeline)
        manifest.calibrated(lesion_above=above).write(folder)


@cache
def _leaves(data: Path) -> list[Leaf]:
    return [*field_leaves(data, "field"), *folder_leaves(data)]


def _variant(run: Run, folder: Path, role: Role, network: Network) -> Manifest:
    paper = open_bundle(run.out.resolve()).manifest
    return paper.model_copy(
        update={"name": folder.name, "networks": paper.networks | {role: network}}
    )


def _write_classifier(
    run: Run,
    folder: Path,
    architecture: Architecture,
    side_px: int,
    classes: tuple[str, ...],
    sources: Sequence[str],
) -> None:
    manifest = _variant(
        run, folder, "classifier", describe(folder, "classifier", architecture, side_px)
    )
    lesionless = tuple(name for name in classes if name in WITHOUT_LESIONS)
    manifest = manifest.model_copy(update={"classes": classes, "without_lesions": lesionless})
    run.finish(
        folder, manifest, LabelledSet(singles=single_leaves_of(run.data, sources, "val", classes))
    )
