"""Chooses the leaves and photos that a report shows, and names what is on them."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from db.queries.evidence import Example
from db.rows import DonePhoto, LeafRow, LesionRow
from reports.summary import percent, plain

LEAVES = 12
LEAF_PX = 360
PHOTO_PX = 1100
MARGIN = 0.08
COLOURS = {
    "healthy": "#56b4e9",
    "diseased": "#ffb000",
    "unassessed": "#eeeeee",
    "lesion": "#ff4fd8",
}

Window = tuple[int, int, int, int]
CropReader = Callable[[str, Sequence[tuple[Window, int]]], list[bytes | None]]
"""From a photo's hash, a JPEG of each window no larger than its number of pixels, or None."""


@dataclass(frozen=True, kw_only=True)
class Picture:
    photo: DonePhoto
    window: Window
    leaves: list[LeafRow]
    lesions: list[LesionRow]
    base64: str | None


def kind(leaf: LeafRow) -> str:
    if leaf.outcome not in ("diagnosed", "diseased"):
        return "unassessed"
    return "healthy" if leaf.diagnosis == "healthy" else "diseased"


def finding(leaf: LeafRow) -> str:
    return leaf.diagnosis or leaf.outcome


def label(leaf: LeafRow) -> str:
    if kind(leaf) != "diseased" or leaf.severity_pct is None:
        return plain(finding(leaf))
    about = "about " if leaf.severity_is_estimate else ""
    return f"{plain(finding(leaf))} {about}{percent(leaf.severity_pct)}"


def findings(leaves: Sequence[LeafRow]) -> str:
    counts = Counter(map(finding, leaves)).most_common()
    return ", ".join(f"{count} {plain(name)}" for name, count in counts) or "no leaves found"


def window_of(leaf: LeafRow) -> Window:
    """It may reach past the photo's right and lower edges."""
    x, y = round((leaf.x1 - leaf.x0) * MARGIN), round((leaf.y1 - leaf.y0) * MARGIN)
    return max(leaf.x0 - x, 0), max(leaf.y0 - y, 0), leaf.x1 + x, leaf.y1 + y


def pictures_of(
    examples: Sequence[Example], first: Collection[int], whole: int, read_crops: CropReader
) -> tuple[list[Picture], list[Picture]]:
    """The worst leaves, led by those in `first`, and the first `whole` photos."""
    sick = [leaf for each in examples for leaf in each.leaves if kind(leaf) == "diseased"]
    sick.sort(key=lambda leaf: (leaf.leaf_id not in first, -(leaf.severity_pct or 0)))
    turns, seen = {}, Counter[str]()
    for leaf in sick:
        # Each disease's worst leaf comes before any second, so that a virus is shown too.
        turns[leaf.leaf_id] = 0 if leaf.leaf_id in first else seen[finding(leaf)]
        seen[finding(leaf)] += 1
    worst = sorted(turns, key=turns.__getitem__)[:LEAVES]
    leaves, photos = [], []
    for at, example in enumerate(examples):
        photo = example.photo
        parts = [
            (window_of(leaf), LEAF_PX, [leaf]) for leaf in example.leaves if leaf.leaf_id in worst
        ]
        crops = len(parts)
        if at < whole:
            parts.append(((0, 0, photo.width, photo.height), PHOTO_PX, example.leaves))
        pictures = _cut(example, parts, read_crops) if parts else []
        leaves += pictures[:crops]
        photos += pictures[crops:]
    return sorted(leaves, key=lambda each: worst.index(each.leaves[0].leaf_id)), photos


def _cut(
    example: Example, parts: Sequence[tuple[Window, int, list[LeafRow]]], read_crops: CropReader
) -> list[Picture]:
    photo = example.photo
    windows = [
        ((x0, y0, min(x1, photo.width), min(y1, photo.height)), side_px)
        for (x0, y0, x1, y1), side_px, _ in parts
    ]
    jpegs = read_crops(photo.sha256, windows)
    pictures = []
    for (window, _), (_, _, leaves), jpeg in zip(windows, parts, jpegs, strict=True):
        ids = {leaf.leaf_id for leaf in leaves}
        lesions = [each for each in example.lesions if each.leaf_id in ids]
        base64 = b64encode(jpeg).decode() if jpeg else None
        pictures.append(
            Picture(photo=photo, window=window, leaves=leaves, lesions=lesions, base64=base64)
        )
    return pictures
