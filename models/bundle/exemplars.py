"""A bundle's exemplars: how its networks see a sample of the leaves that they were trained on.

They hold no pixels. They tell whether a leaf is like anything that the networks know, and they keep
`leafscout learn` from changing what the bundle says of such leaves.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from models.arrays import Floats
from models.bundle.manifest import Bundle, Role

NO_CLASS = -1


@dataclass(frozen=True, kw_only=True)
class Exemplars:
    classes: NDArray[np.int16]
    """Each one's place among the bundle's classes, or `NO_CLASS`."""
    centres: dict[Role, Floats]
    directions: dict[Role, Floats]

    @classmethod
    def of(cls, classes: NDArray[np.int16], embeddings: Mapping[Role, Floats]) -> Self:
        centres = {role: each.mean(axis=0) for role, each in embeddings.items()}
        directions = {role: _unit(each - centres[role]) for role, each in embeddings.items()}
        return cls(classes=classes, centres=centres, directions=directions)

    def direction_of(self, role: Role, embeddings: Floats) -> Floats:
        """Unit vectors from the exemplars' centre. The dot product of two is their likeness."""
        return _unit(embeddings - self.centres[role])

    @classmethod
    def read(cls, bundle: Bundle) -> Self:
        tensors, roles = load_file(bundle.weights("exemplars")), bundle.manifest.embedding_roles
        return cls(
            classes=tensors["classes"],
            centres={role: tensors[f"{role}.centre"].astype(np.float32) for role in roles},
            directions={role: tensors[f"{role}.directions"].astype(np.float32) for role in roles},
        )

    def write(self, path: Path) -> None:
        tensors = {f"{role}.centre": each for role, each in self.centres.items()}
        tensors |= {f"{role}.directions": each for role, each in self.directions.items()}
        halves = {name: each.astype(np.float16) for name, each in tensors.items()}
        save_file({"classes": self.classes, **halves}, path)


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-6), np.float32)
