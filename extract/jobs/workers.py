"""Threads that each take their own images through every network.

That keeps all cores busy through the serial steps. On a CPU a batch is one image, so no image's
result depends on the others.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import cv2
import torch

_MOST_WORKERS = 12  # more would only queue for the interpreter lock
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    def __init__(self, cores: int | None = None, batch: int = 1) -> None:
        cores = cores or min(torch.get_num_threads(), os.cpu_count() or 1)
        self.count = min(cores, _MOST_WORKERS)
        self.threads, self.batch = cores // self.count, batch

    def map(self, items: Iterable[Item], work: Callable[[list[Item]], list[Result]]) -> Iterator[Result]:
        """Run `work` on batches of `items` in the worker threads, in order and a bounded way ahead."""
        items, torch_threads, opencv_threads = iter(items), torch.get_num_threads(), cv2.getNumThreads()
        cv2.setNumThreads(1)
        pool = ThreadPoolExecutor(self.count, initializer=self._start_worker)
        pending: deque[Future[list[Result]]] = deque()
        try:
            while batch := list(islice(items, self.batch)):
                pending.append(pool.submit(work, batch))
                if len(pending) > 4 * self.count:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(torch_threads)
            cv2.setNumThreads(opencv_threads)

    def _start_worker(self) -> None:
        torch.get_num_threads()  # a thread's first call resets its count
        torch.set_num_threads(self.threads)
