"""Read an image file as a viewer would show it."""

import io
import os
import stat
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from ..errors import CoattError

MAX_PIXELS = 120_000_000
MAX_BYTES = 256 * 2**20
LONGEST_SIDE = 1344  # no network looks at more
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF")
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations
_FULL_SIZE = "coatt full size"


class UnreadableImage(CoattError):
    """The message is the reason alone; the caller knows the file."""


def file_stamp(path: Path | str) -> tuple[int, int, int]:
    """Size and times, which change whenever the content may have."""
    try:
        status = os.stat(path)
    except OSError as error:
        raise UnreadableImage(error.strerror) from error
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableImage("not a regular file")
    if status.st_size > MAX_BYTES:
        raise UnreadableImage(f"larger than the limit of {MAX_BYTES // 2**20} MB")
    if not status.st_size:
        raise UnreadableImage("empty file")
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_bytes(path: Path) -> bytes:
    file_stamp(path)
    try:
        return path.read_bytes()
    except OSError as error:
        raise UnreadableImage(error.strerror) from error


def decode(content: bytes) -> Image.Image:
    """The upright RGB picture, on white, with no side above LONGEST_SIDE."""
    too_large = f"more pixels than the limit of {MAX_PIXELS:,}"
    try:
        image = Image.open(io.BytesIO(content), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise UnreadableImage(too_large)
        size = image.size[:: -1 if image.getexif().get(ExifTags.Base.Orientation) in _ON_ITS_SIDE else 1]
        shrink = max(max(image.size) / LONGEST_SIDE, 1)
        image.draft(None, (max(1, int(image.width / shrink)), max(1, int(image.height / shrink))))
        ImageOps.exif_transpose(image, in_place=True)
        picture = shrunk(_as_rgb(image), LONGEST_SIDE)
    except Image.DecompressionBombError:
        raise UnreadableImage(too_large) from None
    except UnidentifiedImageError:
        raise UnreadableImage(f"not an image in one of the formats {', '.join(FORMATS)}") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # what Pillow's decoders raise
        raise UnreadableImage(f"damaged image: {error}") from error
    picture.info[_FULL_SIZE] = size
    return picture


def shrunk(picture: Image.Image, longest_side: int) -> Image.Image:
    """A smaller copy, or the picture itself. Pillow's thumbnail of a very thin one has no pixels at all."""
    if (scale := longest_side / max(picture.size)) >= 1:
        return picture
    width, height = (max(round(side * scale), 1) for side in picture.size)
    return picture.resize((width, height), reducing_gap=2)


def full_size(picture: Image.Image) -> tuple[int, int]:
    """The upright width and height in its file, before `decode` shrank it."""
    return picture.info.get(_FULL_SIZE, picture.size)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":  # convert() would clip these, not scale them
        values = np.asarray(image)
        grey = values.clip(0, 1) * 255 if image.mode == "F" else values.clip(0, 65535) >> 8
        return Image.fromarray(grey.astype(np.uint8)).convert("RGB")
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        ground = Image.new("RGB", image.size, "white")
        ground.paste(layer, mask=layer)
        return ground
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        try:
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        except ImageCms.PyCMSError:  # viewers ignore a profile that does not fit
            pass
    return image if image.mode == "RGB" else image.convert("RGB")


def open_image(path: Path | str) -> Image.Image:
    """For a file that the user named."""
    try:
        return decode(read_bytes(Path(path)))
    except UnreadableImage as error:
        raise CoattError(f"Cannot read {path}: {error}. Name a whole image file.") from error
