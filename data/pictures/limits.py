"""How large an ad's file may be, and the error for one that cannot be read. docs/reference.md repeats the limits."""

from ..errors import CoattError

MAX_PIXELS = 120_000_000  # of a picture or a page
MAX_FRAME_PIXELS = 36_000_000  # of an animation or a video; 8K has 33 million
MAX_BYTES, MAX_STREAMED_BYTES, MAX_SVG_BYTES = 256 * 2**20, 4096 * 2**20, 32 * 2**20
MAX_PAGES = 5000
MAX_FRAMES, MAX_ANIMATED_PIXELS = 10_000, 5_000_000_000  # every frame of an animation must be decoded
MAX_MINUTES = 60


class UnreadableImage(CoattError):
    """The message is the reason and the way out; the caller knows the file."""


class OtherFormat(Exception):
    """A decoder does not know the file, so the next may try."""


def too_many_pixels(most: int = MAX_PIXELS) -> UnreadableImage:
    return UnreadableImage(f"more pixels than the limit of {most:,}; save it smaller")


def require_pixels(width: float, height: float, most: int = MAX_PIXELS) -> None:
    if width * height > most:
        raise too_many_pixels(most)


def require_bytes(size: int, most: int) -> None:
    if size > most:
        raise UnreadableImage(f"larger than the limit of {most // 2**20:,} MB; save it smaller")


def require_pages(count: int) -> int:
    if count > MAX_PAGES:
        raise UnreadableImage(f"more pages than the limit of {MAX_PAGES:,}; split it")
    return count
