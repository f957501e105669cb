"""RapidOCR's three networks: where text is, which way up a line stands, and what it says.

RapidOCR's own driver gives the networks a new input shape for almost every call. With a few fixed
shapes, a CPU reuses its kernels and a GPU takes many lines at once.
"""

import functools
import math
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...data.files import file_checksum
from ..runtimes.maths import Graph, Input, Maths, Runtime, Value

_FILES = {"det": "PP-OCRv6_det_small", "cls": "ch_ppocr_mobile_v2.0_cls_mobile", "rec": "PP-OCRv6_rec_small"}
_LINE_HEIGHT, _WIDTH_STEP, _PIXELS_A_STEP = 48, 32, 8
_WIDEST_LINE, _LINE_MARGIN = 1536, 128  # a longer line is read in pieces, which overlap by twice the margin
_DIRECTION_WIDTH = 192
_SURE_LOGIT = 12  # far beyond it, a sigmoid meets denormal numbers and is many times slower


class Reading(NamedTuple):
    text: str
    confidence: float  # the mean of its letters'
    coverage: float  # its letters for each line height of its length


def _path(part: str) -> Path:
    return Path(str(files("rapidocr") / f"models/{_FILES[part]}.onnx"))


def _forward(part: str, maths: Maths, bgr: Value) -> list[Value]:
    logits = maths.onnx_logits(_path(part), maths.pixels(bgr, [127.5] * 3, [127.5] * 3))
    return list(maths.likeliest(logits)) if part == "rec" else [logits]


def _graph(part: str) -> Graph:
    shape = {"det": (-1, -1), "cls": (_LINE_HEIGHT, _DIRECTION_WIDTH), "rec": (_LINE_HEIGHT, -1)}[part]
    name = f"ocr-{part}-{file_checksum(_path(part))}"
    return Graph(functools.partial(_forward, part), [Input((*shape, 3), np.uint8)], name)


class OcrNetworks:
    """Any number of threads may call it at once. Pictures are BGR."""

    def __init__(self, runtime: Runtime) -> None:
        self._networks = {part: runtime.load(_graph(part)) for part in _FILES}
        # CTC's blank comes first, and the space last.
        self.characters = ["", *runtime.onnx_note(_path("rec"), "character").splitlines(), " "]

    def _start(self, part: str, bgr: np.ndarray, width: int) -> Callable[[], list[np.ndarray]]:
        """The input is padded to `width`, with the grey that the networks were trained with."""
        pixels = np.full((1, len(bgr), width, 3), 128, np.uint8)
        pixels[0, :, : bgr.shape[1]] = bgr
        return self._networks[part].start(pixels)

    def text_map(self, bgr: np.ndarray) -> np.ndarray:
        """For each pixel, the chance that it is in the middle of a line. The sides are multiples of 32."""
        logits = self._start("det", bgr, bgr.shape[1])()[0][0, 0]
        return 1 / (1 + cv2.exp(-logits.clip(-_SURE_LOGIT, _SURE_LOGIT)))

    def is_upside_down(self, line: np.ndarray) -> bool:
        middle = _at_line_height(line)
        start = max(middle.shape[1] - 2 * _DIRECTION_WIDTH, 0) // 2
        middle = middle[:, start : start + 2 * _DIRECTION_WIDTH]
        squeezed = cv2.resize(
            middle, (min(middle.shape[1], _DIRECTION_WIDTH), _LINE_HEIGHT), interpolation=cv2.INTER_AREA
        )
        return bool(self._start("cls", squeezed, _DIRECTION_WIDTH)()[0].argmax())

    def start_reading(self, line: np.ndarray) -> Callable[[], Reading]:
        """Gives a function that waits for the reading. On a GPU, lines that are started together are read together."""
        pixels = _at_line_height(line)
        return functools.partial(self._reading, pixels, self._start_piece(pixels), line.shape[0] / line.shape[1])

    def _start_piece(self, pixels: np.ndarray) -> Callable[[], list[np.ndarray]]:
        piece = pixels[:, :_WIDEST_LINE]
        return self._start("rec", piece, _WIDTH_STEP * math.ceil((piece.shape[1] + 16) / _WIDTH_STEP))

    def _reading(self, pixels: np.ndarray, first_piece: Callable[[], list[np.ndarray]], flatness: float) -> Reading:
        chances, best = self._steps(pixels, first_piece)
        kept = (best != 0) & (np.diff(best, prepend=0) != 0)
        text = "".join(self.characters[at] for at in best[kept]).strip()
        return Reading(text, float(chances[kept].mean()) if text else 0, len(text) * flatness)

    def _steps(self, pixels: np.ndarray, piece: Callable[[], list[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        """The best character at each step along a line, after its chance."""
        chances, best, start = [], [], 0
        while True:
            ((own_best,), (own_chances,)), is_last = piece(), start + _WIDEST_LINE >= pixels.shape[1]
            # A piece ends where nothing is read, so that no letter is lost or doubled.
            first, last = bool(start) * _LINE_MARGIN // _PIXELS_A_STEP, len(own_best)
            if not is_last:
                last = (_WIDEST_LINE - _LINE_MARGIN) // _PIXELS_A_STEP
                blank = np.convolve(own_best[last - 24 : last] == 0, np.ones(3), "same")
                last += int(blank.argmax()) - 24
            chances.append(own_chances[first:last])
            best.append(own_best[first:last])
            if is_last:
                return np.concatenate(chances), np.concatenate(best)
            start += last * _PIXELS_A_STEP - _LINE_MARGIN
            piece = self._start_piece(pixels[:, start:])


def _at_line_height(line: np.ndarray) -> np.ndarray:
    return cv2.resize(line, (math.ceil(_LINE_HEIGHT * line.shape[1] / line.shape[0]), _LINE_HEIGHT))
