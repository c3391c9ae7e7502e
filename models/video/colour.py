"""Turns a video's frame into upright sRGB pixels, as a photo of the same scene would have them."""

from collections.abc import Callable

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, Interpolation

from models.arrays import Floats, Pixels

PRECISELY = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# From linear light in each wide gamut to linear sRGB. The other gamuts are close to sRGB's.
TO_SRGB: dict[int, list[list[float]]] = {
    ColorPrimaries.BT2020: [
        [1.6605, -0.5876, -0.0728],
        [-0.1246, 1.1329, -0.0083],
        [-0.0182, -0.1006, 1.1187],
    ],
    ColorPrimaries.SMPTE432: [
        [1.2249, -0.2249, 0],
        [-0.0421, 1.0421, 0],
        [-0.0196, -0.0786, 1.0983],
    ],
}
# By ITU-R BT.2408, white paper has 203 nits in HDR, and HLG is shown on a screen of 1,000.
WHITE_NITS, HLG_PEAK_NITS, HLG_GAMMA = 203, 1000, 1.2
BT2020_LUMINANCE = np.array([0.2627, 0.678, 0.0593], np.float32)
# HDR's highlights are squeezed in between this share of white and white itself.
KNEE = 0.7
ROWS_AT_ONCE = 128
LEVELS = np.linspace(0, 1, 2**16, dtype=np.float32)


def _srgb_light(signal: Floats) -> Floats:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _hlg_light(signal: Floats) -> Floats:
    high = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, high)


def _pq_light(signal: Floats) -> Floats:
    root = signal ** (1 / 78.84375)
    share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.15930176)
    return np.asarray(share * 10_000 / WHITE_NITS, np.float32)


HDR_LIGHT: dict[int, Callable[[Floats], Floats]] = {
    ColorTrc.ARIB_STD_B67: _hlg_light,
    ColorTrc.SMPTE2084: _pq_light,
}
SRGB_OF_LIGHT = np.interp(LEVELS, _srgb_light(LEVELS), 255 * LEVELS).round().astype(np.uint8)


def upright_srgb(frame: av.VideoFrame) -> Pixels:
    """FFmpeg applies the frame's own matrix and range. The gamut and HDR are left to this file."""
    if frame.color_trc in HDR_LIGHT or frame.color_primaries in TO_SRGB:
        pixels = _narrowed(frame)
    else:
        pixels = np.asarray(frame.to_ndarray(format="rgb24", interpolation=PRECISELY), np.uint8)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


def _narrowed(frame: av.VideoFrame) -> Pixels:
    signal = np.asarray(frame.to_ndarray(format="rgb48le", interpolation=PRECISELY), np.uint16)
    light_of = HDR_LIGHT.get(frame.color_trc, _srgb_light)(LEVELS)
    gamut = np.array(TO_SRGB.get(frame.color_primaries, np.eye(3)), np.float32)
    pixels = np.empty(signal.shape, np.uint8)
    for top in range(0, len(signal), ROWS_AT_ONCE):
        light = light_of[signal[top : top + ROWS_AT_ONCE]]
        if frame.color_trc == ColorTrc.ARIB_STD_B67:
            gain = (light @ BT2020_LUMINANCE) ** (HLG_GAMMA - 1) * (HLG_PEAK_NITS / WHITE_NITS)
            light *= gain[..., None]
        light = np.maximum(cv2.transform(light, gamut), 0)
        if frame.color_trc in HDR_LIGHT:
            light = _below_white(light)
        levels = np.minimum(light, 1) * (len(LEVELS) - 1)
        pixels[top : top + ROWS_AT_ONCE] = SRGB_OF_LIGHT[levels.astype(np.uint16)]
    return pixels


def _below_white(light: Floats) -> Floats:
    """All three channels are dimmed alike. Clipping each would turn a sunlit leaf yellow."""
    red, green, blue = np.moveaxis(light, 2, 0)
    peak = np.maximum(np.maximum(red, green), np.maximum(blue, KNEE))
    dimmed = KNEE + (1 - KNEE) * np.tanh((peak - KNEE) / (1 - KNEE))
    return light * (dimmed / peak)[..., None]
