"""The demo's survey: three fields, one with an outbreak of late blight, and a greenhouse."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from models.arrays import Mask, Pixels
from models.bundle.classes import HEALTHY
from models.render.leaf import draw_leaflet
from models.render.lesions import LOOKS, paint_lesions
from models.render.scene import draw_soil, lay_leaf

TIME_ZONE = "Europe/Rome"
DAYS_BEFORE_THE_LAST = (9, 6, 3, 0)
SITES = list(product(range(2), range(4)))
SITE_SPACING_DEGREES = 0.0003
LEAF_ROWS, LEAF_COLUMNS, LEAF_PX = 3, 4, 240
LEAVES_DRAWN = 16


class Camera(NamedTuple):
    name: str
    bay: str
    photo_name: str


@dataclass(frozen=True, kw_only=True)
class Plot:
    name: str
    latitude: float = 0
    longitude: float = 0
    disease: str = HEALTHY
    shares: tuple[float, ...] = (0, 0, 0, 0)
    """Of the leaves at the first site, on each of the last days."""
    reach_sites: tuple[float, ...] = (9, 9, 9, 9)
    """How far from that site the share has fallen to about a third, on each day."""
    sprayed_days_before_the_last: tuple[int, ...] = ()
    is_greenhouse: bool = False
    """Its sites are fixed cameras with no position, and each column of them is a bay."""

    @property
    def cameras(self) -> list[Camera]:
        return [
            Camera(f"{column + 1}{'AB'[row]}", str(column + 1), _photo_name(number))
            for number, (row, column) in enumerate(SITES, 1)
            if self.is_greenhouse
        ]

    @property
    def boundary(self) -> list[list[float]]:
        """Points of longitude and latitude, a little outside the sites."""
        corners = np.array([[-0.6, -0.5], [3.5, -0.6], [3.7, 1.6], [-0.4, 1.5], [-0.6, -0.5]])
        return (corners * SITE_SPACING_DEGREES + (self.longitude, self.latitude)).tolist()


PLOTS = (
    Plot(
        name="Demo north (synthetic)",
        latitude=41.503,
        longitude=15.62,
        disease="late_blight",
        shares=(0, 0.35, 0.7, 1),
        reach_sites=(1, 1, 1.4, 1.9),
    ),
    Plot(
        name="Demo east (synthetic)",
        latitude=41.501,
        longitude=15.623,
        disease="early_blight",
        shares=(0.1, 0.3, 0.3, 0.25),
        reach_sites=(3, 3, 3, 3),
        sprayed_days_before_the_last=(5,),
    ),
    Plot(name="Demo south (synthetic)", latitude=41.499, longitude=15.62, shares=(0, 0)),
    Plot(
        name="Demo greenhouse (synthetic)",
        disease="septoria_leaf_spot",
        shares=(0.3, 0.75),
        reach_sites=(1, 1.7),
        is_greenhouse=True,
    ),
)


def _photo_name(site_number: int) -> str:
    return f"synthetic-{site_number}.jpg"


def render_plot(plot: Plot, last_day: date, folder: Path) -> None:
    """Write a field's photos, one for each site, in a folder for each day."""
    rng = np.random.default_rng(list(plot.name.encode()))
    soil = draw_soil(rng, LEAF_ROWS * LEAF_PX + 100, LEAF_COLUMNS * LEAF_PX + 100)
    healthy = [draw_leaflet(rng) for _ in range(LEAVES_DRAWN)]
    sick = [
        (paint_lesions(rng, pixels, outline, LOOKS[plot.disease])[0], outline)
        for pixels, outline in healthy
        if plot.disease != HEALTHY
    ]
    days_before = DAYS_BEFORE_THE_LAST[-len(plot.shares) :]
    for before, share, reach in zip(days_before, plot.shares, plot.reach_sites, strict=False):
        day = last_day - timedelta(days=before)
        (folder / str(day)).mkdir(parents=True)
        for number, (row, column) in enumerate(SITES, 1):
            affected = share * np.exp(-((np.hypot(row, column) / reach) ** 2))
            order = rng.permutation(LEAF_ROWS * LEAF_COLUMNS)
            leaves = ((sick if at < round(affected * len(order)) else healthy)[at] for at in order)
            exif = _exif(datetime.combine(day, time(9, number)))
            if not plot.is_greenhouse:
                exif[IFD.GPSInfo] = _position(
                    plot.latitude + row * SITE_SPACING_DEGREES,
                    plot.longitude + column * SITE_SPACING_DEGREES,
                )
            path = folder / str(day) / _photo_name(number)
            Image.fromarray(_scene(rng, soil, leaves)).save(path, quality=90, exif=exif)


def _scene(rng: np.random.Generator, soil: Pixels, leaves: Iterator[tuple[Pixels, Mask]]) -> Pixels:
    top, left = rng.integers(100, size=2)
    scene = soil[top : top + LEAF_ROWS * LEAF_PX, left : left + LEAF_COLUMNS * LEAF_PX].copy()
    for row, column in product(range(LEAF_ROWS), range(LEAF_COLUMNS)):
        x, y = (np.array([column, row]) + rng.uniform(0.4, 0.6, 2)) * LEAF_PX
        lay_leaf(rng, scene, next(leaves), (x, y), round(LEAF_PX * rng.uniform(0.8, 1)))
    cv2.putText(scene, "SYNTHETIC", (8, len(scene) - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,) * 3)
    return scene


def _exif(taken_at: datetime) -> Image.Exif:
    exif = Image.Exif()
    exif[Base.ImageDescription] = "Synthetic: rendered by leafscout demo"
    exif[IFD.Exif] = {Base.DateTimeOriginal: f"{taken_at:%Y:%m:%d %H:%M:%S}"}
    return exif


def _position(north: float, east: float) -> dict[int, object]:
    return {
        GPS.GPSLatitudeRef: "N",
        GPS.GPSLatitude: (north // 1, north % 1 * 60, 0.0),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: (east // 1, east % 1 * 60, 0.0),
    }
