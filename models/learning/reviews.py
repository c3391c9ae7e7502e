"""The reviewed leaves that a bundle can learn from, whether a database or a folder holds them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path

from models.arrays import Floats, Pixels
from models.bundle.manifest import file_sha256
from models.data.datasets import decode_file
from models.data.splits import first_twins
from models.data.user_labels import open_label_folder, read_examples
from models.evaluation.sets import NOT_A_LEAF, NOT_TOMATO, OTHER_PLANT

DISEASED, UNUSABLE = "diseased", "unusable"
NO_CLASSES = (DISEASED, UNUSABLE, NOT_TOMATO, NOT_A_LEAF)
"""The labels that are not the name of a class."""


@dataclass(frozen=True, kw_only=True)
class ReviewedPhoto:
    sha256: str
    site: str
    """Photos that may show the same leaves share it."""
    pixels: Callable[[], Pixels | None]
    """Gives None if the photo is lost."""
    labels: list[str]
    boxes: Floats | None = None
    """In the whole photo. A picture that never was part of one has none."""
    cropped: bool = False
    """Whether `pixels` gives only the one leaf."""

    @property
    def leaves(self) -> list[str]:
        """A name for each leaf that no other has."""
        if self.boxes is None:
            return [self.sha256]
        return [" ".join([self.sha256, *map(str, box)]) for box in self.boxes.astype(int).tolist()]

    def only(self, leaves: Collection[str]) -> "ReviewedPhoto":
        kept = [at for at, leaf in enumerate(self.leaves) if leaf in leaves]
        boxes = None if self.boxes is None else self.boxes[kept]
        return replace(self, labels=[self.labels[at] for at in kept], boxes=boxes)


def read_folder(root: Path) -> tuple[list[ReviewedPhoto], list[str]]:
    """The labelled photos of a folder, and why each other file was left out."""
    folder, photos = open_label_folder(root), {}
    examples = read_examples(folder)
    for example, twin in zip(examples, first_twins(examples), strict=True):
        if example.split == "test":
            folder.fault(example.path, "it is in the test split, which is never learnt from")
        elif (sha256 := file_sha256(example.path)) in photos:
            folder.fault(example.path, "it is a copy of another photo")
        else:
            photos[sha256] = ReviewedPhoto(
                sha256=sha256,
                site=str(twin),
                pixels=partial(decode_file, example.path),
                labels=[NOT_TOMATO if it.startswith(OTHER_PLANT) else it for it in example.labels],
                boxes=example.boxed.boxes if example.boxed else None,
                cropped=not example.boxed,
            )
    return list(photos.values()), folder.faults()


def with_only(photos: Sequence[ReviewedPhoto], leaves: Collection[str]) -> list[ReviewedPhoto]:
    return [kept for photo in photos if (kept := photo.only(leaves)).labels]


def evenly_by_label(leaves: Sequence[str], labels: Sequence[str], most: int) -> set[str]:
    """At most so many leaves. Rare labels keep all of theirs, and common ones their last."""
    by_label = defaultdict(list)
    for leaf, label in reversed(dict(zip(leaves, labels, strict=True)).items()):
        by_label[label].append(leaf)
    return set(islice(filter(None, chain(*zip_longest(*by_label.values()))), most))
