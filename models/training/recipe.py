"""How the default bundle is made, from the first training step to its thresholds."""

import hashlib
import math
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import torch

from models.bundle import MANIFEST, Calibration, ErrorRate, Manifest, Network, open_bundle
from models.classes import CLASSES, WITHOUT_LESIONS
from models.networks import LeafClassifier, LeafDetector, LeafReader
from models.pipeline import Pipeline
from models.runtimes import open_runtime
from models.training.calibration import calibrate, error_rates
from models.training.crops import CROP_PX
from models.training.detector import DetectorLoss
from models.training.leaves import gather_leaves
from models.training.loop import Schedule, fit
from models.training.reader import ClassifierLoss, ReaderLoss
from models.training.scenes import SIDE_PX
from models.training.teacher import MaskTeacher, TeacherLoss, complete_masks
from models.weights import save_network

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
CLASSIFIER_BACKBONE = "mobilenetv3_large_100.ra_in1k"
STEPS_AND_RATES = {
    "detector": (3000, 1.5e-3),
    "detector-again": (2500, 1e-3),
    "teacher": (500, 3e-3),
    "reader": (3600, 1.5e-3),
    "classifier": (2400, 1.5e-3),
}
TRAINED_ON = (
    "PlantDoc (Singh et al. 2020), CC BY 4.0",
    "PlantVillage (Hughes and Salathé 2015), CC BY-SA 3.0",
    "Tomato leaves from Taiwan (Huang and Chang 2020), CC BY 4.0",
    "TOM2024 (Appiah et al. 2024), CC BY 4.0",
    "Tomato lesion boxes (Sylhet Agricultural University), public domain",
    "BRACOL (Esgario et al.), MIT",
    "Leaf disease masks (Fakhre Alam), CC0",
    "Grape leaf masks (pavel-didin), MIT",
    "Model-labelled outlines (SAM 2.1), lesion masks (DINOv2 teacher) and further leaf boxes",
    "Rendered leaves, lesions and fruit",
)


@dataclass(frozen=True, kw_only=True)
class Run:
    data: Path
    out: Path
    seed: int = 0
    length: float = 1
    """Multiplies each network's number of steps."""

    def begin(self, network: str) -> Schedule:
        """Seed the network's first weights, and give its schedule."""
        torch.manual_seed(self.seed)
        checkpoints = self.out / "checkpoints" / f"seed-{self.seed}-length-{self.length:g}"
        checkpoints.mkdir(parents=True, exist_ok=True)
        steps, learning_rate = STEPS_AND_RATES[network]
        return Schedule(
            steps=math.ceil(steps * self.length),
            learning_rate=learning_rate,
            seed=self.seed,
            checkpoint=checkpoints / f"{network}.safetensors",
        )


def train_bundle(run: Run, cache: Path) -> None:
    """Train what `run.out` has no finished checkpoint for, and write the bundle there."""
    schedule = run.begin("detector")
    detector = LeafDetector(BACKBONE, pretrained=True)
    fit(detector, lambda: DetectorLoss(run.data), schedule)
    first_round = deepcopy(detector)
    fit(detector, lambda: DetectorLoss(run.data, first_round), run.begin("detector-again"))
    save_network(detector, run.out / "detector.safetensors")

    schedule = run.begin("reader")
    reader = LeafReader(BACKBONE, len(CLASSES), pretrained=True)
    fit(reader, lambda: _taught_loss(run), schedule)
    save_network(reader, run.out / "reader.safetensors")

    schedule = run.begin("classifier")
    classifier = LeafClassifier(CLASSIFIER_BACKBONE, len(CLASSES), pretrained=True)
    fit(classifier, lambda: ClassifierLoss(gather_leaves(run.data)), schedule)
    save_network(classifier, run.out / "classifier.safetensors")

    def pipeline_with(calibration: Calibration) -> Pipeline:
        _write_manifest(run, calibration, {})
        bundle = open_bundle(run.out.resolve())
        return Pipeline(bundle, open_runtime(bundle, "auto", cache))

    calibration = calibrate(pipeline_with(Calibration()), run.data)
    _write_manifest(run, calibration, error_rates(pipeline_with(calibration), run.data))


def _taught_loss(run: Run) -> ReaderLoss:
    leaves = gather_leaves(run.data)
    schedule = run.begin("teacher")
    teacher = MaskTeacher()
    fit(teacher, lambda: TeacherLoss(leaves), schedule)
    complete_masks(teacher, leaves)
    return ReaderLoss(leaves)


def _write_manifest(run: Run, calibration: Calibration, rates: dict[str, ErrorRate]) -> None:
    def network(role: str, backbone: str, input_px: int) -> Network:
        sha256 = hashlib.sha256((run.out / f"{role}.safetensors").read_bytes()).hexdigest()
        return Network(backbone=backbone, input_px=input_px, sha256=sha256)

    name = run.out.resolve().name
    manifest = Manifest(
        name=name,
        classes=CLASSES,
        without_lesions=WITHOUT_LESIONS,
        detector=network("detector", BACKBONE, SIDE_PX),
        reader=network("reader", BACKBONE, CROP_PX),
        classifier=network("classifier", CLASSIFIER_BACKBONE, CROP_PX),
        calibration=calibration,
        error_rates=rates,
        trained_on=TRAINED_ON,
        command=f"leafscout train DATA --out {name} --seed {run.seed} --length {run.length:g}",
    )
    (run.out / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
