"""Draws dense canopies for the detector, in which every clear leaflet has a box."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from models.arrays import Floats, Mask, Pixels
from models.boxes import areas_xyxy, clip_xyxy, overlap_xyxy
from models.data.datasets import LabelledPhoto, fill_outline, read_coco, read_pixels
from models.data.model_labels import READABLE, Sight, read_model_labels
from models.photo.imaging import resize
from models.render.pile import pile_leaves
from models.render.scene import draw_soil, lay_leaf
from models.training.augment import canopy_light, compress, pick, relight
from models.training.leaves import field_leaves
from models.training.scenes import NO_BOXES, SIDE_PX, Scene, SceneMaker, with_trust

# People boxed a photo's plainest leaves, so theirs, with a trust of 1, still score highest.
TRUSTS = {Sight.NO_MARK: 0.85, Sight.MARKED: 0.85, Sight.DOUBTFUL: 0.8, Sight.UNREADABLE: 0.5}
KEPT_PX = 560
LEAF_PX = (32, 115)
# A leaf that is smaller than the first in a scene is background, and counts fully from the second.
FADING_PX = (16, 26)
PATCHWORK_SHARE, WHOLE_SHARE = 0.45, 0.15
PILES, PILE_SHARE = 400, 0.25
CUTOUT_PX = 170

Cutout = tuple[Pixels, Mask]


@dataclass(kw_only=True)
class CanopyMaker(SceneMaker):
    canopies: list[Scene]
    """Photos in which SAM proposed the boxes that people left out."""
    piles: list[Scene]
    """Heaps of real leaves. Unlike in any photo, each leaf that shows has a box."""
    field_cutouts: list[Cutout]
    clutter_cutouts: list[Cutout]
    """Fruit and other things that are no leaf. They are pasted too, so that pasting is no cue."""

    def draw(self, rng: np.random.Generator) -> Scene:
        kind = rng.random()
        if kind > PATCHWORK_SHARE + WHOLE_SHARE or not self.canopies:
            return super().draw(rng)
        leaf_px = np.exp(rng.uniform(*np.log(LEAF_PX)))
        if kind > PATCHWORK_SHARE:
            # A far leaf is often seen against a near one, which is several times as large.
            zoom, leaf_px = rng.uniform(1, 2.2), min(leaf_px, 70)
            pixels, leaves = self.view_of(rng, pick(rng, self.canopies), SIDE_PX, SIDE_PX, zoom)
        else:
            pixels, leaves = self._patchwork(rng, leaf_px)
        leaves = self._paste(rng, pixels, leaves, leaf_px)
        if rng.random() < 0.4:
            pixels = canopy_light(rng, pixels, 2 * leaf_px)
        pixels = relight(rng, pixels, cast=0.05)
        fading = np.interp(areas_xyxy(leaves[:, :4]) ** 0.5, FADING_PX, (0, 1))
        leaves[:, 4] *= fading
        return compress(rng, pixels) if rng.random() < 0.2 else pixels, leaves[fading > 0]

    def _patchwork(self, rng: np.random.Generator, leaf_px: float) -> Scene:
        """Parts of several photos, each at the scale that makes its leaves about this large."""
        pixels, leaves = np.empty((SIDE_PX, SIDE_PX, 3), np.uint8), [NO_BOXES]
        count = 2 if leaf_px < 62 else 1
        side = SIDE_PX // count
        for top, left in np.ndindex(count, count):
            is_pile = self.piles and rng.random() < PILE_SHARE
            photo, boxes = scene = pick(rng, self.piles if is_pile else self.canopies)
            typical_px = np.quantile(areas_xyxy(boxes[:, :4]), 0.6) ** 0.5 if len(boxes) else 80
            scale = np.clip(leaf_px / typical_px, side / min(photo.shape[:2]), 1.5)
            size = np.round(np.array(photo.shape[1::-1]) * scale).astype(int)
            zoom = size.max() / side
            part, found = self.view_of(rng, _shrunk(scene, *size), side, side, zoom)
            pixels[top * side : (top + 1) * side, left * side : (left + 1) * side] = part
            leaves.append(found + side * np.array([left, top, left, top, 0], np.float32))
        return pixels, np.concatenate(leaves)

    def _paste(
        self, rng: np.random.Generator, pixels: Pixels, leaves: Floats, leaf_px: float
    ) -> Floats:
        for _ in range(rng.integers(0, int(600 / leaf_px)) if self.field_cutouts else 0):
            is_leaf = rng.random() < 0.8 or not self.clutter_cutouts
            cutout = pick(rng, self.field_cutouts if is_leaf else self.clutter_cutouts)
            centre, side_px = rng.uniform(0, SIDE_PX, 2), int(leaf_px * rng.uniform(0.9, 1.7))
            if rng.random() < 0.6:
                cutout = _coloured_like(rng, pixels, cutout)
            box = lay_leaf(rng, pixels, cutout, tuple(centre), side_px)[None]
            hidden = overlap_xyxy(box, leaves[:, :4])[0] > 0.65 * areas_xyxy(leaves[:, :4])
            added = with_trust(box, TRUSTS[Sight.NO_MARK]) if is_leaf else NO_BOXES
            leaves = np.concatenate([leaves[~hidden], added])
        return leaves


def canopy_scenes(data: Path, close_ups: SceneMaker) -> CanopyMaker:
    published = {
        photo.path: photo.boxes
        for source in ("field", "field-2")
        for photo in read_coco(data / source / "train.json")
    }
    canopies, clutter, leaflets = [], [], []
    for photo in read_model_labels(data, "foliage"):
        if any(photo.outlines):
            pixels = read_pixels(photo.path)
            canopies.append(_labelled_part(pixels, photo, published.get(photo.path)))
            for label, polygons in zip(photo.labels, photo.outlines, strict=True):
                if label == Sight.NO_LEAF and polygons:
                    clutter.append(_trimmed(pixels, fill_outline(polygons, pixels.shape)))
                elif label in READABLE and polygons:
                    outline = fill_outline(polygons, pixels.shape)
                    if outline.sum() > 2000:
                        leaflets.append(_trimmed(pixels, outline))
    sick_or_not = [
        _trimmed(leaf.pixels, leaf.outline)
        for leaf in field_leaves(data, "field")
        if leaf.outline is not None and leaf.outline.sum() > 2000
    ]
    # Leaves of canopies are pasted too, but they are many and nearly all healthy.
    leaves, rng = 2 * sick_or_not + leaflets, np.random.default_rng(0)
    return CanopyMaker(
        **vars(close_ups),
        canopies=canopies,
        piles=[_pile(rng, canopies, leaves) for _ in range(min(PILES, 2 * len(canopies)))],
        field_cutouts=leaves,
        clutter_cutouts=clutter,
    )


def _pile(rng: np.random.Generator, canopies: list[Scene], leaves: list[Cutout]) -> Scene:
    if rng.random() < 0.3:
        ground = draw_soil(rng, KEPT_PX, KEPT_PX)
    else:
        behind = resize(pick(rng, canopies)[0], KEPT_PX, KEPT_PX)
        ground = np.asarray(cv2.GaussianBlur(behind, (0, 0), rng.uniform(4, 9)), np.uint8)
    model = pick(rng, canopies)[0]
    pixels, boxes, shares = pile_leaves(
        rng,
        ground,
        lambda: _coloured_like(rng, model, pick(rng, leaves)),
        leaf_px=rng.uniform(95, 150),
        cover=rng.uniform(1.5, 5),
    )
    trusts = np.interp(shares, (0.35, 0.8), (0, TRUSTS[Sight.NO_MARK])).astype(np.float32)
    return pixels, np.column_stack([boxes, trusts])[trusts > 0.2]


def _coloured_like(rng: np.random.Generator, canopy: Pixels, cutout: Cutout) -> Cutout:
    """Nearer to the canopy's own green, so that only its shape gives the leaf away."""
    pixels, outline = cutout
    sample = canopy[::12, ::12].reshape(-1, 3)
    foliage = sample[sample.argmax(axis=1) == 1]
    if not len(foliage):
        return cutout
    own = np.array(cv2.mean(pixels, outline.view(np.uint8))[:3])
    gains = ((foliage.mean(axis=0) + 8) / (own + 8)) ** rng.uniform(0.5, 1)
    coloured = cv2.transform(pixels, np.diag(gains * rng.uniform(0.8, 1.3)))
    return np.asarray(coloured, np.uint8), outline


def _labelled_part(pixels: Pixels, photo: LabelledPhoto, drawn: Floats | None) -> Scene:
    """Of a tall photo, SAM may have seen only a part."""
    every = photo.boxes if drawn is None else np.concatenate([photo.boxes, drawn])
    around = np.concatenate([every[:, :2].min(axis=0), every[:, 2:].max(axis=0)])
    x0, y0, x1, y1 = clip_xyxy(around, *pixels.shape[1::-1]).astype(int).tolist()
    if drawn is not None or min(x1 - x0, y1 - y0) < SIDE_PX:
        x0, y0, (y1, x1) = 0, 0, pixels.shape[:2]
    trusts = np.array([TRUSTS.get(Sight(label), 0) for label in photo.labels], np.float32)
    leaves = np.column_stack([photo.boxes, trusts])[trusts > 0]
    if drawn is not None:
        leaves = np.concatenate([leaves, with_trust(drawn)])
    leaves -= np.array([x0, y0, x0, y0, 0], np.float32)
    size = np.array([x1 - x0, y1 - y0])
    return _shrunk((pixels[y0:y1, x0:x1], leaves), *(size * KEPT_PX // size.max()))


def _shrunk(scene: Scene, width: int, height: int) -> Scene:
    pixels, leaves = scene
    across, down = width / pixels.shape[1], height / pixels.shape[0]
    smaller = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(smaller, np.uint8), leaves * np.array([across, down] * 2 + [1], np.float32)


def _trimmed(pixels: Pixels, outline: Mask) -> Cutout:
    """No larger than it is ever pasted, which keeps pasting quick."""
    x, y, width, height = cv2.boundingRect(outline.view(np.uint8))
    near = np.s_[max(y - 2, 0) : y + height + 2, max(x - 2, 0) : x + width + 2]
    layers = np.dstack([pixels[near], outline[near] * np.uint8(255)])
    scale = min(1, CUTOUT_PX / max(layers.shape))
    small = resize(layers, *(max(2, round(side * scale)) for side in layers.shape[1::-1]))
    return np.ascontiguousarray(small[..., :3]), small[..., 3] > 127
