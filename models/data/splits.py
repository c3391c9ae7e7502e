"""Divides a user's photos into training, validation and test splits that share no photo."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np

from models.arrays import Floats, Pixels
from models.data.datasets import LabelledPhoto
from models.data.label_folder import SPLITS, LabelFolder
from models.evaluation.sets import LabelledSet

SPLIT_NAMES = ("train", "val", "test")
ONE_IN = 5
"""Where the data has no validation split, one photo in this many makes it."""
THUMBNAIL_PX = 16
DUPLICATE_CORRELATION = 0.985


@dataclass(frozen=True, kw_only=True)
class Example:
    """A photo that can be learnt from."""

    path: Path
    labels: list[str]
    boxed: LabelledPhoto | None
    """None for a photo of one leaf."""
    split: str
    thumbnail: Floats


def thumbnail(pixels: Pixels) -> Floats:
    """Grey and standardised, so that the dot product of two is their correlation."""
    small = cv2.resize(pixels, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return (grey - grey.mean()) / (grey.std() * THUMBNAIL_PX + 1e-6)


def most_held_out(splits: Iterable[str | None]) -> str:
    """A photo that anything puts in validation or test is not trained on."""
    return max(filter(None, splits), key=SPLIT_NAMES.index, default="train")


def read_split_lists(folder: LabelFolder) -> dict[Path, str]:
    """The split of each photo that a list such as `val.txt` names."""
    listed: dict[Path, str] = {}
    for file in folder.unread(".txt"):
        split = None if folder.has_photo(file.path.stem) else SPLITS.get(file.path.stem.lower())
        # Pascal VOC keeps further lists there, which say nothing new.
        if split or "ImageSets" in folder.name(file.path).parts:
            folder.mark_read(file)
        if split:
            with file.reading():
                for line in filter(None, map(str.strip, file.text().splitlines())):
                    if not folder.has_photo(line):
                        file.faults.append(f"the photo {line} is missing")
                    for photo in _listed_photos(folder, file.path, line):
                        listed[photo] = most_held_out([split, listed.get(photo)])
    return listed


def _listed_photos(folder: LabelFolder, source: Path, line: str) -> list[Path]:
    """Of the photos of that name, those with most folders in common with the line and its list."""
    folders = {*PureWindowsPath(line).parts, *source.parts}
    shared = {photo: len(folders & set(photo.parent.parts)) for photo in folder.photos_named(line)}
    return [photo for photo, count in shared.items() if count == max(shared.values())]


def divide(folder: LabelFolder, examples: Sequence[Example]) -> dict[str, LabelledSet]:
    """A photo that is nearly the same as one held out, even mirrored or turned, is left out."""
    splits = _with_validation(examples)
    held_out = [at for at, split in enumerate(splits) if split != "train"]
    turned = _turned_thumbnails([examples[at] for at in held_out])
    sets = {name: LabelledSet() for name in SPLIT_NAMES}
    for each, split in zip(examples, splits, strict=True):
        correlations = np.tensordot(turned, each.thumbnail)
        if split == "train" and correlations.max(initial=0) > DUPLICATE_CORRELATION:
            twin = held_out[correlations.argmax() % len(held_out)]
            name = folder.name(examples[twin].path)
            folder.fault(each.path, f"it is nearly the same as {name}, which is in {splits[twin]}")
        elif each.boxed:
            sets[split].photos.append(each.boxed)
        else:
            sets[split].singles.append((each.path, each.labels[0]))
    return sets


def first_twins(examples: Sequence[Example]) -> list[int]:
    """For each photo, the first that is nearly the same as it, which may be itself."""
    turned, firsts = _turned_thumbnails(examples), list(range(len(examples)))
    for at, each in enumerate(examples):
        alike = np.flatnonzero(np.tensordot(turned, each.thumbnail) > DUPLICATE_CORRELATION)
        firsts[at] = firsts[(alike % len(examples)).min(initial=at)]
    return firsts


def _turned_thumbnails(examples: Sequence[Example]) -> Floats:
    """All the thumbnails, and then all again for each other way to turn or mirror them."""
    upright = np.reshape([each.thumbnail for each in examples], (-1, THUMBNAIL_PX, THUMBNAIL_PX))
    sides = (upright, upright[:, ::-1])
    return np.concatenate([np.rot90(each, turns, (1, 2)) for each in sides for turns in range(4)])


def _with_validation(examples: Sequence[Example]) -> list[str]:
    """Photos are held out class by class, so that each class has some."""

    def shuffled(at: int) -> bytes:
        return hashlib.sha256(examples[at].path.name.encode(errors="replace")).digest()

    splits = [each.split for each in examples]
    if "val" not in splits:
        seen: Counter[str] = Counter()
        for at in sorted((at for at, split in enumerate(splits) if split == "train"), key=shuffled):
            seen[label := examples[at].labels[0]] += 1
            if seen[label] % ONE_IN == 2:
                splits[at] = "val"
    return splits
