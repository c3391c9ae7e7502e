"""Turns a file's bytes into upright sRGB pixels, or says why it cannot."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pillow_heif
import simplejpeg
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import Base

from errors.failures import FailureKind
from models.arrays import Pixels
from models.errors import UnreadablePhotoError, is_out_of_memory
from models.photo.imaging import on_host, resize, upright
from models.photo.limits import MAX_PIXELS
from models.photo.metadata import Metadata, read_metadata
from models.photo.thermal import is_thermal

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF")
COLOUR_MODES = ("RGB", "RGBA", "RGBX", "P", "PA", "CMYK", "YCbCr")
LOST_DATA = re.compile("premature end|bad huffman|instead of RST", re.I)
NEEDS_COLOUR = "a diagnosis needs a colour photo"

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

    def __init__(self, kind: FailureKind, detail: str | None, metadata: Metadata) -> None:
        super().__init__(kind, detail)
        self.metadata = metadata


def decode(
    data: bytes,
    gpu_decoder: Callable[[bytes], Pixels | None] | None = None,
    *,
    formats: tuple[str, ...] = FORMATS,
    allow_grey: bool = False,
) -> Photo:
    """`gpu_decoder` is offered each JPEG that needs no change of colours, and may decline."""
    metadata = Metadata()
    try:
        image = Image.open(io.BytesIO(data), formats=formats)
        metadata = read_metadata(image)
        if is_thermal(image):
            raise DamagedPhotoError(FailureKind.THERMAL, NEEDS_COLOUR, metadata)
        pixels = _srgb(image, data, gpu_decoder) if image.mode in COLOUR_MODES else None
        # Read after decoding: the TIFF and HEIF decoders turn the photo and clear the tag.
        orientation = image.getexif().get(Base.Orientation)
    except UnidentifiedImageError:
        kind, detail = FailureKind.NOT_A_PHOTO, None
    except Image.DecompressionBombError:
        kind, detail = FailureKind.TOO_MANY_PIXELS, None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        kind, detail = FailureKind.DAMAGED, " ".join(str(error).split())
    else:
        if pixels is not None and (allow_grey or not _is_grey(pixels)):
            return Photo(pixels=upright(pixels, orientation), metadata=metadata)
        kind, detail = FailureKind.NOT_IN_COLOUR, NEEDS_COLOUR
    raise DamagedPhotoError(kind, detail, metadata)


def _srgb(
    image: Image.Image, data: bytes, gpu_decoder: Callable[[bytes], Pixels | None] | None
) -> Pixels:
    profile = _foreign_profile(image)
    if image.format in ("JPEG", "MPO"):
        plain = image.mode == "RGB" and profile is None
        if plain and gpu_decoder and (decoded := gpu_decoder(data)) is not None:
            return decoded
        # This decoder is faster than Pillow, and notices data lost in the middle of a file. It
        # also objects to harmless quirks of some cameras, which are left to Pillow.
        try:
            pixels: Pixels = simplejpeg.decode_jpeg(data, strict=True)
            if plain:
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
    [sample] = on_host([pixels[::16, ::16]])
    planes = np.ascontiguousarray(sample.transpose(2, 0, 1))
    return bool(planes.size > 48 and np.ptp(planes) > 16 and np.ptp(planes, axis=0).max() <= 1)


def thumbnail_jpeg(pixels: Pixels, side_px: int, quality: int = 78) -> bytes:
    scale = min(1, side_px / max(pixels.shape))
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    small = np.ascontiguousarray(resize(pixels, width, height))
    return bytes(simplejpeg.encode_jpeg(small, quality, colorsubsampling="420"))
