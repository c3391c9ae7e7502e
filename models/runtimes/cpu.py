"""Runs the networks on the CPU with OpenVINO, in bf16 where the processor has it."""

import hashlib
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from filelock import FileLock

from models.arrays import Floats, Pixels
from models.bundle import ROLES, Bundle, Role

# Importing OpenVINO sends usage statistics unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

# Larger passes spill out of the processor's cache and run slower.
BATCH = {"detector": 1, "reader": 4, "classifier": 2}


class OpenVinoRuntime:
    description = "OpenVINO on the CPU"

    def __init__(self, bundle: Bundle, cache: Path) -> None:
        core = openvino.Core()
        options = {"PERFORMANCE_HINT": "THROUGHPUT", "ENABLE_CPU_PINNING": False}
        self._compiled = {
            role: core.compile_model(_converted(bundle, role, cache), "CPU", options)
            for role in ROLES
        }
        streams = self._compiled["reader"].get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._streams = ThreadPoolExecutor(streams, "infer")
        # OpenVINO's binding can deadlock if two threads make its first call at the same moment.
        side_px = bundle.manifest.reader.input_px
        self.run("reader", [np.zeros((side_px, side_px, 3), np.uint8)])

    def run(self, role: Role, images: Sequence[Pixels]) -> list[Floats]:
        def infer(start: int) -> tuple[Floats, ...]:
            batch = np.stack(images[start : start + BATCH[role]])
            request = self._compiled[role].create_infer_request()
            return tuple(request.infer(batch, share_inputs=True).values())

        outputs = self._streams.map(infer, range(0, len(images), BATCH[role]))
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]


def _converted(bundle: Bundle, role: Role, cache: Path) -> Path:
    """The network in OpenVINO's format. It is kept, so later runs need not import PyTorch."""
    network = getattr(bundle.manifest, role)
    side_px, digest = network.input_px, hashlib.sha256(network.model_dump_json().encode())
    digest.update((Path(__file__).parents[1] / "networks.py").read_bytes())
    digest.update(f"{len(bundle.manifest.classes)} {openvino.__version__}".encode())
    path = cache / "openvino" / f"{role}-{digest.hexdigest()[:16]}.xml"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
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
