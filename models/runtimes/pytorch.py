"""Runs the networks in PyTorch: in half precision on a GPU, or in fp32 as the reference."""

import threading
from collections.abc import Sequence

import numpy as np
import torch

from models.arrays import Floats, Pixels
from models.bundle import Bundle, Role
from models.weights import load_network

BATCH = 128


class PyTorchRuntime:
    def __init__(self, bundle: Bundle, device: torch.device, dtype: torch.dtype) -> None:
        self.description = f"PyTorch on {device}, {dtype}"
        self._device, self._dtype = device, dtype
        self._networks = {role: load_network(bundle, role) for role in ("detector", "reader")}
        for network in self._networks.values():
            network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._turn = threading.Lock()

    def run(self, role: Role, images: Sequence[Pixels]) -> list[Floats]:
        batches = torch.from_numpy(np.stack(images)).split(BATCH)  # type: ignore[no-untyped-call]
        # Autocast, unlike half weights, keeps batch normalisation's variances in fp32.
        half = torch.autocast(self._device.type, self._dtype, self._dtype != torch.float32)
        with self._turn, torch.inference_mode(), half:
            outputs = [self._networks[role](batch.to(self._device)) for batch in batches]
            return [torch.cat(parts).cpu().numpy() for parts in zip(*outputs, strict=True)]
