"""A bundle's lessons: the reviewed leaves that `leafscout learn` taught it, without any pixels."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from models.arrays import Floats, Mask
from models.bundle.manifest import Bundle, Role

SCREENING_LOGITS = 4


@dataclass(frozen=True, kw_only=True)
class Lessons:
    """Each array has a row for each view of a leaf, and a dictionary an array for each role."""

    photos: np.ndarray
    """The hash of the leaf's photo."""
    leaves: np.ndarray
    """Names the leaf, so that a later answer on it can replace this one."""
    labels: np.ndarray
    directions: dict[Role, Floats]
    logits: dict[Role, Floats]
    """What the networks say once that role has seen the leaf: its screening, then its classes."""
    weights: dict[Role, Floats] = field(default_factory=dict)
    """How far each view, and after them each exemplar, moves the logits of a leaf just like it."""

    def only(self, kept: Mask) -> Self:
        """The result has yet to be fitted."""
        return type(self)(
            photos=self.photos[kept],
            leaves=self.leaves[kept],
            labels=self.labels[kept],
            directions={role: each[kept] for role, each in self.directions.items()},
            logits={role: each[kept] for role, each in self.logits.items()},
        )

    def followed_by(self, later: Self) -> Self:
        """The result has yet to be fitted. A leaf that is in both keeps its later label."""
        own = self.only(~np.isin(self.leaves, later.leaves))
        return type(self)(
            photos=np.concatenate([own.photos, later.photos]),
            leaves=np.concatenate([own.leaves, later.leaves]),
            labels=np.concatenate([own.labels, later.labels]),
            directions={
                role: np.vstack([each, later.directions[role]])
                for role, each in own.directions.items()
            },
            logits={
                role: np.vstack([each, later.logits[role]]) for role, each in own.logits.items()
            },
        )

    @classmethod
    def read(cls, bundle: Bundle) -> Self:
        with safe_open(bundle.weights("lessons"), "numpy") as file:
            photos, leaves, labels = map(np.array, json.loads(file.metadata()["views"]))
            directions, logits, weights = (
                {
                    role: file.get_tensor(f"{role}.{name}")
                    for role in bundle.manifest.embedding_roles
                }
                for name in ("directions", "logits", "weights")
            )
        return cls(
            photos=photos,
            leaves=leaves,
            labels=labels,
            directions=directions,
            logits=logits,
            weights=weights,
        )

    def write(self, path: Path) -> None:
        """In fp32, since the weights of leaves that look alike are large and nearly cancel."""
        arrays = {"directions": self.directions, "logits": self.logits, "weights": self.weights}
        tensors = {
            f"{role}.{name}": np.ascontiguousarray(each)
            for name, by_role in arrays.items()
            for role, each in by_role.items()
        }
        views = [each.tolist() for each in (self.photos, self.leaves, self.labels)]
        save_file(tensors, path, {"views": json.dumps(views)})
