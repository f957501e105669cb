"""Run all the networks on images, and give each image's record for the store."""

import contextlib
import logging
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..data.device import Device, pick_device
from ..data.errors import CoattError
from ..data.labels.statements import tidy
from ..data.pictures.lookalikes import look_hash
from ..data.store.networks import Networks
from ..data.store.shards import MAX_LINES, Record
from .encoders.minilm import TextEncoder
from .encoders.ocr import Printed, TextReader
from .encoders.siglip import ImageEncoder
from .jobs.workers import Workers

log = logging.getLogger(__name__)
_GPU_BATCH = 8
_HALF_MAX = float(np.finfo(np.float16).max)


def load_detector(record: Any, device: Device) -> Any:
    if record["kind"] == "detectron2":
        from .regions.detectron_files import require_detectron2

        require_detectron2()
        from .regions.detectron import Detectron

        return Detectron(record, device)
    from .regions.detr import Detr

    return Detr(record, device)


class Extractor:
    """Without a detector among `networks`, it gives only what describes the whole ad.

    Its workers may call it at once. On a GPU they decode and read text side by side, and take
    turns to send the card their batches.
    """

    def __init__(self, networks: Networks, cores: int | None = None) -> None:
        device = pick_device()
        on_gpu = device.place.type == "cuda"
        self.workers = Workers(cores, _GPU_BATCH if on_gpu else 1)
        self._turn = threading.Lock() if on_gpu else contextlib.nullcontext()
        self.grid = networks["grid"]["stored"]
        self.detector = load_detector(networks["detector"], device) if "detector" in networks else None
        self.encoder = ImageEncoder(networks["encoder"], device)
        self.text_encoder = TextEncoder(networks["text_encoder"], device)
        self.reader = TextReader(
            networks["ocr"], self.workers.count, self.workers.threads, device.dtype == torch.float32
        )

    def __call__(self, images: Sequence[Image.Image]) -> list[Record]:
        printed = [self.reader(image) for image in images]
        records: list[Record] = []
        while len(records) < len(images):
            part = slice(len(records), len(records) + self.workers.batch)
            try:
                with self._turn:
                    records += self._records(images[part], printed[part])
            except torch.OutOfMemoryError:
                if len(images[part]) == 1:
                    raise CoattError(
                        "The GPU has no memory for even one image. Free it, or set CUDA_VISIBLE_DEVICES=''."
                    ) from None
                self.workers.batch = len(images[part]) // 2
                log.warning("The GPU is out of memory. Going on with batches of %d.", self.workers.batch)
        return records

    @torch.inference_mode()
    def _records(self, images: Sequence[Image.Image], printed: Sequence[Printed]) -> list[Record]:
        boxes = torch.tensor([0.0, 0.0, 1.0, 1.0]).expand(len(images), 1, 4)
        if self.detector:
            regions = self.detector(images, [torch.from_numpy(text.boxes) for text in printed])
            boxes = torch.cat([boxes, torch.stack([found.boxes for found in regions])], dim=1)
        embeddings = self.encoder(images, boxes)
        meanings = self.text_encoder([tidy(" ".join(text.lines)) for text in printed])
        records = []
        for at, (image, text) in enumerate(zip(images, printed, strict=True)):
            record = {
                "embedding": _half(embeddings[at, 0]),
                "look_hashes": look_hash(image),
                "printed_text": np.array("\n".join(text.lines).encode()),
                "printed_boxes": np.pad(text.boxes, ((0, MAX_LINES - len(text.lines)), (0, 0)), constant_values=np.nan),
                "printed_embedding": meanings[at].astype(np.float16),
            }
            if self.detector:
                grid = regions[at].grid.flatten(0, 1).float()
                record["boxes"] = regions[at].boxes.numpy()
                record["features"] = _half(regions[at].features)
                record["pooled"] = _half(grid.mean(0))
                record["region_embeddings"] = _half(embeddings[at, 1:])
                if self.grid:
                    record["grid"] = _half(grid)
            records.append(record)
        return records


def _half(values: torch.Tensor) -> np.ndarray:
    if not values.abs().max() <= _HALF_MAX:  # also true of NaN
        raise CoattError("A network gave NaN or huge features. Check its weights, or set COATT_FP32=1.")
    return values.half().cpu().numpy()
