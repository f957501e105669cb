"""The operations in which the networks are written, and what a runtime does with such a network.

B items, T tokens, C channels, H x W pixels. Weights are float32 arrays in torch's layouts.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

Value = Any  # a torch tensor, or a node of an OpenVINO graph. Two of them can be added.
FAR_BELOW_ZERO = -1e4  # a bias that shuts a token out of attention, and fits float16
Activation = Literal["relu", "gelu", "gelu_tanh"]


class Linear(NamedTuple):
    name: str
    weight: np.ndarray
    bias: np.ndarray
    activation: Activation | None = None


class Conv(NamedTuple):
    name: str
    weight: np.ndarray
    bias: np.ndarray
    stride: int = 1
    padding: int = 0
    dilation: int = 1


class Norm(NamedTuple):
    weight: np.ndarray
    bias: np.ndarray
    epsilon: float


class Maths(Protocol):
    def constant(self, array: np.ndarray) -> Value:
        """The array must live as long as the network, since its copy on a GPU is found by its identity."""

    def for_each(self, items: Value, array: np.ndarray) -> Value:
        """A T x C constant, once for each of the items."""

    def pixels(self, pictures: Value, mean: Sequence[float], deviation: Sequence[float]) -> Value:
        """B x H x W x 3 bytes as B x 3 x H x W numbers. `mean` and `deviation` count from 0 to 255."""

    def linear(self, tokens: Value, layer: Linear) -> Value: ...
    def norm(self, tokens: Value, layer: Norm) -> Value: ...
    def conv(self, maps: Value, layer: Conv) -> Value: ...
    def relu(self, values: Value) -> Value: ...
    def max_pool(self, maps: Value) -> Value:
        """A ResNet's: 3 x 3, with a stride of 2."""

    def attend(self, query: Value, key: Value, value: Value, heads: int, bias: Value | None = None) -> Value:
        """Each is B x T x C. `bias` is added to the B x heads x T x T scores."""

    def matmul(self, first: Value, second: Value) -> Value: ...
    def unit(self, vectors: Value) -> Value: ...
    def transpose(self, values: Value, *order: int) -> Value: ...
    def reshape(self, values: Value, *shape: int) -> Value:
        """A 0 keeps the size of that axis."""

    def last_token(self, tokens: Value) -> Value:
        """B x 1 x C."""

    def likeliest(self, logits: Value) -> tuple[Value, Value]:
        """Of B x T x C logits, along the last axis: the place of the highest, and its probability."""

    def onnx_logits(self, path: Path, maps: Value) -> Value:
        """What the network in an ONNX file gives for its one input, before its last sigmoid or softmax."""


class Input(NamedTuple):
    shape: tuple[int, ...]  # without the first axis, which counts the items; -1 for a size that varies
    dtype: type = np.float32


class Graph(NamedTuple):
    forward: Callable[..., Sequence[Value]]  # takes a Maths and the inputs
    inputs: Sequence[Input]
    name: str = ""  # under which its ranges for eight bits would ship; it changes with the weights
    is_batched: bool = False  # whether one call brings more than one item
    release: Callable[[], None] = lambda: None  # for when the runtime has its own copy of the weights


class Network(ABC):
    """Any number of threads may use it at once. No item's result depends on another item, but for rounding."""

    @abstractmethod
    def start(self, *inputs: np.ndarray) -> Callable[[], list[np.ndarray]]:
        """Gives a function that waits for the outputs. A GPU takes what was started with one shape together."""

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self.start(*inputs)()


class Runtime(Protocol):
    name: str  # for people: the device and the precision
    workers: int  # the threads that keep it busy
    slowness: float  # the wall time of an ad, for each second of a producer's `core_seconds`

    def load(self, graph: Graph) -> Network: ...
    def onnx_note(self, path: Path, key: str) -> str:
        """An entry of an ONNX file's metadata."""
