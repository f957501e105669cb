"""Run all the networks on images, and give each image's record for the store."""

import contextlib
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import numpy as np
import torch
from PIL import Image

from ..data.device import Device, pick_device
from ..data.errors import CoattError
from ..data.lookalikes import look_hash
from ..data.networks import Networks
from ..data.shards import MAX_LINES, Record
from ..data.statements import tidy
from .ocr import Printed, TextReader
from .sentences import TextEncoder
from .siglip import ImageEncoder

log = logging.getLogger(__name__)
_MOST_WORKERS = 12  # more would only queue for the interpreter lock
_GPU_BATCH = 8
_HALF_MAX = float(np.finfo(np.float16).max)
Item = TypeVar("Item")
Result = TypeVar("Result")


def load_detector(record: Any, device: Device) -> Any:
    if record["kind"] == "detectron2":
        from .detectron_files import require_detectron2

        require_detectron2()
        from .detectron import Detectron

        return Detectron(record, device)
    from .detr import Detr

    return Detr(record, device)


class Extractor:
    """Without a detector among `networks`, it gives only what describes the whole ad.

    On a CPU each worker thread takes one image at a time through every network. That keeps all
    cores busy through the serial steps, and makes an image's result independent of the others.
    On a GPU the workers decode and read text, and take turns to send it their batches.
    """

    def __init__(self, networks: Networks, cores: int | None = None) -> None:
        device = pick_device()
        on_gpu = device.place.type == "cuda"
        cores = cores or min(torch.get_num_threads(), os.cpu_count() or 1)
        self.workers = min(cores, _MOST_WORKERS)
        self.threads = cores // self.workers
        self.batch = _GPU_BATCH if on_gpu else 1
        self._turn = threading.Lock() if on_gpu else contextlib.nullcontext()
        self.grid = networks["grid"]["stored"]
        self.detector = load_detector(networks["detector"], device) if "detector" in networks else None
        self.encoder = ImageEncoder(networks["encoder"], device)
        self.text_encoder = TextEncoder(networks["text_encoder"], device)
        self.reader = TextReader(networks["ocr"], self.workers, self.threads, device.dtype == torch.float32)

    def map(self, items: Iterable[Item], work: Callable[[list[Item]], list[Result]]) -> Iterator[Result]:
        """Run `work` on batches of `items` in the worker threads, in order and a bounded way ahead."""
        items, usual = iter(items), torch.get_num_threads()
        pool = ThreadPoolExecutor(self.workers, initializer=self._start_worker)
        pending: deque[Future[list[Result]]] = deque()
        try:
            while batch := list(islice(items, self.batch)):
                pending.append(pool.submit(work, batch))
                if len(pending) > 4 * self.workers:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(usual)

    def _start_worker(self) -> None:
        torch.get_num_threads()  # a thread's first call resets its count
        torch.set_num_threads(self.threads)

    def __call__(self, images: Sequence[Image.Image]) -> list[Record]:
        printed = [self.reader(image) for image in images]
        records: list[Record] = []
        while len(records) < len(images):
            part = slice(len(records), len(records) + self.batch)
            try:
                with self._turn:
                    records += self._records(images[part], printed[part])
            except torch.OutOfMemoryError:
                if len(images[part]) == 1:
                    raise CoattError("The GPU has no memory for even one image. Free it, or set CUDA_VISIBLE_DEVICES=''.") from None
                self.batch = len(images[part]) // 2
                log.warning("The GPU is out of memory. Going on with batches of %d.", self.batch)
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
