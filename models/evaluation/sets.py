"""A split of labelled data, whichever files it came from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from models.data.datasets import LabelledPhoto, read_class_folders, read_coco

NOT_A_LEAF, NOT_TOMATO = "not_a_leaf", "not_tomato"
OTHER_PLANT = "other:"
"""The prefix of a label for another plant's leaf."""
FIELDS = ("field", "field-2")
"""The sources of whole field photos."""


def is_crop(label: str) -> bool:
    """False for another plant, or no leaf."""
    return label not in (NOT_A_LEAF, NOT_TOMATO) and not label.startswith(OTHER_PLANT)


@dataclass(frozen=True, kw_only=True)
class LabelledSet:
    photos: list[LabelledPhoto] = field(default_factory=list)
    singles: list[tuple[Path, str]] = field(default_factory=list)
    """Pictures of one leaf, each with its label."""
    canopies: list[LabelledPhoto] = field(default_factory=list)
    """Photos of whole plants, whose labels say only what can be seen in each box."""

    @property
    def labels(self) -> list[str]:
        return [
            *(label for each in self.photos for label in each.labels),
            *(s[1] for s in self.singles),
        ]


def single_leaves_of(
    data: Path, sources: Sequence[str], split: str, classes: Collection[str] | None = None
) -> list[tuple[Path, str]]:
    every = (each for source in sources for each in read_class_folders(data / source / split))
    return [(path, label) for path, label in every if classes is None or label in classes]


def reference_validation(data: Path) -> LabelledSet:
    """Lab leaves are left out: they are far easier than any field's."""
    singles = single_leaves_of(data, ("taiwan", "canopy"), "val")
    photos = [photo for source in FIELDS for photo in read_coco(data / source / "val.json")]
    return LabelledSet(photos=photos, singles=singles)


def is_reference(data: Path) -> bool:
    """Whether the folder is laid out as the shipped bundles' data is."""
    return all((data / source).is_dir() for source in ("field", "lab", "lesion-boxes"))
