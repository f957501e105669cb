"""Read an ad's printed text with RapidOCR's networks and decoders, on OpenVINO.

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
from PIL import Image
from rapidocr.ch_ppocr_det.main import TextDetector
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.utils.process_img import get_rotate_crop_image

from ...data.store.networks import Ocr
from ...data.store.parts import MAX_LINES
from ..pixels import bucket_size

_LINE_HEIGHT = 48
_WIDTH_STEP = 64
_WIDEST_LINE = 1536
_LEAST_CONFIDENCE = 0.5


class Printed(NamedTuple):
    lines: list[str]  # in reading order
    boxes: np.ndarray  # lines x 4, from 0 to 1


@functools.cache
def _core() -> openvino.Core:
    """One for the life of the process. Each puts in a signal stack of its own, and when it is freed puts back the one
    that it found. Two that were freed in the wrong order would leave a freed stack, and the next signal would crash.
    """
    return openvino.Core()


class TextReader:
    """Up to `workers` threads may call it at once."""

    def __init__(self, record: Ocr, workers: int, threads: int, full_precision: bool) -> None:
        core = _core()
        settings: dict[str, object] = {
            "NUM_STREAMS": workers,
            "INFERENCE_NUM_THREADS": workers * threads,
            "ENABLE_CPU_PINNING": False,
        }
        if full_precision:
            settings["INFERENCE_PRECISION_HINT"] = "f32"
        models = {
            part: core.read_model(str(files("rapidocr") / "models" / f"PP-OCRv6_{part}_small.onnx"))
            for part in ("det", "rec")
        }
        # CTC's blank comes first, and the space last.
        self.characters = ["", *models["rec"].get_rt_info()["framework"]["character"].value.splitlines(), " "]
        self.networks = {part: core.compile_model(model, "CPU", settings) for part, model in models.items()}
        self.find_lines = DBPostProcess(thresh=0.3, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
        self.pixels = record.pixels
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

    def __call__(self, image: Image.Image) -> Printed:
        size = bucket_size(image, self.pixels)
        small = np.asarray(image.resize(size, Image.Resampling.BICUBIC))[..., ::-1]
        corners, _ = self.find_lines(self._run("det", small, size[0]), (size[1], size[0]))
        if not len(corners):
            return Printed([], np.zeros((0, 4), np.float32))
        corners = np.asarray(corners)
        heights = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).min(1)
        corners = TextDetector.sorted_boxes(corners[np.argsort(-heights, kind="stable")[:MAX_LINES]]) / size
        bgr = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
        lines = [self._read_line(bgr, (quad * image.size).astype(np.float32)) for quad in corners]
        boxes = np.concatenate([corners.min(1), corners.max(1)], axis=1).clip(0, 1).astype(np.float32)
        return Printed([line for line in lines if line], boxes[[bool(line) for line in lines]])

    def _read_line(self, bgr: np.ndarray, quad: np.ndarray) -> str:
        if np.linalg.norm(quad - np.roll(quad, 1, axis=0), axis=1).min() < 3:
            return ""
        crop = get_rotate_crop_image(bgr, quad)
        width = min(math.ceil(_LINE_HEIGHT * crop.shape[1] / crop.shape[0]), _WIDEST_LINE)
        padded = _WIDTH_STEP * math.ceil((width + 16) / _WIDTH_STEP)
        chances = self._run("rec", cv2.resize(crop, (width, _LINE_HEIGHT)), padded)[0]
        best = chances.argmax(1)
        kept = (best != 0) & (np.diff(best, prepend=0) != 0)
        if not kept.any() or chances[kept, best[kept]].mean() < _LEAST_CONFIDENCE:
            return ""
        return "".join(self.characters[at] for at in best[kept]).strip()
