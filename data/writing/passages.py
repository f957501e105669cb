"""Put an ad's printed lines together into sentences, as a reader would."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..labels.statements import words
from .english import tag

_MOST_LINES = 48
_MOST_HEIGHT_RATIO = 1.7  # between two lines of one block
_MOST_GAP = 0.7  # between them, in line heights
_ENOUGH_WORDS, _MOST_WORDS, _LEGIBILITY = 5, 30, 2.0
_ADDRESS = re.compile(r"[#@]\S+|\S+\.(com|org|net|gov)\S*", re.IGNORECASE)
_BREAK = re.compile(r" [a-z]+\n[A-Z][a-z]+ [a-z]")  # a new sentence, though the last has no full stop
_SENTENCE_END = re.compile(r"(?<=[^\d\s.A-Z][.!?])\s+|(?<=[A-Z]{2}[.!?])\s+|(?<=[!?])(?=[A-Z])")


class Line(NamedTuple):
    text: str
    box: Sequence[float]  # x1, y1, x2, y2, from 0 to 1

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]


class Passage(NamedTuple):
    text: str  # as it is printed
    height: float  # of its letters, where the ad's tallest line has 1
    place: float  # how far down the ad its block begins, from 0 to 1
    lines: int  # in its block


def printed_lines(text: str, boxes: np.ndarray) -> list[Line]:
    """From a store's `printed_text` and `printed_boxes`. Only the tallest can carry an ad's message."""
    lines = (Line(line.replace("’", "'"), box) for line, box in zip(text.split("\n"), boxes.tolist(), strict=False))
    found = [line for line in lines if line.text.strip() and line.height > 0]
    return [found[at] for at in sorted(sorted(range(len(found)), key=lambda at: -found[at].height)[:_MOST_LINES])]


def passages(lines: Sequence[Line], brand: str | None = None) -> list[Passage]:
    """The sentences of each block. A line that is only the brand, or an address, is part of no sentence."""
    tallest = max((line.height for line in lines), default=1)
    found: dict[str, Passage] = {}
    for block in _blocks(lines):
        while block and _stands_apart(block[-1], brand):
            block.pop()
        height = sum(line.height for line in block) / max(len(block), 1) / tallest
        for text in _SENTENCE_END.split(" ".join(line.text for line in block)) if block else ():
            found.setdefault(text.lower(), Passage(text.strip(), height, block[0].box[1], len(block)))
    return list(found.values())


def _stands_apart(line: Line, brand: str | None) -> bool:
    return bool(_ADDRESS.fullmatch(line.text)) or (brand is not None and words(line.text) == words(brand))


def _blocks(lines: Sequence[Line]) -> list[list[Line]]:
    blocks: list[list[Line]] = []
    for line in lines:
        if block := next((block for block in reversed(blocks) if _goes_on(block[-1], line)), None):
            block.append(line)
        else:
            blocks.append([line])
    return blocks


def _goes_on(last: Line, line: Line) -> bool:
    """Whether a line of like size stands just below the last, or just after it."""
    if _BREAK.search(f"{last.text}\n{line.text}") and tag(line.text.split()[0].lower()):
        return False
    low, high = sorted((last.height, line.height))
    if high > _MOST_HEIGHT_RATIO * low:
        return False
    across = min(last.box[2], line.box[2]) - max(last.box[0], line.box[0])
    gap = line.box[1] - last.box[3]
    if gap < -0.6 * low:
        return line.box[0] > last.box[0] and -low < across < low
    return across > 0 and gap < _MOST_GAP * low


def headline(found: Sequence[Passage]) -> Passage | None:
    """The one that most looks like the ad's message: large, of several words, and legible."""

    def prominence(passage: Passage) -> float:
        said = words(passage.text)
        legible = sum(bool(tag(word)) for word in said) / len(said)
        return math.log(passage.height) + math.log(min(len(said), _ENOUGH_WORDS)) + _LEGIBILITY * legible

    sentences = [passage for passage in found if 2 <= sum(len(word) > 1 for word in words(passage.text)) <= _MOST_WORDS]
    return max(sentences, key=prominence, default=None)
