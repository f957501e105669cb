"""Choose the runtime. Without a GPU's driver, torch is not even imported."""

from ...data.process import has_gpu_driver, start_computing, usable_cores, wants_full_precision
from .maths import Runtime

_MOST_STREAMS = 12  # more would only queue for the interpreter lock


def pick_runtime(cores: int | None = None, *, for_one_caller: bool = False, may_use_gpu: bool = True) -> Runtime:
    start_computing()
    cores = cores or usable_cores()
    if may_use_gpu and has_gpu_driver():
        from ...data.device import pick_device

        if (device := pick_device()).place.type == "cuda":
            from .on_gpu import GpuRuntime

            return GpuRuntime(device, cores)
    from .on_cpu import CpuRuntime

    return CpuRuntime(cores, 1 if for_one_caller else min(cores, _MOST_STREAMS), wants_full_precision())
