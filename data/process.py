"""What the whole process shares: its cores and threads, its forked children and its allocator."""

import ctypes
import gc
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import CoattError


class _State:
    lock = threading.RLock()
    computing_process: int | None = None


def _after_fork() -> None:
    _State.lock = threading.RLock()  # its holder may be a thread that the child does not have


os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def one_thread_at_a_time() -> Iterator[None]:
    """For work that is not safe in two threads at once: importing and loading networks, and seeded steps."""
    if _State.computing_process not in (None, os.getpid()):
        # The thread pools of torch and OpenVINO do not survive a fork, and would wait for ever.
        raise CoattError(
            "This process was forked after coatt had computed in its parent, and would hang. "
            'Use threads, or multiprocessing.get_context("spawn").'
        )
    with _State.lock:
        yield


def start_computing() -> None:
    """From now on, this process's forked children are refused."""
    with one_thread_at_a_time():
        _State.computing_process = os.getpid()


def usable_cores() -> int:
    """OMP_NUM_THREADS lowers it, as it does for torch and numpy."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(limit) or cores) if limit.isdecimal() else cores


def wants_full_precision() -> bool:
    return os.environ.get("COATT_FP32") == "1"


def has_gpu_driver() -> bool:
    """Whether torch, which takes seconds to import, could find a GPU: NVIDIA's, AMD's, or either under Windows."""
    devices = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") == ""
    return not is_hidden and (platform.system() == "Windows" or any(map(os.path.exists, devices)))


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """While very many small objects are made and kept, Python would look through them all again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default each tensor of some megabytes is mapped and zeroed anew.

    It holds for the whole process, so only our own commands and workers call it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3  # mallopt's names, from malloc.h
        for option, megabytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 128)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)
