"""Run networks on a CPU, with OpenVINO: in eight bits where ranges ship, and else in bfloat16 or float32."""

import functools
import platform
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openvino

from .eight_bits import quantise, shipped_ranges
from .maths import Graph, Input, Network
from .openvino_maths import core, model_of

_TIME_WITH_BFLOAT16_UNITS, _TIME_WITHOUT_EIGHT_BITS = 0.25, 1.7


class CpuRuntime:
    def __init__(self, cores: int, streams: int, full_precision: bool) -> None:
        """So many calls of a network can run at once, each on its share of the cores."""
        _make_first_call()
        is_half = not full_precision and "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self._in_eight_bits = not full_precision and platform.machine() in ("x86_64", "AMD64")
        self._settings = {
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": cores,
            "INFERENCE_PRECISION_HINT": "bf16" if is_half else "f32",
            "ENABLE_CPU_PINNING": False,
        }
        self._compilers = ThreadPoolExecutor(min(cores, 3))
        precision = "int8 and " * self._in_eight_bits + ("bfloat16" if is_half else "float32")
        self.name = f"{cores} CPU {'core' if cores == 1 else 'cores'}, in {precision}"
        self.workers = streams + (streams > 1)  # one more fills the gaps in which another waits for the interpreter
        self.slowness = (_TIME_WITH_BFLOAT16_UNITS if is_half else 1) / cores
        self.slowness *= 1 if self._in_eight_bits else _TIME_WITHOUT_EIGHT_BITS

    def load(self, graph: Graph) -> Network:
        """It is compiled while the caller goes on."""
        ranges = shipped_ranges(graph.name) if self._in_eight_bits else {}
        model = model_of(graph, ranges)
        quantise(model, ranges)
        compiled = self._compilers.submit(core().compile_model, model, "CPU", self._settings)
        compiled.add_done_callback(lambda _: graph.release())
        return _CpuNetwork(compiled, graph.release)

    def onnx_note(self, path: Path, key: str) -> str:
        return str(core().read_model(path).get_rt_info()["framework"][key].value)


class _CpuNetwork(Network):
    def __init__(self, compiled: Future[openvino.CompiledModel], release: Callable[[], None]) -> None:
        self._compiled, self._release, self._of_thread = compiled, release, threading.local()

    def start(self, *inputs: np.ndarray) -> Callable[[], list[np.ndarray]]:
        return functools.partial(self._run, inputs)

    def _run(self, inputs: tuple[np.ndarray, ...]) -> list[np.ndarray]:
        if is_first := not hasattr(self._of_thread, "request"):
            self._of_thread.request = self._compiled.result().create_infer_request()
        outputs = list(self._of_thread.request.infer(inputs, share_inputs=True).values())
        if is_first:  # where shapes vary, the weights are packed only now
            self._release()
        return outputs


@functools.cache
def _make_first_call() -> None:
    """OpenVINO's binding sets itself up on its first call, and deadlocks if two threads make that call at once."""
    model = model_of(Graph(lambda maths, value: [maths.relu(value)], [Input((1,))]), ())
    core().compile_model(model, "CPU")(np.zeros((1, 1), np.float32), share_inputs=True)
