"""Runs the networks on the CPU with OpenVINO, in bf16 where the processor has it."""

import hashlib
import logging
import sys
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from models.arrays import Floats, Pixels
from models.bundle import Bundle, Role

# Importing OpenVINO sends usage statistics unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

log = logging.getLogger(__name__)

# Larger passes spill out of the processor's cache and run slower.
BATCH = {"detector": 1, "reader": 4, "classifier": 2, "expert": 1, "spotter": 1}
OPTIONS = {"PERFORMANCE_HINT": "THROUGHPUT", "ENABLE_CPU_PINNING": False}


class OpenVinoRuntime:
    description = "OpenVINO on the CPU"

    def __init__(self, bundle: Bundle, cache: Path) -> None:
        self._bundle, self._cache, self._core = bundle, cache, openvino.Core()
        self._networks: dict[Role, Any] = {}
        self._compiling = threading.Lock()
        first: Role = "reader" if "reader" in bundle.manifest.networks else "classifier"
        streams = self._compiled(first).get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._streams = ThreadPoolExecutor(streams, "infer")
        # OpenVINO's binding can deadlock if two threads make its first call at the same moment.
        side_px = bundle.manifest.networks[first].input_px
        self.run(first, [np.zeros((side_px, side_px, 3), np.uint8)])

    def _compiled(self, role: Role) -> Any:
        """On first use, since a healthy photo never needs the largest network."""
        with self._compiling:
            if role not in self._networks:
                self._networks[role] = self._compile(role)
            return self._networks[role]

    def _compile(self, role: Role) -> Any:
        if self._bundle.manifest.networks[role].architecture != "faster_rcnn":
            return self._core.compile_model(
                _converted(self._bundle, role, self._cache), "CPU", OPTIONS
            )
        # Its proposals vary in number, so it cannot be traced.
        import torch

        from models.runtimes.pytorch import PyTorchRuntime

        return PyTorchRuntime(self._bundle, torch.device("cpu"), torch.float32, [role])

    def run(self, role: Role, images: Sequence[Pixels]) -> list[Floats]:
        network = self._compiled(role)
        if not isinstance(network, openvino.CompiledModel):
            return network.run(role, images)

        def infer(start: int) -> tuple[Floats, ...]:
            batch = np.stack(images[start : start + BATCH[role]])
            request = network.create_infer_request()
            return tuple(request.infer(batch, share_inputs=True).values())

        outputs = self._streams.map(infer, range(0, len(images), BATCH[role]))
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]


def _converted(bundle: Bundle, role: Role, cache: Path) -> Path:
    """The network in OpenVINO's format. It is kept, so later runs need not import PyTorch."""
    network = bundle.manifest.networks[role]
    side_px, digest = network.input_px, hashlib.sha256(network.model_dump_json().encode())
    package = Path(__file__).parents[1]
    for source in (
        package / "networks.py",
        package / "expert.py",
        *sorted(package.glob("papers/*.py")),
    ):
        digest.update(source.read_bytes())
    digest.update(f"{len(bundle.manifest.classes_of(role))} {openvino.__version__}".encode())
    path = cache / "openvino" / f"{role}-{digest.hexdigest()[:16]}.xml"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            log.info("Preparing the %s for this machine, once", role)
            import torch

            from models.weights import load_network

            with warnings.catch_warnings(action="ignore"):
                model = openvino.convert_model(
                    load_network(bundle, role),
                    example_input=torch.zeros(2, side_px, side_px, 3, dtype=torch.uint8),
                    input=[([-1, side_px, side_px, 3], openvino.Type.u8)],
                )
            partial = path.with_name(f"partial-{path.name}")
            openvino.save_model(model, partial, compress_to_fp16=False)
            partial.with_suffix(".bin").replace(path.with_suffix(".bin"))
            partial.replace(path)
    return path
