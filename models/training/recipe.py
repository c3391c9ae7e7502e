"""How the bundles `default` and `fast` are made, from the first training step to the thresholds."""

from copy import deepcopy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from models.arrays import Pixels
from models.bundle.backbones import DINOV2_BASE, DINOV2_SMALL
from models.bundle.classes import CLASSES, WITHOUT_LESIONS
from models.bundle.manifest import Calibration, Manifest, Network, Role
from models.bundle.weights import save_network
from models.evaluation.canopies import read_canopies
from models.evaluation.sets import FIELDS, reference_validation
from models.networks.classifier import LeafClassifier
from models.networks.detector import LeafDetector
from models.networks.expert import LeafExpert
from models.networks.screening import LeafExaminer, LeafScreener
from models.networks.segmenter import LeafSegmenter
from models.training.calibration import lesion_above_by_severity
from models.training.canopy_scenes import canopy_scenes
from models.training.classification import ClassifierLoss, SegmenterLoss
from models.training.crops import CROP_PX
from models.training.detector import DetectorLoss
from models.training.exemplars import EXEMPLAR_SHARES
from models.training.expert import (
    CLASS_HEAD_SHARES,
    IN_A_CANOPY,
    VIEWS_PER_LEAF,
    ClassHeadLoss,
    MaskHeadLoss,
    Views,
)
from models.training.features import FeatureCache
from models.training.imitation import ImitationLoss
from models.training.leaves import Leaf, gather_leaves
from models.training.loop import fit
from models.training.rated_leaves import clean_foliage, rated_leaves
from models.training.run import Run, describe
from models.training.scenes import SIDE_PX, reference_scenes
from models.training.screening import DistillationLoss, ExaminerLoss, Student, standardise
from models.training.screening_leaves import (
    close_up_leaves,
    early_marked_leaves,
    foliage_leaves,
    leaves_to_paste,
)
from models.training.screening_views import SCREENING_VIEWS, VIEW_PX, draw_views
from models.training.teacher import MaskTeacher, TeacherLoss, complete_masks

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
CLASSIFIER_BACKBONE = "mobilenetv3_large_100.ra_in1k"
EXPERT_BACKBONE = DINOV2_BASE
EXAMINER_BACKBONE = DINOV2_SMALL
SCREENER_PX = 160
PHOTOS = (
    "PlantDoc (Singh et al. 2020), CC BY 4.0",
    "PlantVillage (Hughes and Salathé 2015), CC BY-SA 3.0",
    "Tomato leaves from Taiwan (Huang and Chang 2020), CC BY 4.0",
    "TOM2024 (Appiah et al. 2024), CC BY 4.0",
    "Tomato lesion boxes (Sylhet Agricultural University), public domain",
)
TRAINED_ON = (
    *PHOTOS,
    "BRACOL (Esgario et al.), MIT",
    "Leaf disease masks (Fakhre Alam), CC0",
    "Grape leaf masks (pavel-didin), MIT",
    "Tomato Leaf Disease (Bryan, Roboflow Universe), CC BY 4.0",
    "Tomato Detection (MakeML), CC0",
    "Tomato plants outdoors (Sriram Mahendran), MIT",
    "Plant factory photos (Wu et al. 2023), CC BY 4.0",
    "Model-labelled outlines (SAM 2.1), lesion masks (DINOv2 teacher), boxes, marks and severities",
    "Rendered leaves, lesions and fruit",
)
# These are not searched by each run. docs/models.md compares the main ones with alternatives.
SETTLED = Calibration(
    tomato_context_weight=0.7,
    tomato_canopy_logit=2,
    close_up_naming_weight=0.3,
    second_opinion_above=0.5,
    expert_lesion_bias=0,
    ensemble_weight=0.75,
    least_severity_pct=0.1,
)


def train_default(run: Run) -> None:
    """Train what `run.out` has no finished checkpoint for, and write the bundles there."""
    train_detector(run)
    train_screening(run)
    train_classifier(run)
    train_expert(run, train_segmenter(run))
    write_bundles(run)


def train_detector(run: Run) -> None:
    schedule = run.begin("detector", 3000, 1.5e-3)
    detector = LeafDetector(BACKBONE, pretrained=True)
    fit(detector, lambda: DetectorLoss(reference_scenes(run.data)), schedule)
    first_round, schedule = deepcopy(detector), run.begin("detector-again", 2500, 1e-3)
    fit(
        detector, lambda: DetectorLoss(reference_scenes(run.data, hard=True), first_round), schedule
    )
    train_on_canopies(run, detector)


def train_on_canopies(run: Run, detector: LeafDetector) -> None:
    def loss() -> DetectorLoss:
        close_ups = reference_scenes(run.data, hard=True)
        return DetectorLoss(canopy_scenes(run.data, close_ups), second_round)

    second_round = deepcopy(detector)
    # The first layer sees only edges and colours, and is among the slowest to train.
    for layer in (detector.backbone.body.conv_stem, detector.backbone.body.bn1):
        layer.requires_grad_(False)
    schedule = run.begin("detector-canopies", 7000, 1.5e-3, muon=True)
    fit(detector, loss, schedule)
    save_network(detector, run.out / "detector.safetensors")


def train_screening(run: Run) -> None:
    """The examiner's head learns from the labels, and the screener from the examiner."""

    @cache
    def views() -> tuple[list[Leaf], list[Pixels], FeatureCache]:
        leaves: list[Leaf] = []
        crops: list[Pixels] = []
        close_ups, foliage = close_up_leaves(run.data), foliage_leaves(run.data)
        real = close_ups + foliage
        for group in (close_ups, foliage, leaves_to_paste(real), early_marked_leaves(real)):
            drawn = draw_views(group, SCREENING_VIEWS, run.seed, min(run.length, 1))
            leaves, crops = leaves + drawn[0], crops + drawn[1]
        folder = run.checkpoints / "examiner-features"
        return leaves, crops, FeatureCache(examiner.trunk, crops, folder)

    def examiner_loss() -> ExaminerLoss:
        leaves, _, features = views()
        standardise(examiner.heads, features, len(leaves))
        return ExaminerLoss(leaves, features)

    schedule, examiner = run.begin("examiner", 1600, 1e-3), LeafExaminer(EXAMINER_BACKBONE, VIEW_PX)
    fit(examiner.heads, examiner_loss, schedule)
    save_network(examiner, run.out / "examiner.safetensors")

    schedule = run.begin("screener", 4500, 1.5e-3, muon=True)
    screener = LeafScreener(BACKBONE, SCREENER_PX, pretrained=True)
    fit(
        Student(screener, examiner.heads),
        lambda: DistillationLoss(screener, examiner.heads, *views(), SCREENER_PX),
        schedule,
    )
    save_network(screener, run.out / "screener.safetensors")


def train_segmenter(run: Run) -> LeafSegmenter:
    def taught_loss() -> SegmenterLoss:
        leaves, teaching = gather_leaves(run.data), run.begin("teacher", 500, 3e-3)
        teacher = MaskTeacher()
        fit(teacher, lambda: TeacherLoss(leaves), teaching)
        complete_masks(teacher, leaves)
        return SegmenterLoss(leaves)

    schedule = run.begin("segmenter", 3600, 1.5e-3)
    segmenter = LeafSegmenter(BACKBONE, len(CLASSES), pretrained=True)
    fit(segmenter, taught_loss, schedule)
    return segmenter


def train_classifier(run: Run) -> None:
    schedule = run.begin("classifier", 2400, 1.5e-3, bf16_on_cpu=False)
    classifier = LeafClassifier(CLASSIFIER_BACKBONE, len(CLASSES), pretrained=True)
    fit(classifier, lambda: ClassifierLoss(gather_leaves(run.data)), schedule)
    save_network(classifier, run.out / "classifier.safetensors")


def train_expert(run: Run, segmenter: LeafSegmenter) -> None:
    """The segmenter then finishes its training on the expert's masks."""
    schedule = run.begin("class-head", 4000, 1e-3)
    expert = LeafExpert(EXPERT_BACKBONE, CROP_PX, len(CLASSES))

    leaves = cache(lambda: gather_leaves(run.data))

    def views_of(some: list[Leaf], name: str) -> Views:
        folder = run.checkpoints / name
        return Views(some, VIEWS_PER_LEAF, expert.trunk, folder, run.seed, min(run.length, 1))

    @cache
    def views() -> Views:
        clear = (each for each in leaves() if each.source in FIELDS and each.clarity > 0.7)
        from_afar = [replace(each, source=IN_A_CANOPY) for each in clear]
        return views_of(leaves() + from_afar, "features")

    @cache
    def rated_views() -> Views:
        rated = rated_leaves(run.data, leaves(), first_round)
        return views_of(rated + clean_foliage(run.data), "rated-features")

    class_head, mask_head = expert.class_head, expert.mask_head
    fit(
        class_head, lambda: ClassHeadLoss(views(), class_head, CLASS_HEAD_SHARES, CLASSES), schedule
    )
    fit(mask_head, lambda: MaskHeadLoss(views()), run.begin("mask-head", 1500, 3e-3))
    first_round, schedule = deepcopy(expert), run.begin("mask-head-rated", 1200, 2e-3)
    fit(mask_head, lambda: MaskHeadLoss(views(), rated_views()), schedule)
    save_network(expert, run.out / "expert.safetensors")

    schedule = run.begin("segmenter-again", 1000, 1e-3)
    fit(segmenter, lambda: ImitationLoss(mask_head, views(), rated_views()), schedule)
    save_network(segmenter, run.out / "reader.safetensors")


def write_bundles(run: Run) -> None:
    """The bundle with no examiner and no expert shares the files, from the subfolder `fast`."""
    leaves = gather_leaves(run.data) + clean_foliage(run.data)
    default = run.with_exemplars(describe_bundle(run, with_dinov2=True), leaves, EXEMPLAR_SHARES)
    fast = describe_bundle(run, with_dinov2=False)
    calibrate_bundle(run, run.out, default)
    calibrate_bundle(
        run, run.out / "fast", fast.model_copy(update={"supplements": default.supplements})
    )


def describe_bundle(run: Run, with_dinov2: bool) -> Manifest:
    networks: dict[Role, Network] = {
        "detector": describe(run.out, "detector", "anchor_free", SIDE_PX, BACKBONE),
        "screener": describe(run.out, "screener", "screener", SCREENER_PX, BACKBONE),
        "reader": describe(run.out, "reader", "reader", CROP_PX, BACKBONE),
        "classifier": describe(run.out, "classifier", "mobilenet", CROP_PX, CLASSIFIER_BACKBONE),
    }
    if with_dinov2:
        networks["examiner"] = describe(
            run.out, "examiner", "examiner", VIEW_PX, EXAMINER_BACKBONE.name
        )
        networks["expert"] = describe(run.out, "expert", "expert", CROP_PX, EXPERT_BACKBONE.name)
    return Manifest(
        name=run.out.resolve().name if with_dinov2 else "fast",
        classes=CLASSES,
        without_lesions=WITHOUT_LESIONS,
        networks=networks,
        calibration=SETTLED.model_copy(update={"finest_scale": 0.75}) if with_dinov2 else SETTLED,
        trained_on=TRAINED_ON,
        command=run.command,
    )


def calibrate_bundle(run: Run, folder: Path, manifest: Manifest) -> None:
    lesion_above = partial(lesion_above_by_severity, run.data / "evaluation-only/severity/val")
    validation = replace(reference_validation(run.data), canopies=read_canopies(run.data, "val"))
    run.finish(folder, manifest, validation, lesion_above)
