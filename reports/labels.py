"""Finds places for labels on a picture or a map, so that none covers another."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

Point = tuple[float, float]


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def centre(self) -> Point:
        return round((self.x0 + self.x1) / 2, 1), round((self.y0 + self.y1) / 2, 1)

    def overlaps(self, other: "Box") -> bool:
        across = self.x0 < other.x1 and other.x0 < self.x1
        return across and self.y0 < other.y1 and other.y0 < self.y1


def place_labels(
    wishes: Iterable[tuple[Point, Iterable[Point]]],
    width: float,
    height: float,
    clear_of: Sequence[Box] = (),
) -> list[Box | None]:
    """Each wish is a label's size and the centres that would suit it, the best first.

    A label is moved in from the edges. It gets None if earlier ones cover all its centres.
    """
    taken, placed = list(clear_of), list[Box | None]()
    for (across, down), centres in wishes:
        corners = (
            (max(0, min(x - across / 2, width - across)), max(0, min(y - down / 2, height - down)))
            for x, y in centres
        )
        boxes = (Box(x, y, x + across, y + down) for x, y in corners)
        box = next((each for each in boxes if not any(map(each.overlaps, taken))), None)
        placed.append(box)
        taken += [box] if box else []
    return placed
