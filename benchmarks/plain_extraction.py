"""The small preset's networks as one would first run them: transformers and RapidOCR, in float32, in batches.

python -m benchmarks.plain_extraction DIR

It prints the seconds of an ad and the peak gigabytes. Pictures have our sizes, but DETR's are square, so
that they need no padding. It pools no regions for SigLIP, and writes nothing.
"""

import resource
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torchvision
import transformers
from PIL import Image
from rapidocr import RapidOCR

from coatt.data.process import keep_freed_memory
from coatt.data.store.parts import BOXES
from coatt.extract import presets

from .timing import pictures

_BATCH, _MOST_ADS = 8, 24


class Plain:
    def __init__(self) -> None:
        side, detector = round(presets.DETR_PIXELS**0.5), presets.DETECTORS["small"]
        self.for_detr = transformers.AutoImageProcessor.from_pretrained(detector, size={"height": side, "width": side})
        self.detr = transformers.DetrForObjectDetection.from_pretrained(detector)
        self.detr.model.backbone.register_forward_hook(lambda _, __, stages: setattr(self, "maps", stages[-1][0]))
        self.for_siglip = transformers.AutoImageProcessor.from_pretrained(presets.ENCODER)
        self.siglip = transformers.SiglipVisionModel.from_pretrained(presets.ENCODER)
        self.for_minilm = transformers.AutoTokenizer.from_pretrained(presets.TEXT_ENCODER)
        self.minilm = transformers.AutoModel.from_pretrained(presets.TEXT_ENCODER)
        self.ocr = RapidOCR(params={"Global.log_level": "error"})

    @torch.inference_mode()
    def __call__(self, paths: Sequence[Path]) -> None:
        for start in range(0, len(paths), _BATCH):
            images = [Image.open(path).convert("RGB") for path in paths[start : start + _BATCH]]
            boxes = self.detr(**self.for_detr(images, return_tensors="pt")).pred_boxes[:, :BOXES]
            corners = torchvision.ops.box_convert(boxes, "cxcywh", "xyxy") * self.maps.shape[-1]
            torchvision.ops.roi_align(self.maps, list(corners), 1, aligned=True)
            self.siglip(**self.for_siglip(images, return_tensors="pt"))
            texts = [" ".join(self.ocr(np.asarray(image)[..., ::-1]).txts or ()) for image in images]
            self.minilm(**self.for_minilm(texts, padding=True, truncation=True, max_length=128, return_tensors="pt"))


if __name__ == "__main__":
    keep_freed_memory()
    transformers.logging.set_verbosity_error()
    plain, paths = Plain(), pictures(Path(sys.argv[1]))
    plain(paths[-_BATCH:])  # to warm up
    timed, began = paths[:_MOST_ADS], time.perf_counter()
    plain(timed)
    seconds = (time.perf_counter() - began) / len(timed)
    print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
