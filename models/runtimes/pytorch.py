"""Runs the networks in PyTorch: in half precision on a GPU, or in fp32 as the reference."""

import threading
from collections.abc import Sequence

import numpy as np
import torch

from models.arrays import Floats, Pixels
from models.bundle import Bundle, Role
from models.weights import load_network

BATCH = {"cuda": 128, "cpu": 4}


class PyTorchRuntime:
    def __init__(
        self, bundle: Bundle, device: torch.device, dtype: torch.dtype, roles: Sequence[Role] = ()
    ) -> None:
        """Loads the networks of `roles`, or else all."""
        self.description = f"PyTorch on {device}, {dtype}"
        self._device, self._dtype = device, dtype
        self.networks = {
            role: load_network(bundle, role) for role in roles or bundle.manifest.networks
        }
        for network in self.networks.values():
            network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._batch = dict.fromkeys(self.networks, BATCH[device.type])
        self._turn = threading.Lock()

    def run(self, role: Role, images: Sequence[Pixels]) -> list[Floats]:
        # Autocast, unlike half weights, keeps batch normalisation's variances in fp32.
        half = torch.autocast(self._device.type, self._dtype, self._dtype != torch.float32)
        outputs, start = [], 0
        with self._turn, torch.inference_mode(), half:
            while batch := images[start : start + self._batch[role]]:
                try:
                    answers = self.networks[role](
                        torch.from_numpy(np.stack(batch)).to(self._device)
                    )
                    outputs.append([each.cpu().numpy() for each in answers])
                    start += len(batch)
                except torch.OutOfMemoryError:
                    if len(batch) == 1:
                        raise
                    self._batch[role] = len(batch) // 2
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]
