"""Lays out a field's map and a greenhouse's cameras. `templates/map.html` draws them."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, TypeVar

from db.queries.evidence import Ground
from db.queries.stops import Stop
from db.rows import Site
from reports.labels import Box, Point, place_labels

METRES_A_DEGREE = 111_320
WIDTH, MOST_HEIGHT, MARGIN, FOOT = 400, 380, 28, 26
PIN = 26
LEVELS = ("0 %", "under 5 %", "5 to 15 %", "15 to 40 %", "40 % or more")
LEVEL_STARTS = (1e-9, 0.05, 0.15, 0.4)
LEVEL_SIZES = (0.45, 0.55, 0.7, 0.85, 1)
"""A worse site is drawn larger as well as darker, so that the map reads without its colours."""


Placed = TypeVar("Placed", Site, Stop)


class Pin(NamedTuple):
    stop: Stop
    place: Point
    badge: Point


@dataclass(frozen=True, kw_only=True)
class Map:
    """North is up. The outlines are SVG paths."""

    height: int
    boundary: str
    sites: dict[str, str]
    """For each `level`, the worst last."""
    hotspots: str
    pins: list[Pin]
    bar_m: int
    bar_length: float


def level(incidence: float | None) -> str:
    """The stylesheet's class for a site."""
    return "unsampled" if incidence is None else f"level-{_rank(incidence)}"


def _rank(incidence: float | None) -> int:
    return bisect_right(LEVEL_STARTS, incidence or 0)


def lay_out(ground: Ground, stops: Sequence[Stop]) -> Map | None:
    """None if nothing has a position."""
    sites = _positions([*ground.idle_cameras, *ground.sites])
    sites.sort(key=lambda each: _rank(each[0].incidence))
    located = _positions(stops)
    edges = [[(x, y) for x, y in edge] for part in ground.boundary for edge in part]
    everything = [at for _, at in (*sites, *located)] + [at for edge in edges for at in edge]
    if not everything:
        return None
    project, scale, height = _projection(everything, ground.site_width_m)
    # In a wide field a cell is drawn larger than it is, as far as there is room, so that it shows.
    room = math.sqrt((WIDTH - 2 * MARGIN) * (height - 2 * MARGIN) / (len(sites) + 1))
    cell = min(max(ground.site_width_m * scale, min(room, 11)), 30)
    squares, hotspots = defaultdict(list), []
    for site, at in sites:
        squares[level(site.incidence)].append(
            _square(project(at), cell * LEVEL_SIZES[_rank(site.incidence)])
        )
        if site.site in ground.hotspots:
            hotspots.append(_square(project(at), cell + 3))
    bar_m = _round_down(WIDTH / 3 / scale)
    return Map(
        height=height + FOOT,
        boundary="".join(_ring(map(project, edge)) for edge in edges),
        sites={name: "".join(paths) for name, paths in squares.items()},
        hotspots="".join(hotspots),
        pins=_pins([(stop, project(at)) for stop, at in located], cell, height),
        bar_m=bar_m,
        bar_length=round(bar_m * scale, 1),
    )


def _positions(things: Iterable[Placed]) -> list[tuple[Placed, Point]]:
    return [
        (each, (each.longitude, each.latitude))
        for each in things
        if each.longitude is not None and each.latitude is not None
    ]


def _projection(
    degrees: Sequence[Point], cell_m: float
) -> tuple[Callable[[Point], Point], float, int]:
    """From degrees to the map, the map's units to a metre, and its height."""
    east, north = degrees[0]
    shrink = math.cos(math.radians(north))

    def metres(at: Point) -> Point:
        # A field may lie across the 180th meridian.
        across = (at[0] - east + 180) % 360 - 180
        return across * shrink * METRES_A_DEGREE, (north - at[1]) * METRES_A_DEGREE

    xs, ys = zip(*map(metres, degrees), strict=True)
    middle_x, middle_y = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
    across_m, down_m = (max(max(each) - min(each), 3 * cell_m) for each in (xs, ys))
    scale = min((WIDTH - 2 * MARGIN) / across_m, (MOST_HEIGHT - 2 * MARGIN) / down_m)
    height = round(max(down_m * scale, 3 * PIN)) + 2 * MARGIN

    def project(at: Point) -> Point:
        x, y = metres(at)
        return (
            round(WIDTH / 2 + (x - middle_x) * scale, 1),
            round(height / 2 + (y - middle_y) * scale, 1),
        )

    return project, scale, height


def _round_down(metres: float) -> int:
    power = 10 ** math.floor(math.log10(metres))
    return max(step * power for step in (1, 2, 5) if step * power <= metres)


def _square(centre: Point, side: float) -> str:
    x, y = centre
    return f"M{x - side / 2:.1f} {y - side / 2:.1f}h{side:.1f}v{side:.1f}h-{side:.1f}z"


def _ring(points: Iterable[Point]) -> str:
    """A boundary that a tractor's receiver traced has far more points than can be seen."""
    distinct = groupby(f"{x:.0f} {y:.0f}" for x, y in points)
    return f"M{' '.join(point for point, _ in distinct)}z"


def _pins(stops: Sequence[tuple[Stop, Point]], cell: float, height: int) -> list[Pin]:
    """Each number stands beside its stop, so that it hides no stop's site."""

    def around(x: float, y: float) -> Iterator[Point]:
        for reach in range(1, 6):
            step = cell / 2 + (reach - 0.4) * PIN
            for across, down in ((0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1)):
                yield x + across * step, y + down * step

    sites = [Box(x - cell / 2, y - cell / 2, x + cell / 2, y + cell / 2) for _, (x, y) in stops]
    boxes = place_labels([((PIN, PIN), around(*at)) for _, at in stops], WIDTH, height, sites)
    return [
        Pin(stop, at, box.centre if box else at)
        for (stop, at), box in zip(stops, boxes, strict=True)
    ]


def bays(ground: Ground) -> list[tuple[str | None, list[Site]]]:
    """Each bay's cameras, in the order that people count them: 2 before 10."""
    cameras = [each for each in (*ground.sites, *ground.idle_cameras) if each.camera]
    cameras.sort(key=lambda each: (not each.bay, _counting(each.bay), _counting(each.camera)))
    groups = (list(some) for _, some in groupby(cameras, key=lambda each: _counting(each.bay)))
    return [(some[0].bay, some) for some in groups]


def _counting(name: str | None) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), (name or "").lower())
