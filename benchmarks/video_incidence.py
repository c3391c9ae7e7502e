"""Scans some photos, and a 60 s video that passes along them, and compares the two surveys."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import typer

from models.arrays import Pixels
from models.photo.decoding import decode
from tests.support.rig import LEAFSCOUT, open_rig
from tests.support.videos import encode

SECONDS, RATE = 60, 15
SURVEYS = """
    SELECT field, photos_done, sites, leaves_assessed, incidence, incidence_low, incidence_high
    FROM report.survey_diseases WHERE disease = 'any_disease' ORDER BY field
"""


def pass_along(views: list[Pixels]) -> Iterator[Pixels]:
    """The views stand side by side. The camera hovers at each for half its time, and shakes."""
    rng, row, width = np.random.default_rng(0), np.hstack(views), views[0].shape[1]
    last = row.shape[1] - width
    for place in np.linspace(0, len(views) - 0.5, SECONDS * RATE):
        moved = max(0, 2 * (place % 1) - 1)
        left = int(np.clip((place // 1 + moved) * width + rng.normal(0, 4), 0, last))
        frame = np.ascontiguousarray(row[:, left : left + width])
        smear_px = int(rng.choice([1, 1, 5, 9]))
        yield np.asarray(cv2.blur(frame, (smear_px, 1)), np.uint8)


def main(photos: Path, bundle: str = "default") -> None:
    """The photos in the folder must all be of one size."""
    views = [decode(path.read_bytes()).pixels for path in sorted(photos.glob("*.jpg"))]
    with open_rig() as rig, tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "row.mp4")
        video.write_bytes(encode(pass_along(views)))
        rig.start(*LEAFSCOUT, "bundles", "activate", bundle).communicate()
        rig.start(*LEAFSCOUT, "worker")
        for source, field in ((photos.resolve(), "photos"), (video, "video"), (video, "video")):
            options = ("--field", field, "--method", "drone", "--out", f"{folder}/report.html")
            printed, _ = rig.start(*LEAFSCOUT, "scan", str(source), *options).communicate()
            print(f"{field}: {printed.splitlines()[0]}")
        for survey in rig.ask(SURVEYS):
            print(survey._asdict())
        print(*(row[0] for row in rig.ask("SELECT second FROM leafscout.video_frames ORDER BY 1")))


if __name__ == "__main__":
    typer.run(main)
