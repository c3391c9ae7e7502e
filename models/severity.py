"""Turns the reader's masks into a leaf's outline, its lesions and its severity."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.arrays import Floats, logit, sigmoid
from models.crops import Crop
from models.findings import Lesion, Outline

SMALLEST_LESION_CROP_PX = 4
# A mask holds a spot's core. Its box takes in the faint rim too, as people's boxes do.
RIM_CROP_PX = 1


@dataclass(frozen=True, kw_only=True)
class Measurement:
    area_px: int
    outline: Outline
    lesions: list[Lesion]
    severity_pct: float


def measure(crop: Crop, masks: Floats, lesion_above: float | None) -> Measurement | None:
    """Measure the blade in a crop, or return None if the masks show none.

    With no `lesion_above` the leaf is outlined and given no lesions.
    """
    size = crop.pixels.shape[1::-1]
    origin = np.array(crop.window[:2])
    scale = (np.array(crop.window[2:]) - origin) / size
    x0, y0, x1, y1 = ((np.reshape(crop.box, (2, 2)) - origin) / scale).round().astype(int).flat

    def in_photo(contour: np.ndarray, tolerance: float) -> Outline:
        points = cv2.approxPolyDP(contour, tolerance, closed=True)[:, 0]
        outline: Outline = ((points + 0.5) * scale + origin).astype(int).tolist()
        return outline

    blade = np.zeros(size, np.uint8)
    blade[y0:y1, x0:x1] = cv2.resize(masks[0], size)[y0:y1, x0:x1] > 0
    contours = _contours(blade)
    if not contours:
        return None
    # Only the largest piece is this leaf; the others are its neighbours' edges.
    edge = max(contours, key=cv2.contourArea)
    blade[:] = 0
    cv2.drawContours(blade, [edge], 0, 1, cv2.FILLED)
    blade_px = cv2.countNonZero(blade)

    lesions, lesion_px = [], 0
    if lesion_above is not None:
        logits = np.asarray(cv2.resize(masks[1], size), np.float32)
        spots = (logits > logit(lesion_above)) & blade
        _, numbers, pieces, _ = cv2.connectedComponentsWithStats(spots)
        for number, (x, y, width, height, area) in enumerate(pieces.tolist()[1:], 1):
            if area < SMALLEST_LESION_CROP_PX:
                continue
            near = np.s_[y : y + height, x : x + width]
            spot = numbers[near] == number
            low = np.floor((np.array([x, y]) - RIM_CROP_PX) * scale + origin)
            high = np.ceil((np.array([x + width, y + height]) + RIM_CROP_PX) * scale + origin)
            low, high = np.maximum(low, crop.box[:2]), np.minimum(high, crop.box[2:])
            if (low >= high).any():
                continue
            lesion_px += area
            lesions.append(
                Lesion(
                    box=tuple(np.concatenate([low, high]).astype(int).tolist()),
                    area_px=max(1, round(area * scale.prod())),
                    score=round(float(sigmoid(logits[near][spot]).mean()), 3),
                    outline=in_photo(
                        _contours(spot.view(np.uint8))[0] + np.array([x, y], np.int32), 0.5
                    ),
                )
            )
    return Measurement(
        area_px=max(1, round(blade_px * scale.prod())),
        outline=in_photo(edge, 1),
        lesions=lesions,
        severity_pct=round(100 * lesion_px / blade_px, 2),
    )


def _contours(mask: np.ndarray) -> list[np.ndarray]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
