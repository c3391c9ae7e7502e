"""A measured figure, with an interval that allows for a photo's leaves being alike."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
RESAMPLES = 500


@dataclass(frozen=True)
class Figure:
    name: str
    data: str
    sample: int
    value: float | None = None
    """None when the sample is empty."""
    low: float | None = None
    high: float | None = None


def bootstrap(
    name: str, data: str, sample: int, photos: Sequence[Item], of: Callable[[list[Item]], float]
) -> Figure:
    """A statistic `of` the photos, with its 95 % range over samples of whole photos."""
    if not photos:
        return Figure(name, data, 0)
    draws = np.random.default_rng(0).integers(len(photos), size=(RESAMPLES, len(photos)))
    with np.errstate(invalid="ignore"):
        values = [of([photos[at] for at in draw]) for draw in draws]
    low, high = np.nanquantile(values, [0.025, 0.975]).tolist()
    return Figure(name, data, sample, float(of(list(photos))), low, high)


def mean(name: str, data: str, values: Iterable[tuple[Hashable, float]]) -> Figure:
    """The mean of values, or share of true ones, each given with its photo."""
    by_photo = defaultdict(list)
    for photo, value in values:
        by_photo[photo].append(value)
    sums = [(sum(each), len(each)) for each in by_photo.values()]
    return bootstrap(name, data, sum(count for _, count in sums), sums, ratio)


def ratio(photos: list[tuple[float, int]]) -> float:
    parts, wholes = np.sum(photos, axis=0)
    return float(parts / wholes)
