"""Read what Pillow reads: stills, animations, and the pages of a TIFF."""

import functools
import io
import itertools
import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pi_heif
from PIL import ExifTags, Image, ImageFile, ImageSequence, PngImagePlugin, UnidentifiedImageError

from . import limits
from .colours import WHITE, as_rgb, colour_transform, ground_for, is_deep
from .limits import OtherFormat, UnreadableImage
from .scenes import shown_in
from .shown import Shown

pi_heif.register_heif_opener()
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # design programs save megabytes of history
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "JPEG2000")
_MAY_MOVE = ("GIF", "PNG", "WEBP", "AVIF")  # the further frames of an MPO or a HEIC are other views of one picture
_END_OF_JPEG = b"\xff\xd9"
_SHORTEST_FRAME, _USUAL_FRAME = 0.011, 0.1  # browsers show a shorter frame for the usual time
_NEW_SUBFILE_TYPE, _IS_PREVIEW_OR_MASK = 254, 0b101
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        image = Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        raise OtherFormat from None
    except Image.DecompressionBombError:
        raise limits.too_many_pixels() from None
    with image:
        if image.format != "TIFF":
            limits.require_bytes(path.stat().st_size, limits.MAX_BYTES)
        yield image


def _pages(image: Image.Image, path: Path) -> list[int]:
    """The numbers of the frames that are pages."""
    return _tiff_pages(path, path.stat().st_ctime_ns) if image.format == "TIFF" else [0]


@functools.lru_cache(maxsize=8)
def _tiff_pages(path: Path, changed_at: int) -> list[int]:
    """Remembered, or each page would go through all."""
    with _opened(path) as image:
        frames = enumerate(ImageSequence.Iterator(image))
        pages = (
            at for at, frame in frames if not at or not frame.getexif().get(_NEW_SUBFILE_TYPE, 0) & _IS_PREVIEW_OR_MASK
        )
        return list(itertools.islice(pages, limits.MAX_PAGES + 1))


def count_pages(path: Path) -> int:
    with _opened(path) as image:
        return limits.require_pages(len(_pages(image, path)))


def read(path: Path, page: int) -> Shown:
    with _opened(path) as image:
        if page > len(pages := _pages(image, path)):
            raise UnreadableImage(f"it has no page {page}")
        if page > 1:
            image.seek(pages[page - 1])
        limits.require_pixels(*image.size)
        if _moves(image):
            return shown_in(_frames(image))
        loaded = _jpeg(path) if image.format in ("JPEG", "MPO") else image
        loaded.load()
        return Shown.still(_upright(as_rgb(loaded), loaded))


def is_plain(path: Path) -> bool:
    """Whether its picture is simply its first frame's pixels, on white."""
    with _opened(path) as image:
        limits.require_pixels(*image.size)
        if _moves(image) or is_deep(image) or (image.mode != "CMYK" and colour_transform(image)):
            return False
        return not image.has_transparency_data or ground_for(image.convert("RGBA")) == WHITE


def _moves(image: Image.Image) -> bool:
    return image.format in _MAY_MOVE and getattr(image, "is_animated", False)


def _frames(image: ImageFile.ImageFile) -> Iterator[tuple[Image.Image, float]]:
    count = getattr(image, "n_frames", 1)
    limits.require_pixels(*image.size, limits.MAX_FRAME_PIXELS)
    if count > (most := min(limits.MAX_FRAMES, limits.MAX_ANIMATED_PIXELS // (image.width * image.height))):
        raise UnreadableImage(f"{count:,} frames, where the limit at this size is {most:,}; save it as a video")
    first = int(bool(image.info.get("default_image")))  # an APNG may have a stand-in for old viewers
    for number in range(first, count):
        image.seek(number)
        image.load()  # only then does a WebP frame tell its duration
        seconds = image.info.get("duration", 0) / 1000
        yield as_rgb(image), seconds if seconds >= _SHORTEST_FRAME else _USUAL_FRAME


def _jpeg(path: Path) -> Image.Image:
    content = path.read_bytes()
    try:
        return _whole_jpeg(content)
    except OSError:
        # If only its end marker is missing, what stands before one makes no difference.
        noise = random.Random(0).randbytes(4096).replace(b"\xff", b"")
        image, other = (_whole_jpeg(content + filling + _END_OF_JPEG) for filling in (b"", noise))
        if image.tobytes() != other.tobytes():
            raise
        return image


def _whole_jpeg(content: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(content), formats=["JPEG"])
    image.decodermaxblock = len(content)  # libjpeg cannot pause in arithmetic coding
    image.load()
    return image


def _upright(pixels: Image.Image, source: Image.Image) -> Image.Image:
    """Only the orientation is read. Pillow would write all other tags anew, and fail on a mistyped one."""
    try:
        orientation = source.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # viewers ignore EXIF data that they cannot parse
        orientation = None
    turn = _TURNS.get(orientation) if isinstance(orientation, int) else None
    return pixels if turn is None else pixels.transpose(turn)
