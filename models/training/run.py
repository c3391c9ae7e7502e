"""A training run's folder: its checkpoints, its weights and, in the end, its manifest."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from models.bundle.manifest import (
    Architecture,
    Bundle,
    Manifest,
    Network,
    Role,
    file_sha256,
    open_bundle,
    weights_in,
)
from models.evaluation.sets import LabelledSet
from models.pipeline.stages import Pipeline
from models.runtimes import Device, open_runtime
from models.training.calibration import calibrate, error_rates
from models.training.device import select_device
from models.training.exemplars import write_exemplars
from models.training.leaves import Leaf
from models.training.loop import Schedule


@dataclass(frozen=True, kw_only=True)
class Run:
    data: Path
    out: Path
    cache: Path
    device: Device = "auto"
    seed: int = 0
    length: float = 1
    """Multiplies each network's number of steps."""
    options: str = ""
    """The rest of its command."""
    inputs_hash: str = ""
    """Of its first bundle and its labels. A run with other inputs resumes from no checkpoint."""

    @property
    def command(self) -> str:
        general = f"--out {self.out.resolve().name} --seed {self.seed} --length {self.length:g}"
        return f"leafscout train DATA {general} {self.options}".strip()

    @property
    def checkpoints(self) -> Path:
        mark = f"-{self.inputs_hash[:8]}" if self.inputs_hash else ""
        return self.out / "checkpoints" / f"seed-{self.seed}-length-{self.length:g}{mark}"

    def begin(
        self,
        name: str,
        steps: int,
        learning_rate: float,
        bf16_on_cpu: bool = True,
        muon: bool = False,
    ) -> Schedule:
        """Select the device, seed the network's first weights, and give its schedule."""
        select_device(self.device)
        torch.manual_seed(self.seed)
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        return Schedule(
            steps=math.ceil(steps * self.length),
            learning_rate=learning_rate,
            seed=self.seed,
            checkpoint=self.checkpoints / f"{name}.safetensors",
            bf16_on_cpu=bf16_on_cpu,
            muon=muon,
        )

    def open(self, folder: Path, manifest: Manifest) -> Pipeline:
        """A pipeline for the weights so far. It writes no manifest, so this is no bundle yet."""
        bundle = Bundle(id="unfinished", folder=folder.resolve(), manifest=manifest)
        return Pipeline(bundle, open_runtime(bundle, self.device, self.cache))

    def with_exemplars(
        self, manifest: Manifest, leaves: Sequence[Leaf], shares: Mapping[str, float]
    ) -> Manifest:
        path = self.out / "exemplars.safetensors"
        write_exemplars(self.open(self.out, manifest), leaves, shares, min(self.length, 1), path)
        return manifest.model_copy(update={"supplements": {"exemplars": file_sha256(path)}})

    def finish(
        self,
        folder: Path,
        manifest: Manifest,
        validation: LabelledSet,
        lesion_above: Callable[[Pipeline], float] | None = None,
    ) -> Pipeline:
        """Choose the thresholds, measure the error rates, and only then write the manifest."""
        pipeline = self.open(folder, manifest)
        manifest = manifest.model_copy(update={"calibration": calibrate(pipeline, validation)})
        if lesion_above:
            manifest = manifest.calibrated(lesion_above=lesion_above(pipeline))
        calibrated = Pipeline(replace(pipeline.bundle, manifest=manifest), pipeline.runtime)
        rates = error_rates(calibrated, validation)
        manifest.model_copy(update={"error_rates": rates}).write(folder)
        return Pipeline(open_bundle(folder.resolve()), pipeline.runtime)


def describe(
    folder: Path, role: Role, architecture: Architecture, input_px: int, backbone: str | None = None
) -> Network:
    sha256 = file_sha256(weights_in(folder, role))
    return Network(architecture=architecture, backbone=backbone, input_px=input_px, sha256=sha256)
