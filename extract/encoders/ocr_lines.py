"""A line as the OCR read it, and whether it is print at all, and legible."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...data.labels.statements import words
from ...data.writing.english import is_name, tag
from .ocr_networks import Reading

_SURE, _FAIR, _LEAST_CONFIDENCE = 0.95, 0.7, 0.5
_LEAST_COVERAGE = 0.8  # with less, letters were passed over
_CLEAR_PRINT = 24  # a thickness in pixels
_LIKE_CYRILLIC = re.compile(r"[ABCEHKMOPTXYaceopxy ]{4,}")
_ICON = re.compile(r"[^A-Za-z0-9]{1,2}|[^A-Za-z][Xx]|[ADiX]?[Xx×]|[Di]|X[^B-CE-Za-z0-9]")
_LARGEST_ICON = 0.08  # of the picture's side, if it were square


def boxes_around(quads: np.ndarray) -> np.ndarray:
    """x1, y1, x2, y2, for one quad or many."""
    return np.concatenate([quads.min(-2), quads.max(-2)], axis=-1)


class Line(NamedTuple):
    quad: np.ndarray  # 4 x 2, in pixels
    reading: Reading
    turns: int = 0  # quarters, anticlockwise, that set it upright

    @property
    def box(self) -> np.ndarray:
        return boxes_around(self.quad)

    @property
    def sides(self) -> np.ndarray:
        return np.linalg.norm(self.quad[[1, 3]] - self.quad[0], axis=1)

    @property
    def is_long(self) -> bool:
        """Enough for a word or two."""
        return bool(self.sides.max() >= 3 * self.sides.min())

    @property
    def is_sure(self) -> bool:
        return self.reading.confidence >= _SURE

    @property
    def is_fair(self) -> bool:
        return self.reading.confidence >= _FAIR and (self.reading.coverage >= _LEAST_COVERAGE or not self.is_long)

    @property
    def is_credible(self) -> bool:
        """The recogniser is seldom sure of fancy lettering, but garbage hardly spells words."""
        if self.is_sure or self.reading.confidence < _LEAST_CONFIDENCE:
            return self.is_sure
        return self.spells_words

    @property
    def spells_words(self) -> bool:
        found = words(self.reading.text)
        known = sum(len(word) for word in found if len(word) > 2 and word.isalpha() and (tag(word) or is_name(word)))
        return known >= max(sum(map(len, found)) / 2, 4)

    def is_icon(self, size: tuple[int, int]) -> bool:
        """A small mark on its own that only resembles a letter, as AdChoices' triangle and its cross do."""
        text = self.reading.text.replace(" ", "")
        is_a_word = len(text) == 2 and self.is_sure and all(mark.isalpha() and not mark.isascii() for mark in text)
        is_small = self.sides.min() <= max(_LARGEST_ICON * (size[0] * size[1]) ** 0.5, _CLEAR_PRINT)
        return bool(is_small and _ICON.fullmatch(text) and not is_a_word)


def legible(lines: Sequence[Line]) -> tuple[list[Line], int]:
    """Those that were read, and the number of the others.

    A script that the recogniser lacks gives nothing, or letters that look alike. Where most of the
    print that is large enough to read is not credible, a merely fair reading is not believed.
    """
    clear = [line for line in lines if line.is_long and line.sides.min() >= _CLEAR_PRINT]
    is_foreign = 2 * sum(line.is_credible for line in clear) < len(clear)
    may_be_cyrillic = any(line.reading.coverage < _LEAST_COVERAGE and not line.is_sure for line in clear)

    def is_read(line: Line) -> bool:
        if may_be_cyrillic and _LIKE_CYRILLIC.fullmatch(line.reading.text) and not line.spells_words:
            return False
        return (line.is_fair and not is_foreign) or line.is_credible

    return list(filter(is_read, lines)), sum(line.is_long and not is_read(line) for line in lines)
