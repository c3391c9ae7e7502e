"""Turns a file's bytes into upright sRGB pixels, or says why it cannot."""

import io
import re
import warnings
from dataclasses import dataclass

import cv2
import numpy as np
import pillow_heif
import simplejpeg
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import Base

from models.arrays import Pixels
from models.errors import UnreadablePhotoError
from models.limits import MAX_PIXELS
from models.metadata import Metadata, read_metadata

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF")
COLOUR_MODES = ("RGB", "RGBA", "RGBX", "P", "PA", "CMYK", "YCbCr")
LOST_DATA = re.compile("premature end|bad huffman|instead of RST", re.I)
TOO_MANY_PIXELS = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow refuses, from the header, twice this number, and only warns below that.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True, kw_only=True)
class Photo:
    pixels: Pixels
    metadata: Metadata


class DamagedPhotoError(UnreadablePhotoError):
    """The pixels cannot be used, though the header may still say which survey they belong to."""

    def __init__(self, cause: str, metadata: Metadata) -> None:
        super().__init__(cause)
        self.metadata = metadata


def decode(data: bytes) -> Photo:
    metadata = Metadata()
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        metadata = read_metadata(image)
        pixels = _srgb(image, data) if image.mode in COLOUR_MODES else None
        # Read after decoding: the TIFF and HEIF decoders turn the photo and clear the tag.
        orientation = image.getexif().get(Base.Orientation)
    except UnidentifiedImageError:
        cause = "not a JPEG, PNG, TIFF, WebP or HEIC photo"
    except Image.DecompressionBombError:
        cause = TOO_MANY_PIXELS
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = f"cut off or damaged: {' '.join(str(error).split())}"
    else:
        if pixels is not None and not _is_grey(pixels):
            return Photo(pixels=_upright(pixels, orientation), metadata=metadata)
        cause = "greyscale, thermal or single-band: a diagnosis needs a colour photo"
    raise DamagedPhotoError(cause, metadata)


def _srgb(image: Image.Image, data: bytes) -> Pixels:
    profile = _foreign_profile(image)
    if image.format in ("JPEG", "MPO"):
        # This decoder is faster than Pillow, and notices data lost in the middle of a file. It
        # also objects to harmless quirks of some cameras, which are left to Pillow.
        try:
            pixels: Pixels = simplejpeg.decode_jpeg(data, strict=True)
            if image.mode == "RGB" and profile is None:
                return pixels
        except ValueError as error:
            if LOST_DATA.search(str(error)):
                raise
    if image.mode != "CMYK" or profile is None:
        image = image.convert("RGB")
    if profile is not None:
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.buildTransform(profile, srgb, image.mode, "RGB").apply(image)
    return np.asarray(image)


def _foreign_profile(image: Image.Image) -> ImageCms.ImageCmsProfile | None:
    """The photo's colour profile, unless it is sRGB or cannot apply to it."""
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info.get("icc_profile") or b""))
    except OSError:
        return None
    fits = profile.profile.xcolor_space.strip() == ("CMYK" if image.mode == "CMYK" else "RGB")
    return profile if fits and "sRGB" not in (profile.profile.profile_description or "") else None


def _is_grey(pixels: Pixels) -> bool:
    """Night-vision cameras save grey pictures in colour files. A blank frame is not one."""
    sample = pixels[::16, ::16]
    return bool(sample.size > 48 and np.ptp(sample) > 16 and np.ptp(sample, axis=2).max() <= 1)


def _upright(pixels: Pixels, orientation: object) -> Pixels:
    if orientation in (5, 6, 7, 8):
        pixels = np.asarray(cv2.transpose(pixels), np.uint8)
    for flip, orientations in ((1, (2, 6)), (-1, (3, 7)), (0, (4, 8))):
        if orientation in orientations:
            pixels = np.asarray(cv2.flip(pixels, flip), np.uint8)
    return pixels


def halve(pixels: Pixels, width: int, height: int) -> Pixels:
    """Halve the pixels for as long as they stay at least the given size."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        size = (pixels.shape[1] // 2, pixels.shape[0] // 2)
        even = pixels[: size[1] * 2, : size[0] * 2]
        pixels = np.asarray(cv2.resize(even, size, interpolation=cv2.INTER_AREA), np.uint8)
    return pixels


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Resize without aliasing, and much faster than averaging areas at an odd ratio."""
    return np.asarray(cv2.resize(halve(pixels, width, height), (width, height)), np.uint8)


def thumbnail_jpeg(pixels: Pixels, side_px: int) -> bytes:
    scale = min(1, side_px / max(pixels.shape))
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return bytes(simplejpeg.encode_jpeg(resize(pixels, width, height), 78, colorsubsampling="420"))
