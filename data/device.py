"""Where torch computes, and in which precision. Both stages ask here."""

import contextlib
import functools
import logging
import re
import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .process import start_computing, wants_full_precision

log = logging.getLogger(__name__)


class Device(NamedTuple):
    place: torch.device
    dtype: torch.dtype

    @property
    def name(self) -> str:
        return torch.cuda.get_device_name(self.place) if self.place.type == "cuda" else "the CPU"

    def exactly(self) -> contextlib.AbstractContextManager[object]:
        """Left to itself, cuDNN rounds float32 to TF32."""
        if self.place.type == "cuda" and self.dtype == torch.float32:
            return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
        return contextlib.nullcontext()


def upload(values: np.ndarray | Tensor, place: torch.device) -> Tensor:
    """From pinned memory, a copy to a GPU does not wait for the work that is queued there."""
    tensor = torch.from_numpy(values) if isinstance(values, np.ndarray) else values
    return tensor.pin_memory().to(place, non_blocking=True) if place.type == "cuda" and tensor.is_cpu else tensor


def pick_device() -> Device:
    """CUDA when present, and half precision where the hardware has it. COATT_FP32=1 forbids that."""
    start_computing()
    full = wants_full_precision()
    if torch.cuda.is_available() and _has_kernels():
        half = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        return Device(torch.device("cuda"), torch.float32 if full else half)
    # Without these units bfloat16 is emulated, and slower than float32.
    native = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    is_half = native and torch.backends.mkldnn.is_available() and not full
    return Device(torch.device("cpu"), torch.bfloat16 if is_half else torch.float32)


@functools.cache
def _has_kernels() -> bool:
    """Machine code runs on later cards of its own generation, and PTX ("compute") on any later card."""
    with warnings.catch_warnings(action="ignore"):  # torch's own, of many lines
        major, minor = torch.cuda.get_device_capability()
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    fits = (
        (int(generation), int(step)) <= (major, minor) and (kind == "compute" or int(generation) == major)
        for kind, generation, step in built
    )
    if not built or any(fits):
        return True
    log.warning(
        "Using the CPU, since torch %s has no code for the %s (capability %d.%d). Install a build that has.",
        torch.__version__,
        torch.cuda.get_device_name(),
        major,
        minor,
    )
    return False
