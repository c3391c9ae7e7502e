"""Follows the camera from frame to frame, by matching corners in small grey copies of them."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.arrays import Floats, Pixels
from models.photo.imaging import resize

SKETCH_PX = 400
MOST_CORNERS, CORNERS_APART_PX, PATCH_PX = 400, 8, 19
# Near leaves move further than far ones, so a match may miss the common movement by this much.
PARALLAX_PX = 12
FEWEST_MATCHES = 15
# Matches must fill this many of a grid's inner cells. A caption or a drone's own leg stays in place
# from view to view, but is at the edge.
GRID, FEWEST_CELLS = 8, 7
# Small errors add up only when the anchor changes, and so not while the camera hovers.
NEW_ANCHOR_BELOW = 0.85

Pose = Floats
"""A 3 x 3 matrix, from the points of one sketch to those of the ground or of another sketch."""
UNMOVED: Pose = np.eye(3, dtype=np.float32)


@dataclass(frozen=True)
class Sketch:
    """A frame's corners, and what each looks like."""

    size: tuple[int, int]
    points: Floats
    patches: Pixels

    @property
    def is_blank(self) -> bool:
        return len(self.points) < FEWEST_MATCHES


def sketch_of(grey: Pixels) -> Sketch:
    width, height = (max(1, side * SKETCH_PX // max(grey.shape)) for side in grey.shape[::-1])
    small = resize(grey, width, height)
    found = cv2.goodFeaturesToTrack(small, MOST_CORNERS, 0.002, CORNERS_APART_PX)
    upright = [] if found is None else [cv2.KeyPoint(x, y, PATCH_PX, 0) for x, y in found[:, 0]]
    orb = cv2.ORB.create(nlevels=1, edgeThreshold=PATCH_PX // 2 + 1, patchSize=PATCH_PX)
    corners, patches = orb.compute(small, upright)
    points = np.array([corner.pt for corner in corners], np.float32)
    return Sketch((width, height), points, np.asarray(patches))


def movement(sketch: Sketch, other: Sketch, least_agreeing: float = 0) -> Pose | None:
    """Where `sketch` lies in `other`, by a shift, a turn and a zoom. None if they share no view.

    Of the cells with corners that both should show, the share `least_agreeing` must have a match.
    """
    if sketch.is_blank or other.is_blank:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(sketch.patches, other.patches, 2)
    clear = [best for best, second in pairs if best.distance < 0.85 * second.distance]
    # Many corners can look like one, and would then agree on a zoom that shrinks them into it.
    clear = list({match.trainIdx: match for match in clear}.values())
    if len(clear) < FEWEST_MATCHES:
        return None
    here = sketch.points[[match.queryIdx for match in clear]]
    there = other.points[[match.trainIdx for match in clear]]
    matrix, fits = cv2.estimateAffinePartial2D(
        here, there, ransacReprojThreshold=PARALLAX_PX, maxIters=500
    )
    agreeing = here[fits[:, 0] > 0]
    if len(agreeing) < FEWEST_MATCHES:
        return None
    moved = cv2.transform(sketch.points[None], matrix)[0]
    shared = sketch.points[((moved >= 0) & (moved < other.size)).all(axis=1)]
    fewest = max(FEWEST_CELLS, least_agreeing * _inner_cells(sketch, shared))
    if _inner_cells(sketch, agreeing) < fewest:
        return None
    return np.vstack([matrix, UNMOVED[2]]).astype(np.float32)


def _inner_cells(sketch: Sketch, points: Floats) -> int:
    cells = np.unique(points * GRID // sketch.size, axis=0)
    return int(((cells > 0) & (cells < GRID - 1)).all(axis=1).sum())


def overlap(sketch: Sketch, pose: Pose, other_pose: Pose = UNMOVED) -> float:
    """The share of the wider of two views that the other shows too."""
    width, height = sketch.size
    outline = np.array([[[0, 0], [width, 0], [width, height], [0, height]]], np.float32)
    moved = cv2.transform(outline, np.linalg.solve(other_pose, pose)[:2])
    shared, _ = cv2.intersectConvexConvex(outline, moved)
    return float(shared / max(width * height, cv2.contourArea(moved)))


@dataclass(frozen=True)
class Placed:
    sketch: Sketch
    pose: Pose


class Tracker:
    """Gives each frame its pose on the ground, as the first frame that it was given saw it."""

    def __init__(self, first: Sketch) -> None:
        self._anchor = self._latest = Placed(first, UNMOVED)

    def follow(self, sketch: Sketch) -> Pose | None:
        """None if the view was lost, as at a cut or in a quick turn."""
        step = movement(sketch, self._anchor.sketch)
        if step is None and self._anchor is not self._latest:
            self._anchor = self._latest
            step = movement(sketch, self._anchor.sketch)
        if step is None:
            return None
        self._latest = Placed(sketch, self._anchor.pose @ step)
        if overlap(sketch, step) < NEW_ANCHOR_BELOW:
            self._anchor = self._latest
        return self._latest.pose
