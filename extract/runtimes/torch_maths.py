"""The networks' operations in torch, for a GPU. None of them waits for the device."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...data.device import Device
from .maths import Activation, Conv, Linear, Norm
from .torch_onnx import OnnxGraph

_ACTIVATIONS: dict[Activation | None, Callable[[Tensor], Tensor]] = {
    None: lambda values: values,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": functools.partial(F.gelu, approximate="tanh"),
}


class TorchMaths:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._constants: dict[int, tuple[np.ndarray, Tensor]] = {}
        self._graph = functools.cache(OnnxGraph)
        self._by_channel = functools.cache(lambda *values: np.array(values, np.float32))

    def constant(self, array: np.ndarray) -> Tensor:
        if id(array) not in self._constants:
            layout = torch.channels_last if array.ndim == 4 else torch.contiguous_format
            self._constants[id(array)] = array, torch.tensor(array).to(*self._device, memory_format=layout)
        return self._constants[id(array)][1]

    def for_each(self, items: Tensor, array: np.ndarray) -> Tensor:
        return self.constant(array).expand(len(items), -1, -1)

    def pixels(self, pictures: Tensor, mean: Sequence[float], deviation: Sequence[float]) -> Tensor:
        low, step = (self.constant(self._by_channel(*values)) for values in (mean, deviation))
        return ((pictures.to(low.dtype) - low) / step).permute(0, 3, 1, 2)

    def linear(self, tokens: Tensor, layer: Linear) -> Tensor:
        return _ACTIVATIONS[layer.activation](F.linear(tokens, self.constant(layer.weight), self.constant(layer.bias)))

    def norm(self, tokens: Tensor, layer: Norm) -> Tensor:
        weight, bias = self.constant(layer.weight), self.constant(layer.bias)
        return F.layer_norm(tokens, weight.shape, weight, bias, layer.epsilon)

    def conv(self, maps: Tensor, layer: Conv) -> Tensor:
        weight, bias = self.constant(layer.weight), self.constant(layer.bias)
        return F.conv2d(maps, weight, bias, layer.stride, layer.padding, layer.dilation)

    def relu(self, values: Tensor) -> Tensor:
        return values.relu()

    def max_pool(self, maps: Tensor) -> Tensor:
        return F.max_pool2d(maps, 3, stride=2, padding=1)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, bias: Tensor | None = None) -> Tensor:
        query, key, value = (tokens.unflatten(2, (heads, -1)).transpose(1, 2) for tokens in (query, key, value))
        return F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2)

    def matmul(self, first: Tensor, second: Tensor) -> Tensor:
        return first @ second

    def unit(self, vectors: Tensor) -> Tensor:
        return F.normalize(vectors.float(), dim=-1).to(vectors.dtype)

    def transpose(self, values: Tensor, *order: int) -> Tensor:
        return values.permute(order)

    def reshape(self, values: Tensor, *shape: int) -> Tensor:
        return values.reshape([size or values.shape[axis] for axis, size in enumerate(shape)])

    def last_token(self, tokens: Tensor) -> Tensor:
        return tokens.narrow(1, -1, 1)

    def likeliest(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        chances, places = logits.softmax(-1, torch.float32).max(-1)
        return places, chances

    def onnx_logits(self, path: Path, maps: Tensor) -> Tensor:
        return self._graph(path)(maps, self.constant)
