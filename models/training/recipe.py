"""How the bundles `default` and `fast` are made, from the first training step to the thresholds."""

from copy import deepcopy
from functools import cache, partial

from models.bundle import Manifest, Network, Role
from models.classes import CLASSES, WITHOUT_LESIONS
from models.evaluation.sets import reference_validation
from models.expert import LeafExpert, Namer, Outliner, Trunk
from models.networks import LeafClassifier, LeafDetector, LeafReader
from models.training.calibration import lesion_above_by_severity
from models.training.crops import CROP_PX
from models.training.detector import DetectorLoss
from models.training.expert import NAMER_SHARES, VIEWS_A_LEAF, NamerLoss, OutlinerLoss, Views
from models.training.leaves import gather_leaves
from models.training.loop import fit
from models.training.reader import ClassifierLoss, ReaderLoss
from models.training.run import Run, describe
from models.training.scenes import SIDE_PX, reference_scenes
from models.training.teacher import MaskTeacher, TeacherLoss, complete_masks
from models.weights import save_network

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
CLASSIFIER_BACKBONE = "mobilenetv3_large_100.ra_in1k"
EXPERT_BACKBONE = "vit_base_patch14_dinov2.lvd142m"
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
    "Model-labelled outlines (SAM 2.1), lesion masks (DINOv2 teacher) and further leaf boxes",
    "Rendered leaves, lesions and fruit",
)


def train_default(run: Run) -> None:
    """Train what `run.out` has no finished checkpoint for, and write the bundles there."""
    for stage in (train_detector, train_reader, train_classifier, train_expert):
        stage(run)
    for with_expert in (True, False):
        write_bundle(run, with_expert)


def train_detector(run: Run) -> None:
    schedule = run.begin("detector", 3000, 1.5e-3)
    detector = LeafDetector(BACKBONE, pretrained=True)
    fit(detector, lambda: DetectorLoss(reference_scenes(run.data)), schedule)
    first_round, schedule = deepcopy(detector), run.begin("detector-again", 2500, 1e-3)
    fit(
        detector, lambda: DetectorLoss(reference_scenes(run.data, hard=True), first_round), schedule
    )
    save_network(detector, run.out / "detector.safetensors")


def train_reader(run: Run) -> None:
    def taught_loss() -> ReaderLoss:
        leaves, teaching = gather_leaves(run.data), run.begin("teacher", 500, 3e-3)
        teacher = MaskTeacher()
        fit(teacher, lambda: TeacherLoss(leaves), teaching)
        complete_masks(teacher, leaves)
        return ReaderLoss(leaves)

    schedule = run.begin("reader", 3600, 1.5e-3)
    reader = LeafReader(BACKBONE, len(CLASSES), pretrained=True)
    fit(reader, taught_loss, schedule)
    save_network(reader, run.out / "reader.safetensors")


def train_classifier(run: Run) -> None:
    schedule = run.begin("classifier", 2400, 1.5e-3, bf16_on_cpu=False)
    classifier = LeafClassifier(CLASSIFIER_BACKBONE, len(CLASSES), pretrained=True)
    fit(classifier, lambda: ClassifierLoss(gather_leaves(run.data)), schedule)
    save_network(classifier, run.out / "classifier.safetensors")


def train_expert(run: Run) -> None:
    trunk, schedule = Trunk(EXPERT_BACKBONE, CROP_PX), run.begin("namer", 2000, 1e-3)

    @cache
    def views() -> Views:
        drawn = Views(gather_leaves(run.data), VIEWS_A_LEAF, run.seed, min(run.length, 1))
        drawn.look(trunk, run.checkpoints / "features")
        return drawn

    namer, outliner = Namer(len(CLASSES)), Outliner()
    fit(namer, lambda: NamerLoss(views(), namer, NAMER_SHARES, CLASSES), schedule)
    fit(outliner, lambda: OutlinerLoss(views()), run.begin("outliner", 1500, 3e-3))
    save_network(LeafExpert(trunk, namer, outliner), run.out / "expert.safetensors")


def write_bundle(run: Run, with_expert: bool) -> None:
    """The bundle with no expert shares the weights, from the subfolder `fast`."""
    folder = run.out if with_expert else run.out / "fast"
    networks: dict[Role, Network] = {
        "detector": describe(run.out, "detector", "anchor_free", SIDE_PX, BACKBONE),
        "reader": describe(run.out, "reader", "reader", CROP_PX, BACKBONE),
        "classifier": describe(run.out, "classifier", "mobilenet", CROP_PX, CLASSIFIER_BACKBONE),
    }
    if with_expert:
        networks["expert"] = describe(run.out, "expert", "expert", CROP_PX, EXPERT_BACKBONE)
    manifest = Manifest(
        name=folder.resolve().name,
        classes=CLASSES,
        without_lesions=WITHOUT_LESIONS,
        networks=networks,
        trained_on=TRAINED_ON,
        command=run.command,
    )
    lesion_above = partial(lesion_above_by_severity, run.data / "evaluation-only/severity/val")
    run.finish(folder, manifest, reference_validation(run.data), lesion_above)
