"""Run networks on a GPU, with torch.

Many workers each prepare one ad, and upload their inputs from pinned memory on a stream of their own.
One thread joins what is waiting into batches of one network and shape, and keeps two batches ahead of
the card. Each worker then waits for its own outputs alone, which come back in one copy.
"""

import functools
import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...data.device import Device, upload
from ...data.errors import CoattError
from .maths import Graph, Network
from .torch_maths import TorchMaths
from .torch_onnx import onnx_note

log = logging.getLogger(__name__)
_WORKERS_PER_CORE, _MOST_WORKERS = 4, 48  # most of them wait for the card at any moment
_MOST_CALLS, _BATCHES_AHEAD = 64, 2
_CPU_SHARE = 0.05  # of a producer's work, which stays on the CPU: an estimate


class _Call(NamedTuple):
    network: "_GpuNetwork"
    inputs: list[Tensor]
    launched: Future[tuple[Any, list[Tensor]]]  # an event, and the outputs that are whole once it has passed

    def goes_with(self, other: "_Call") -> bool:
        pairs = zip(self.inputs, other.inputs, strict=False)
        return self.network is other.network and all(ours.shape[1:] == theirs.shape[1:] for ours, theirs in pairs)

    def outputs(self) -> list[np.ndarray]:
        event, outputs = self.launched.result()
        event.synchronize()
        return [output.numpy().copy() for output in outputs]  # which frees the pinned memory


class GpuRuntime:
    """Tests give it the CPU as its device."""

    def __init__(self, device: Device, cores: int, most_calls: int = _MOST_CALLS) -> None:
        self.most_calls = most_calls  # in a batch
        self.device, self.name = device, f"{device.name}, in {str(device.dtype).removeprefix('torch.')}"
        self.workers, self.slowness = min(_WORKERS_PER_CORE * cores, _MOST_WORKERS), _CPU_SHARE / min(cores, 4)
        self._streams: Any = torch.get_device_module(device.place)
        self._uploads, self._launcher = self._streams.Stream(), ThreadPoolExecutor(1)
        self._waiting: list[_Call] = []
        self._lock = threading.Lock()
        # With their calls, whose inputs must not be freed to the other stream while the card reads them.
        self._under_way: deque[tuple[Any, list[_Call]]] = deque()

    def load(self, graph: Graph) -> Network:
        return _GpuNetwork(self, graph)

    def onnx_note(self, path: Path, key: str) -> str:
        return onnx_note(path, key)

    def enqueue(self, network: "_GpuNetwork", inputs: tuple[np.ndarray, ...]) -> _Call:
        with self._streams.stream(self._uploads):
            tensors = [upload(np.require(array, requirements=["C", "W"]), self.device.place) for array in inputs]
        call = _Call(network, tensors, Future())
        with self._lock:
            self._waiting.append(call)
        self._launcher.submit(self._launch_oldest)
        return call

    def _launch_oldest(self) -> None:
        """There is one of these for each call, so none is left behind."""
        with self._lock:
            if not self._waiting:
                return
            first = self._waiting[0]
            calls = [call for call in self._waiting if call.goes_with(first)][: first.network.most_calls]
            taken = set(map(id, calls))
            self._waiting = [call for call in self._waiting if id(call) not in taken]
        try:
            self._launch_what_fits(calls)
        except BaseException as error:
            for call in (call for call in calls if not call.launched.done()):
                call.launched.set_exception(error)

    def _launch_what_fits(self, calls: list[_Call]) -> None:
        network = calls[0].network
        while batch := calls[: network.most_calls]:
            try:
                self._launch(batch)
                calls = calls[len(batch) :]
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise CoattError.of_busy_gpu() from None
                network.most_calls = len(batch) // 2
                log.warning("The GPU is out of memory. Going on with batches of %d.", network.most_calls)

    def _launch(self, calls: list[_Call]) -> None:
        self._streams.current_stream().wait_stream(self._uploads)
        inputs = [torch.cat(same) for same in zip(*(call.inputs for call in calls), strict=True)]
        outputs = [output.to("cpu", non_blocking=True) for output in calls[0].network.forward(inputs)]
        event = self._streams.Event()
        event.record()
        counts = [len(call.inputs[0]) for call in calls]
        for call, *own in zip(calls, *(output.split(counts) for output in outputs), strict=True):
            call.launched.set_result((event, own))
        self._under_way.append((event, calls))
        if len(self._under_way) >= _BATCHES_AHEAD:  # meanwhile, the next batch grows
            self._under_way[0][0].synchronize()
            self._under_way.popleft()


class _GpuNetwork(Network):
    def __init__(self, runtime: GpuRuntime, graph: Graph) -> None:
        self._runtime, self.most_calls = runtime, runtime.most_calls
        self.forward = functools.partial(forward, graph, TorchMaths(runtime.device), runtime.device)

    def start(self, *inputs: np.ndarray) -> Callable[[], list[np.ndarray]]:
        return self._runtime.enqueue(self, inputs).outputs


@torch.inference_mode()
def forward(graph: Graph, maths: TorchMaths, device: Device, inputs: list[Tensor]) -> list[Tensor]:
    """Fractions come and go in float32."""
    with device.exactly():
        outputs = graph.forward(maths, *(_as(tensor, device.dtype) for tensor in inputs))
    return [_as(tensor, torch.float32) for tensor in outputs]


def _as(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return tensor.to(dtype) if tensor.is_floating_point() else tensor
