"""What an ad shows, whatever its format."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

LONGEST_SIDE = 1344  # of the picture; no network but the OCR looks at more
_MOST_READ_PIXELS = 50_000_000  # a broadsheet page at 300 dpi has 31 million
NOWHERE = (0.0, 0.0, 0.0, 0.0)  # the box of text that is not in the picture


class OwnLine(NamedTuple):
    """Text that the file holds as such."""

    text: str
    box: tuple[float, float, float, float]  # x1, y1, x2, y2, from 0 to 1


class Shown(NamedTuple):
    picture: Image.Image  # upright RGB, as a viewer mostly sees it, with no side above LONGEST_SIDE
    size: tuple[int, int]  # its upright width and height in the file
    scenes: Sequence[Image.Image]  # where its print is, in order and at full size; a still has one
    own_lines: Sequence[OwnLine] = ()

    @classmethod
    def still(cls, whole: Image.Image) -> "Shown":
        scale = (_MOST_READ_PIXELS / whole.width / whole.height) ** 0.5
        return cls(shrunk(whole, LONGEST_SIDE), whole.size, [shrunk(whole, int(scale * max(whole.size)))])


def shrunk(picture: Image.Image, longest_side: int) -> Image.Image:
    """A smaller copy, or the picture itself. Pillow's thumbnail of a very thin one has no pixels at all."""
    if (scale := longest_side / max(picture.size)) >= 1:
        return picture
    width, height = (max(round(side * scale), 1) for side in picture.size)
    return picture.resize((width, height), reducing_gap=2)
