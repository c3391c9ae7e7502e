"""Gathers single leaves from every training source, each with whatever labels its source has."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from models.arrays import Floats, Mask, Pixels
from models.boxes import bounds_xyxy, clip_xyxy, overlap_xyxy, pad_xyxy, whole_box
from models.bundle.classes import CLASSES, HEALTHY, WITHOUT_LESIONS
from models.data.datasets import (
    fill_outline,
    read_class_folders,
    read_coco,
    read_mask_pairs,
    read_pixels,
)
from models.data.model_labels import Sight, sight_of_published
from models.render.leaf import draw_leaflet
from models.render.lesions import LOOKS, paint_lesions
from models.render.scene import draw_soil, lay_leaf
from models.training.augment import pick

KEPT_SIDE_PX = 340
PAINTED_LEAVES, DRAWN_LEAVES, SOIL_PATCHES = 1200, 600, 40
REAL_LEAVES_FOR_ALL_RENDERED = 5000
"""With fewer real leaves, fewer are rendered in proportion, so that they stay a minority."""
DISEASES = CLASSES[1:]
SPOTTED = tuple(name for name in DISEASES if name not in WITHOUT_LESIONS)

# Other plants show what a pathogen does to a leaf, though they are not tomato.
POSSIBLE_CLASSES = {
    "other:potato_leaf_early_blight": ("early_blight",),
    "other:potato_leaf_late_blight": ("late_blight",),
    "other:bell_pepper_leaf_spot": ("bacterial_spot",),
    "other:squash_powdery_mildew_leaf": ("powdery_mildew",),
    "virus_unspecified": ("mosaic_virus", "yellow_leaf_curl_virus"),
    "not_a_leaf": CLASSES,
}


@dataclass(kw_only=True)
class Leaf:
    source: str
    pixels: Pixels
    box: Floats
    classes: tuple[str, ...] = CLASSES
    """The leaf is one of these."""
    tomato: bool | None = True
    outline: Mask | None = None
    lesions: Mask | None = None
    """Like `tomato` and `outline`, None where it is not known."""
    sight: Sight | None = None
    """What its picture shows, which can be less than its class says."""
    origin: tuple[Path, int] | None = None
    """Its photo, and the number of its published box."""

    @property
    def can_be_pasted(self) -> bool:
        return self.outline is not None and self.outline.mean() > 0.1 and self.clarity > 0.7

    @property
    def clarity(self) -> float:
        """Tiny field leaves are nearly all leaf curl, and would teach that blur means virus."""
        return min(1, float((self.box[2:] - self.box[:2]).min()) / 90)


def gather_leaves(data: Path) -> list[Leaf]:
    leaves = [
        *field_leaves(data, "field"),
        *field_leaves(data, "field-2"),
        *folder_leaves(data),
        *_masked(data),
        *_boxed(data),
        *_clutter(data),
    ]
    for leaf in leaves:
        if leaf.classes == (HEALTHY,):
            leaf.lesions = np.zeros(leaf.pixels.shape[:2], bool)
    return leaves + _rendered(leaves)


def _possible_classes(label: str) -> tuple[str, ...]:
    if label in CLASSES:
        return (label,)
    sick = any(word in label for word in ("rust", "scab", "spot", "blight", "rot"))
    return POSSIBLE_CLASSES.get(label, SPOTTED if sick else (HEALTHY,))


def field_leaves(data: Path, source: str) -> list[Leaf]:
    leaves = []
    for photo in read_coco(data / source / "train.json"):
        pixels = read_pixels(photo.path)
        boxes = zip(photo.boxes, photo.labels, photo.outlines, strict=True)
        for number, (box, label, polygons) in enumerate(boxes):
            if (box[2:] - box[:2]).min() >= 20:
                leaf = cut_out(source if photo.tomato else "other plants", pixels, box, polygons)
                leaf.classes, leaf.tomato = _possible_classes(label), photo.tomato
                leaf.origin, leaf.sight = (
                    (photo.path, number),
                    sight_of_published(photo.path, number),
                )
                if leaf.sight == Sight.NO_MARK and leaf.classes[0] in SPOTTED:
                    # People gave a photo's disease to all its leaves, even those that show nothing.
                    leaf.classes = (HEALTHY, *leaf.classes)
                leaves.append(leaf)
    return leaves


def cut_out(source: str, pixels: Pixels, box: Floats, polygons: list[list[float]]) -> Leaf:
    """With a margin for augmentation, and no more pixels than it needs."""
    x0, y0, x1, y1 = clip_xyxy(pad_xyxy(box, 0.25), *pixels.shape[1::-1]).astype(int)
    size = np.minimum((x1 - x0, y1 - y0), KEPT_SIDE_PX)
    layers = np.dstack([pixels[y0:y1, x0:x1], np.zeros((y1 - y0, x1 - x0), np.uint8)])
    if polygons:
        layers[..., 3] = fill_outline(polygons, pixels.shape)[y0:y1, x0:x1]
    kept = cv2.resize(layers, tuple(size), interpolation=cv2.INTER_AREA)
    box_kept = (box.reshape(2, 2) - (x0, y0)) * size / (x1 - x0, y1 - y0)
    return Leaf(
        source=source,
        pixels=np.ascontiguousarray(kept[..., :3], np.uint8),
        box=box_kept.ravel().astype(np.float32),
        outline=kept[..., 3] > 0 if polygons else None,
    )


def _clutter(data: Path) -> list[Leaf]:
    """Sky, hands, twigs and weeds: in a photo of another plant, nothing is a tomato leaf."""
    rng, patches = np.random.default_rng(0), []
    for photo in read_coco(data / "field/train.json"):
        if not photo.tomato:
            pixels = read_pixels(photo.path)
            side = int(min(pixels.shape[:2]) * rng.uniform(0.12, 0.45))
            corners = rng.integers(0, np.array(pixels.shape[1::-1]) - side, (8, 2))
            windows = np.hstack([corners, corners + side]).astype(np.float32)
            x, y = corners[overlap_xyxy(windows, photo.boxes).sum(axis=1).argmin()]
            patch = pixels[y : y + side, x : x + side].copy()
            patches.append(Leaf(source="clutter", pixels=patch, box=whole_box(patch), tomato=False))
    return patches


def folder_leaves(data: Path) -> list[Leaf]:
    outlines = {photo.path: photo.outlines[0] for photo in read_coco(data / "lab/outlines.json")}
    leaves = []
    for source in ("lab", "taiwan", "canopy"):
        for path, label in read_class_folders(data / source / "train"):
            pixels = read_pixels(path)
            leaves.append(
                Leaf(
                    source=source,
                    pixels=pixels,
                    box=whole_box(pixels),
                    classes=_possible_classes(label),
                    tomato=label != "not_a_leaf",
                    origin=(path, 0),
                    outline=fill_outline(outlines[path], pixels.shape)
                    if path in outlines
                    else None,
                )
            )
    return leaves


def _masked(data: Path) -> list[Leaf]:
    leaves = []
    for source in ("coffee", "grape", "mixed"):
        for path, outline, lesions in read_mask_pairs(data / "lesion-masks" / source):
            pixels, outlined = read_pixels(path), source == "coffee"
            leaves.append(
                Leaf(
                    source=source,
                    pixels=pixels,
                    box=bounds_xyxy(outline) if outlined else whole_box(pixels),
                    tomato=None if source == "mixed" else False,
                    outline=outline if outlined else None,
                    lesions=lesions,
                )
            )
    return leaves


def _boxed(data: Path) -> list[Leaf]:
    leaves = []
    for photo in read_coco(data / "lesion-boxes/train.json"):
        pixels = read_pixels(photo.path)
        lesions = np.zeros(pixels.shape[:2], np.uint8)
        for x0, y0, x1, y1 in photo.boxes.tolist():
            cv2.ellipse(lesions, (((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0), 0), 1, -1)
        leaves.append(
            Leaf(
                source="lesion-boxes",
                pixels=pixels,
                box=pad_xyxy(whole_box(pixels), -0.1),
                classes=SPOTTED if len(photo.boxes) else CLASSES,
                lesions=lesions > 0,
            )
        )
    return leaves


def _rendered(real: list[Leaf]) -> list[Leaf]:
    """Painted lesions, whose masks are exact, on real healthy leaves and on drawn ones."""
    rng, share = np.random.default_rng(0), min(1, len(real) / REAL_LEAVES_FOR_ALL_RENDERED)
    healthy = [
        (leaf, leaf.outline)
        for leaf in real
        if leaf.classes == (HEALTHY,) and leaf.outline is not None and leaf.outline.sum() > 8000
    ]
    leaves = []
    for _ in range(math.ceil(share * PAINTED_LEAVES)):
        host, outline = pick(rng, healthy)
        pixels, lesions = paint_lesions(rng, host.pixels, outline, pick(rng, [*LOOKS.values()]))
        leaves.append(
            Leaf(
                source="painted",
                pixels=pixels,
                box=host.box,
                classes=SPOTTED,
                outline=outline,
                lesions=lesions,
            )
        )
    for _ in range(math.ceil(share * DRAWN_LEAVES)):
        name = HEALTHY if rng.random() < 0.4 else pick(rng, list(LOOKS))
        pixels, outline = draw_leaflet(rng)
        lesions = np.zeros_like(outline)
        if name != HEALTHY:
            pixels, lesions = paint_lesions(rng, pixels, outline, LOOKS[name])
        # The same seed lays the leaf and, in a second pass, its masks at the same angle.
        seed, scene = rng.integers(2**31), draw_soil(rng, 300, 300)
        masks, marks = np.zeros_like(scene), np.dstack([outline, lesions, lesions]) * np.uint8(255)
        box = lay_leaf(np.random.default_rng(seed), scene, (pixels, outline), (150, 150), 250)
        lay_leaf(np.random.default_rng(seed), masks, (marks, outline), (150, 150), 250)
        leaves.append(
            Leaf(
                source="drawn",
                pixels=scene,
                box=box,
                classes=(name,),
                outline=masks[..., 0] > 127,
                lesions=masks[..., 1] > 127,
            )
        )
    for _ in range(math.ceil(share * SOIL_PATCHES)):
        soil = draw_soil(rng, 224, 224)
        leaves.append(Leaf(source="drawn", pixels=soil, box=whole_box(soil), tomato=False))
    return leaves
