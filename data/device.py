"""Where to compute, and in which precision. Both stages ask here."""

import os
from typing import NamedTuple

import torch

from .process import start_computing


class Device(NamedTuple):
    place: torch.device
    dtype: torch.dtype


def pick_device() -> Device:
    """CUDA when present, and half precision where the hardware has it. COATT_FP32=1 forbids that."""
    start_computing()
    full = os.environ.get("COATT_FP32") == "1"
    if torch.cuda.is_available():
        half = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        return Device(torch.device("cuda"), torch.float32 if full else half)
    # Without these units bfloat16 is emulated, and slower than float32.
    native = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
    return Device(torch.device("cpu"), torch.bfloat16 if native and not full else torch.float32)
