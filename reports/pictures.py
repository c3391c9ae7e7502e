"""Which part of a photo a picture shows, how large it is, and where its marks go."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from db.queries.evidence import Example
from db.rows import DonePhoto, LeafRow, Outline
from reports.labels import Point, place_labels
from reports.leaves import sick

MARGIN = 0.08
WIDEST_MARGIN = 0.2
"""No window reaches further from its leaf, so a kept crop with this margin holds them all."""
LEAF_PX = {False: 280, True: 900}
PHOTO_PX = {False: 480, True: 1600}
"""The longer side of a small picture, and of a large one."""
NUMBERED_LEAVES = 24

Window = tuple[int, int, int, int]


class Cut(NamedTuple):
    window: Window
    side_px: int


CropReader = Callable[[str, Sequence[Cut]], list[bytes | None]]
"""From a photo's hash, a JPEG of each window no larger than its number of pixels, or None."""


def window_of(leaf: LeafRow) -> Window:
    """It may reach past the photo's right and lower edges."""
    x, y = round((leaf.x1 - leaf.x0) * MARGIN), round((leaf.y1 - leaf.y0) * MARGIN)
    return max(leaf.x0 - x, 0), max(leaf.y0 - y, 0), leaf.x1 + x, leaf.y1 + y


def leaf_cut(leaf: LeafRow, photo: DonePhoto, large: bool) -> Cut:
    """As near to a square as `WIDEST_MARGIN` allows."""
    sides = (leaf.x1 - leaf.x0, leaf.y1 - leaf.y0)
    square = max(sides) * (1 + 2 * MARGIN)
    x, y = (int(min((square - side) / 2, side * WIDEST_MARGIN)) for side in sides)
    x1, y1 = min(leaf.x1 + x, photo.width), min(leaf.y1 + y, photo.height)
    return Cut((max(leaf.x0 - x, 0), max(leaf.y0 - y, 0), x1, y1), LEAF_PX[large])


def photo_cut(photo: DonePhoto, large: bool) -> Cut:
    return Cut((0, 0, photo.width, photo.height), PHOTO_PX[large])


def points(outline: Outline) -> str:
    return " ".join(f"{x},{y}" for x, y in outline)


def outline_of(leaf: LeafRow) -> Outline:
    """Its box, if it has no outline."""
    box = [[leaf.x0, leaf.y0], [leaf.x1, leaf.y0], [leaf.x1, leaf.y1], [leaf.x0, leaf.y1]]
    return leaf.outline if len(leaf.outline) > 2 else box


def spots_on(leaf: LeafRow) -> list[Point]:
    """Where a label may stand: on the leaf's outline, from the top, so its lesions stay in view."""
    edge = sorted(((x, y) for x, y in outline_of(leaf)), key=lambda point: point[1])
    return [*edge[:: len(edge) // 8 + 1], edge[-1]]


def badge_px(photo: DonePhoto) -> int:
    return max(1, max(photo.width, photo.height) // 24)


def numbered(example: Example) -> list[tuple[LeafRow, Point | None]]:
    """The photo's worst leaves, each with the place for its number if there is room."""
    photo, leaves = example.photo, sick(example.leaves)[:NUMBERED_LEAVES]
    size = (badge_px(photo), badge_px(photo))
    boxes = place_labels([(size, spots_on(leaf)) for leaf in leaves], photo.width, photo.height)
    return [(leaf, box.centre if box else None) for leaf, box in zip(leaves, boxes, strict=True)]
