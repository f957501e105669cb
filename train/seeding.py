"""Seeded randomness that leaves the caller's own random numbers alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..data.process import one_thread_at_a_time


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """torch's generators belong to the whole process, so they are borrowed and then put back."""
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with one_thread_at_a_time(), torch.random.fork_rng(devices=gpus):
        # torch.manual_seed would record a stack trace for each absent device, which is slow in a loop.
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield
