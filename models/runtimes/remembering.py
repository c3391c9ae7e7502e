"""Lets bundles that have the same networks share their forward passes."""

import hashlib
from collections.abc import Sequence

import numpy as np

from models.arrays import Floats, Pixels
from models.bundle.manifest import Role
from models.photo.decoding import Photo
from models.runtimes import Runtime


class RememberingRuntime:
    """Keeps every output for as long as it lives. Its images must be in the host's memory."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._outputs: dict[tuple[Role, bytes], tuple[Floats, ...]] = {}
        self.description, self.group_bytes = runtime.description, runtime.group_bytes

    def decode(self, data: bytes) -> Photo:
        return self._runtime.decode(data)

    def run(self, role: Role, images: Sequence[Pixels]) -> list[Floats]:
        keys = [(role, hashlib.sha256(image.tobytes()).digest()) for image in images]
        if new := {
            key: it for key, it in zip(keys, images, strict=True) if key not in self._outputs
        }:
            outputs = zip(*self._runtime.run(role, list(new.values())), strict=True)
            self._outputs.update(zip(new, outputs, strict=True))
        return list(map(np.stack, zip(*(self._outputs[key] for key in keys), strict=True)))
