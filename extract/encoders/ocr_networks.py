"""RapidOCR's three networks on OpenVINO: where text is, which way up a line stands, and what it says.

RapidOCR's own driver gives the networks a new input shape for almost every call, and OpenVINO
builds kernels for each. Feeding them a few fixed shapes halves the time.
"""

import functools
import math
import threading
from importlib.resources import files
from typing import NamedTuple

import cv2
import numpy as np
import openvino

_FILES = {"det": "PP-OCRv6_det_small", "cls": "ch_ppocr_mobile_v2.0_cls_mobile", "rec": "PP-OCRv6_rec_small"}
_LINE_HEIGHT, _WIDTH_STEP, _PIXELS_A_STEP = 48, 32, 8
_WIDEST_LINE, _LINE_MARGIN = 1536, 128  # a longer line is read in pieces, which overlap by twice the margin
_DIRECTION_WIDTH = 192


class Reading(NamedTuple):
    text: str
    confidence: float  # the mean of its letters'
    coverage: float  # its letters for each line height of its length


@functools.cache
def _core() -> openvino.Core:
    """One for the life of the process. Each puts in a signal stack of its own, and when it is freed puts back the one
    that it found. Two that were freed in the wrong order would leave a freed stack, and the next signal would crash.
    """
    return openvino.Core()


class OcrNetworks:
    """Up to `workers` threads may call it at once. Pictures are BGR."""

    def __init__(self, workers: int, threads: int, full_precision: bool) -> None:
        core = _core()
        settings: dict[str, object] = {
            "NUM_STREAMS": workers,
            "INFERENCE_NUM_THREADS": workers * threads,
            "ENABLE_CPU_PINNING": False,
        }
        if full_precision:
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        models = {
            part: core.read_model(str(files("rapidocr") / f"models/{name}.onnx")) for part, name in _FILES.items()
        }
        # CTC's blank comes first, and the space last.
        self.characters = ["", *models["rec"].get_rt_info()["framework"]["character"].value.splitlines(), " "]
        # Its softmax over 18,000 characters is left out, since only the steps that read one need it.
        logits = models["rec"].get_results()[0].input_value(0).get_node().input_value(0)
        models["rec"] = openvino.Model([logits], models["rec"].get_parameters())
        self.networks = {part: core.compile_model(model, "CPU", settings) for part, model in models.items()}
        self._requests = threading.local()
        # OpenVINO's binding sets itself up on its first call, and deadlocks if two threads make that call at once.
        self._run("rec", np.zeros((_LINE_HEIGHT, _WIDTH_STEP, 3), np.uint8), _WIDTH_STEP)

    def _run(self, part: str, bgr: np.ndarray, width: int) -> np.ndarray:
        """The network's output, valid until this thread's next call. The input is padded to `width`."""
        if not hasattr(self._requests, part):
            setattr(self._requests, part, self.networks[part].create_infer_request())
        pixels = np.zeros((1, 3, len(bgr), width), np.float32)
        pixels[0, :, :, : bgr.shape[1]] = bgr.transpose(2, 0, 1) / np.float32(127.5) - 1
        return getattr(self._requests, part).infer(pixels, share_inputs=True, share_outputs=True)[0]

    def text_map(self, bgr: np.ndarray) -> np.ndarray:
        """For each pixel, the chance that it is in the middle of a line. The sides are multiples of 32."""
        return self._run("det", bgr, bgr.shape[1])[0, 0]

    def is_upside_down(self, line: np.ndarray) -> bool:
        middle = _at_line_height(line)
        start = max(middle.shape[1] - 2 * _DIRECTION_WIDTH, 0) // 2
        middle = middle[:, start : start + 2 * _DIRECTION_WIDTH]
        squeezed = cv2.resize(
            middle, (min(middle.shape[1], _DIRECTION_WIDTH), _LINE_HEIGHT), interpolation=cv2.INTER_AREA
        )
        return bool(self._run("cls", squeezed, _DIRECTION_WIDTH)[0].argmax())

    def read(self, line: np.ndarray) -> Reading:
        chances, best = self._steps(_at_line_height(line))
        kept = (best != 0) & (np.diff(best, prepend=0) != 0)
        text = "".join(self.characters[at] for at in best[kept]).strip()
        return Reading(text, float(chances[kept].mean()) if text else 0, len(text) * line.shape[0] / line.shape[1])

    def _steps(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best character at each step along a line, after its chance."""
        chances, best, start = [], [], 0
        while True:
            piece, is_last = pixels[:, start : start + _WIDEST_LINE], start + _WIDEST_LINE >= pixels.shape[1]
            logits = self._run("rec", piece, _WIDTH_STEP * math.ceil((piece.shape[1] + 16) / _WIDTH_STEP))[0]
            own_best, own_chances = logits.argmax(1), np.ones(len(logits), np.float32)
            said = logits[own_best != 0]
            own_chances[own_best != 0] = 1 / np.exp(said - said.max(1, keepdims=True)).sum(1)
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


def _at_line_height(line: np.ndarray) -> np.ndarray:
    return cv2.resize(line, (math.ceil(_LINE_HEIGHT * line.shape[1] / line.shape[0]), _LINE_HEIGHT))
