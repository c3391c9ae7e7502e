"""GeoJSON, COCO and annotated photos. Each is written as its rows arrive."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import chain
from typing import Any, TextIO

import cv2
import numpy as np

from db.queries.evidence import Edge, Example
from db.queries.extracts import ViewRow
from db.rows import LeafRow
from reports.labels import place_labels
from reports.leaves import kind, label
from reports.pictures import spots_on

COLOURS = {
    "healthy": "#56b4e9",
    "diseased": "#ffb000",
    "unassessed": "#eeeeee",
    "lesion": "#ff4fd8",
}
FONT = cv2.FONT_HERSHEY_SIMPLEX
COCO_INFO = {
    "description": "leafscout's findings: model-labelled, except a `reviewed` leaf's class."
    " Positions are pixels of the upright photo."
}
LEAF_DETAILS = ("severity_pct", "reviewed", "candidates")


def write_geojson(
    out: TextIO, rows: Iterable[ViewRow], boundaries: Mapping[str, list[list[Edge]]]
) -> None:
    """A row is a point if its view has positions, and otherwise its field's boundary."""
    out.write('{"type": "FeatureCollection", "features": ')
    _write_list(out, (_feature(row._asdict(), boundaries) for row in rows))
    out.write("}\n")


def _feature(values: dict[str, Any], boundaries: Mapping[str, list[list[Edge]]]) -> dict[str, Any]:
    geometry = None
    if values.get("latitude") is not None:
        geometry = {"type": "Point", "coordinates": [values["longitude"], values["latitude"]]}
    elif "latitude" not in values and (parts := boundaries.get(values.get("field", ""))):
        geometry = {"type": "MultiPolygon", "coordinates": parts}
    return {"type": "Feature", "geometry": geometry, "properties": values}


def write_coco(
    out: TextIO, photos: Iterable[ViewRow], leaves: Iterable[ViewRow], lesions: Iterable[ViewRow]
) -> None:
    categories: dict[str, int] = {}

    def annotation(number: int, found: ViewRow) -> dict[str, Any]:
        is_leaf = hasattr(found, "outcome")
        name = (found.diagnosis or found.outcome) if is_leaf else "lesion"
        return {
            "id": number,
            "image_id": found.photo_id,
            "category_id": categories.setdefault(name, len(categories) + 1),
            "bbox": [found.x0, found.y0, found.x1 - found.x0, found.y1 - found.y0],
            "area": found.area_px,
            "segmentation": [list(chain(*found.outline))] if len(found.outline) > 2 else [],
            "iscrowd": 0,
            "score": found.score,
            "leaf_id": found.leaf_id,
        } | {key: getattr(found, key) for key in LEAF_DETAILS if is_leaf}

    out.write(f'{{"info": {json.dumps(COCO_INFO)}, "images": ')
    _write_list(
        out, (_image(photo) for photo in photos if photo.state == "done" and not photo.excluded)
    )
    out.write(', "annotations": ')
    _write_list(out, (annotation(*each) for each in enumerate(chain(leaves, lesions), 1)))
    out.write(', "categories": ')
    _write_list(out, ({"id": number, "name": name} for name, number in categories.items()))
    out.write("}\n")


def _image(photo: ViewRow) -> dict[str, Any]:
    own = {
        name: getattr(photo, name) for name in ("width", "height", "field", "sha256", "synthetic")
    }
    return {"id": photo.photo_id, "file_name": photo.photo, "date_captured": photo.taken_at} | own


def _write_list(out: TextIO, items: Iterable[Any]) -> None:
    def spell(value: date) -> str:
        return value.isoformat()

    out.write("[")
    for at, item in enumerate(items):
        out.write((",\n" if at else "\n") + json.dumps(item, ensure_ascii=False, default=spell))
    out.write("\n]")


def annotate(pixels: np.ndarray, example: Example) -> np.ndarray:
    """A copy of the photo's RGB pixels, with its findings drawn on it."""
    drawn, pen_px = pixels.copy(), max(1, round(max(pixels.shape) / 900))

    def outline(points: Sequence[Sequence[int]], name: str, width_px: int) -> None:
        cv2.polylines(drawn, [np.array(points, np.int32)], True, _rgb(name), width_px, cv2.LINE_AA)

    for lesion in example.lesions:
        outline(lesion.outline, "lesion", pen_px)
    for leaf in example.leaves:
        box = [(leaf.x0, leaf.y0), (leaf.x1, leaf.y0), (leaf.x1, leaf.y1), (leaf.x0, leaf.y1)]
        outline(leaf.outline or box, kind(leaf), 2 * pen_px)
    _write_labels(drawn, example.leaves, pen_px)
    return drawn


def _write_labels(drawn: np.ndarray, leaves: Sequence[LeafRow], pen_px: int) -> None:
    """Where leaves crowd, the sick ones get their labels first."""
    leaves, scale = sorted(leaves, key=lambda leaf: kind(leaf) != "diseased"), pen_px * 0.5
    sizes = [cv2.getTextSize(label(leaf), FONT, scale, pen_px) for leaf in leaves]
    wishes = [
        ((width, height + below), spots_on(leaf))
        for leaf, ((width, height), below) in zip(leaves, sizes, strict=True)
    ]
    boxes = place_labels(wishes, drawn.shape[1], drawn.shape[0])
    for leaf, box, (_, below) in zip(leaves, boxes, sizes, strict=True):
        if box:
            x0, y0, x1, y1 = map(round, box)
            cv2.rectangle(drawn, (x0, y0), (x1, y1), (0, 0, 0), cv2.FILLED)
            colour = _rgb(kind(leaf))
            cv2.putText(
                drawn, label(leaf), (x0, y1 - below), FONT, scale, colour, pen_px, cv2.LINE_AA
            )


def _rgb(name: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(COLOURS[name][1:]))
