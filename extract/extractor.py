"""Run the producers of some of the store's parts on images."""

import contextlib
import logging
import threading
from collections.abc import Sequence

import torch

from ..data.device import pick_device
from ..data.errors import CoattError
from ..data.pictures.shown import Shown
from ..data.process import one_thread_at_a_time
from ..data.store.networks import Networks
from ..data.store.parts import PARTS, Record
from .jobs.workers import Workers
from .producers import Produce, Producer, Setting, producers_of

log = logging.getLogger(__name__)
_GPU_BATCH = 8
_SLOWER_IN_FLOAT32 = 4.5  # an AVX2 CPU, against one with bfloat16 units


class Extractor:
    """Loads each network when a part first needs it.

    Its workers may call it at once. On a GPU they decode and read text side by side, and take
    turns to send the card their batches.
    """

    def __init__(self, networks: Networks, cores: int | None = None) -> None:
        self.networks, self.device = networks, pick_device()
        self._on_gpu = self.device.place.type == "cuda"
        self.workers = Workers(cores, _GPU_BATCH if self._on_gpu else 1)
        self._turn = threading.Lock() if self._on_gpu else contextlib.nullcontext()
        self.loaded: dict[Producer, Produce] = {}

    def load(self, parts: Sequence[str]) -> None:
        """Call it before the workers start."""
        with one_thread_at_a_time():
            for producer in producers_of(parts):
                if producer not in self.loaded:
                    self.loaded[producer] = producer.load(Setting(self.networks, self.device, self.workers))

    def seconds_per_ad(self, parts: Sequence[str]) -> float:
        """A rough estimate, for before the work starts."""
        on_cpu = [producer for producer in producers_of(parts) if not (self._on_gpu and producer.on_device)]
        slowness = _SLOWER_IN_FLOAT32 if self.device.dtype == torch.float32 else 1
        return (
            slowness * sum(producer.core_seconds for producer in on_cpu) / (self.workers.count * self.workers.threads)
        )

    @torch.inference_mode()
    def __call__(
        self, images: Sequence[Shown], parts: Sequence[str], known: Sequence[Record] | None = None
    ) -> list[Record]:
        """Each image's arrays of `parts`. `known` holds those of the other parts that they are made from."""
        wanted = [array for part in parts for array in PARTS[part].arrays]
        records = [dict(record) for record in known or [{}] * len(images)]
        for producer in producers_of(parts):
            for record, made in zip(records, self._in_batches(producer, images, records), strict=True):
                record.update((array, value) for array, value in made.items() if array in wanted)
        return [{array: record[array] for array in wanted} for record in records]

    def _in_batches(self, producer: Producer, images: Sequence[Shown], known: Sequence[Record]) -> list[Record]:
        made: list[Record] = []
        while len(made) < len(images):
            batch = slice(len(made), len(made) + self.workers.batch)
            try:
                with self._turn if producer.on_device else contextlib.nullcontext():
                    made += self.loaded[producer](images[batch], known[batch])
            except torch.OutOfMemoryError:
                if len(images[batch]) == 1:
                    raise CoattError(
                        "The GPU has no memory for even one image. Free it, or set CUDA_VISIBLE_DEVICES=''."
                    ) from None
                self.workers.batch = len(images[batch]) // 2
                log.warning("The GPU is out of memory. Going on with batches of %d.", self.workers.batch)
        return made
