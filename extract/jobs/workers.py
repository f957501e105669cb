"""Threads that each take their own ad through every network, which keeps all cores busy through the serial steps."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

import cv2
from threadpoolctl import ThreadpoolController

AHEAD = 8  # items for each worker
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    def __init__(self, count: int) -> None:
        # The threads are kept, since each has its own buffers in every network.
        self.count, self._pool = count, ThreadPoolExecutor(count)

    def map(
        self, items: Iterable[Item], work: Callable[[Item], Result], meanwhile: Callable[[], object] = lambda: None
    ) -> Iterator[Result]:
        """In order, and a bounded way ahead. This thread runs `meanwhile` once the first are under way."""
        opencv_threads = cv2.getNumThreads()
        pending: deque[Future[Result]] = deque()
        with ThreadpoolController().limit(limits=1, user_api="blas"):
            cv2.setNumThreads(1)
            try:
                started = (self._pool.submit(work, item) for item in items)
                pending.extend(itertools.islice(started, AHEAD * self.count))
                meanwhile()
                for future in started:
                    pending.append(future)
                    yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                wait([future for future in pending if not future.cancel()])
                cv2.setNumThreads(opencv_threads)
