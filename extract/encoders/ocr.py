"""Read an ad's print: of any size and direction, in all its scenes, and nothing that is not print."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from rapidocr.utils.process_img import get_rotate_crop_image

from ...data.pictures.geometry import areas
from ...data.pictures.shown import NOWHERE, OwnLine, Shown
from ...data.store.networks import Ocr
from ..runtimes.maths import Runtime
from .ocr_finding import MOST_LINES, Glance, by_tiles, glance, like_small_print, thickest, thicknesses
from .ocr_lines import Line, boxes_around, legible
from .ocr_networks import OcrNetworks, Reading
from .ocr_scenes import each_once

_ENOUGH_SCALE, _TOO_SMALL_SCALE = 0.7, 0.4  # of a glance; between the two, it depends on what it finds
_MOST_STRETCH = 1.4
_LARGE_PRINT, _SAME_ROW = 16, 10  # a line's thickness, and the step between two, in pixels at a glance
_TOO_LARGE_FOR_TILES = 150  # a thickness at full size
_THINNEST, _THINNEST_TURNED = 7, 14  # likewise. Thinner print is illegible, or unsure whichever way up it is read.
_LONG_AND_THIN, _LETTERS_OF_A_WORD = 25, 10
_LINES_AT_ONCE = 64


class Printed(NamedTuple):
    lines: list[OwnLine]  # in reading order
    unread: int  # lines that were seen, and could not be read


class TextReader:
    """Any number of threads may call it at once."""

    def __init__(self, record: Ocr, runtime: Runtime) -> None:
        self.networks, self.pixels, self.most_length = OcrNetworks(runtime), record.pixels, record.most_length

    def __call__(self, shown: Shown) -> Printed:
        placed = [line for line in shown.own_lines if line.box != NOWHERE]
        scenes = [self._read_scene(scene, placed) for scene in shown.scenes]
        lines = each_once(
            [*(scene.lines for scene in scenes), [line for line in shown.own_lines if line.box == NOWHERE]]
        )
        # What one scene blurs, another may show well.
        return Printed(lines, int(np.median([scene.unread for scene in scenes]) + 0.5))

    def _read_scene(self, image: Image.Image, own_lines: Sequence[OwnLine]) -> Printed:
        """A file's own lines keep their order, which is that of its columns."""
        image = _painted_over(image, own_lines) if own_lines else image
        lines = self._lines(image)
        if turns := _usual_turns(lines):  # lines are found better, and put in order, where they lie level
            turned = image.rotate(90 * turns, expand=True)
            again = self._lines(turned)
            if _letters(again) >= 0.9 * _letters(lines):
                lines, unread = legible(again)
                return Printed(
                    [*own_lines, *(_turned_back(line, turns) for line in _placed(lines, turned.size))], unread
                )
        lines, unread = legible(lines)
        return Printed([*own_lines, *_placed(lines, image.size)], unread)

    def _lines(self, image: Image.Image) -> list[Line]:
        first = glance(self.networks, image, self.pixels)
        lines = self._found(cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR), first)
        return _in_order([line for line in lines if not line.is_icon(image.size)], _SAME_ROW / first.scales[1])

    def _found(self, bgr: np.ndarray, first: Glance) -> list[Line]:
        """Large print is best found at a glance, and small print at full size."""
        if self.most_length:
            return self._read(bgr, thickest(first.quads, self.most_length))
        scale = first.scales.min()
        is_fair = scale >= _TOO_SMALL_SCALE and first.scales.max() / scale <= _MOST_STRETCH
        lines = self._read(bgr, first.quads[is_fair | (first.thicknesses >= _LARGE_PRINT)])
        if not is_fair:
            return self._joined(bgr, lines, by_tiles(self.networks, bgr, None))
        return lines if scale >= _ENOUGH_SCALE else self._with_small_print(bgr, lines)

    def _with_small_print(self, bgr: np.ndarray, glanced: list[Line]) -> list[Line]:
        """A glance misses it, or draws a loose box around a long line of it, which may hide the next."""
        is_loose = [line.sides.max() >= _LONG_AND_THIN * line.sides.min() for line in glanced]
        loose = [line.box for line in itertools.compress(glanced, is_loose)]
        if not len(near := np.array([*loose, *like_small_print(bgr, (line.quad for line in glanced))])):
            return glanced
        quads = by_tiles(self.networks, bgr, near)
        boxes = boxes_around(quads)
        settled = (line.box for line, doubted in zip(glanced, is_loose, strict=True) if not doubted)
        found = sum((_shared_areas(boxes, box) for box in settled), np.zeros(len(boxes)))
        return self._joined(bgr, glanced, quads[found < 0.7 * areas(boxes)])

    def _joined(self, bgr: np.ndarray, glanced: list[Line], quads: np.ndarray) -> list[Line]:
        """Where both found a line, the glance's holds if it was read well and is all of what the tiles found."""
        boxes, kept = boxes_around(quads), []
        is_needed = np.ones(len(quads), bool)
        for line in glanced:
            shared = _shared_areas(boxes, line.box)
            is_inside, holds_it = shared > 0.6 * areas(boxes), shared > 0.5 * areas(line.box)
            is_whole = not (holds_it & ~is_inside).any()
            is_one_line = is_inside.sum() == 1 or line.sides.min() >= _TOO_LARGE_FOR_TILES
            if is_whole and ((line.is_sure and is_one_line) or not is_inside.any()):
                kept.append(line)
                is_needed &= ~is_inside
        quads = quads[is_needed]
        return kept + self._read(bgr, quads[np.argsort(-thicknesses(quads), kind="stable")[:MOST_LINES]])

    def _read(self, bgr: np.ndarray, quads: np.ndarray) -> list[Line]:
        lines = [Line(quad, Reading("", 0, 0)) for quad in quads]
        thick_enough = [at for at, line in enumerate(lines) if line.sides.min() >= _THINNEST]
        thick_enough.sort(
            key=lambda at: lines[at].sides.max() / lines[at].sides.min()
        )  # like shapes run faster in turn
        for start in range(0, len(thick_enough), _LINES_AT_ONCE):
            crops = {at: _cut_out(bgr, quads[at]) for at in thick_enough[start : start + _LINES_AT_ONCE]}
            readings = {at: self.networks.start_reading(crop) for at, crop in crops.items()}
            for at, reading in readings.items():
                lines[at] = self._best_way_up(lines[at]._replace(reading=reading()), crops[at])
        return lines

    def _best_way_up(self, line: Line, crop: np.ndarray) -> Line:
        width, height = line.sides
        is_on_its_side = height >= 1.5 * width
        line = line._replace(turns=int(is_on_its_side))
        may_be_turned = (
            not line.is_sure and crop.shape[1] > 2 * len(crop) and (is_on_its_side or len(crop) >= _THINNEST_TURNED)
        )
        if may_be_turned and (is_on_its_side or self.networks.is_upside_down(crop)):
            other = self.networks.start_reading(np.ascontiguousarray(crop[::-1, ::-1]))()
            if other.confidence > line.reading.confidence + 0.05 and len(other.text) >= len(line.reading.text):
                return Line(line.quad, other, line.turns + 2)
        return line


def _cut_out(bgr: np.ndarray, quad: np.ndarray) -> np.ndarray:
    """Level, and from its surroundings alone, since OpenCV warps no picture of more than 32,767 pixels a side."""
    (left, top), (right, bottom) = (quad.min(0) - 4).clip(min=0).astype(int), quad.max(0).astype(int) + 5
    return get_rotate_crop_image(bgr[top:bottom, left:right], (quad - (left, top)).astype(np.float32))


def _painted_over(image: Image.Image, lines: Iterable[OwnLine]) -> Image.Image:
    pixels = np.array(image)
    for line in lines:
        left, top, right, bottom = np.multiply(line.box, image.size * 2).round().astype(int)
        area = pixels[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2]
        area[:] = np.median(area[[0, -1]], axis=(0, 1))
    return Image.fromarray(pixels)


def _letters(lines: Iterable[Line]) -> int:
    return sum(len(line.reading.text) for line in lines if line.is_fair)


def _usual_turns(lines: Sequence[Line]) -> int:
    """Those that most of the print needs, if it is more than a word."""
    letters = [_letters(line for line in lines if line.turns == turns and line.is_long) for turns in range(4)]
    return int(np.argmax(letters)) if max(letters) > _LETTERS_OF_A_WORD else 0


def _turned_back(line: OwnLine, turns: int) -> OwnLine:
    left, top, right, bottom = line.box
    return _turned_back(OwnLine(line.text, (1 - bottom, left, 1 - top, right)), turns - 1) if turns else line


def _shared_areas(boxes: np.ndarray, other: np.ndarray) -> np.ndarray:
    return areas(np.hstack([np.maximum(boxes[:, :2], other[:2]), np.minimum(boxes[:, 2:], other[2:])]))


def _in_order(lines: list[Line], same_row: float) -> list[Line]:
    """Row by row."""
    if not lines:
        return []
    quads = np.array([line.quad for line in lines])
    across, down = quads[:, 0].T
    order = np.argsort(down, kind="stable")
    is_next_row = np.diff(down[order], prepend=down.min()) >= min(same_row, np.median(thicknesses(quads)))
    return [lines[at] for at in order[np.lexsort((across[order], is_next_row.cumsum()))]]


def _placed(lines: list[Line], size: tuple[int, int]) -> list[OwnLine]:
    return [OwnLine(line.reading.text, tuple((line.box / (size * 2)).clip(0, 1).tolist())) for line in lines]
