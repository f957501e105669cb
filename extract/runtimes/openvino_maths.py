"""The networks' operations as nodes of an OpenVINO graph."""

import functools
from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np
import openvino
import openvino.opset15 as ops

from .maths import Conv, Graph, Linear, Norm, Value

_LAST_AXIS = np.array([-1])
_FEW = 32
_ACTIVATIONS = {
    None: lambda values: values,
    "relu": ops.relu,
    "gelu": functools.partial(ops.gelu, approximation_mode="erf"),
    "gelu_tanh": functools.partial(ops.gelu, approximation_mode="tanh"),
}


@functools.cache
def core() -> openvino.Core:
    """One for the life of the process. Each puts in a signal stack of its own, and when it is freed puts back the one
    that it found. Two that were freed in the wrong order would leave a freed stack, and the next signal would crash.
    """
    return openvino.Core()


def model_of(graph: Graph, as_convolutions: Container[str]) -> openvino.Model:
    """Its weights are not copied. The linear layers named in `as_convolutions` can then be put in eight bits."""
    items = -1 if graph.is_batched else 1
    inputs = [ops.parameter([items, *shape], dtype) for shape, dtype in graph.inputs]
    return openvino.Model(list(graph.forward(OpenVinoMaths(as_convolutions), *inputs)), inputs)


class OpenVinoMaths:
    def __init__(self, as_convolutions: Container[str]) -> None:
        self._as_convolutions = as_convolutions

    def constant(self, array: np.ndarray) -> Value:
        return openvino.op.Constant(np.ascontiguousarray(array), shared_memory=True)

    def for_each(self, items: Value, array: np.ndarray) -> Value:
        count = ops.gather(ops.shape_of(items), np.array([0]), 0)
        return ops.broadcast(self.constant(array), ops.concat([count, np.array(array.shape)], 0))

    def pixels(self, pictures: Value, mean: Sequence[float], deviation: Sequence[float]) -> Value:
        low, step = (self.constant(np.array(values, np.float32)[None, :, None, None]) for values in (mean, deviation))
        return (self.transpose(ops.convert(pictures, np.float32), 0, 3, 1, 2) - low) / step

    def linear(self, tokens: Value, layer: Linear) -> Value:
        if layer.name not in self._as_convolutions:
            products = ops.matmul(tokens, self.constant(layer.weight), False, True)
            return _ACTIVATIONS[layer.activation](products + self.constant(layer.bias))
        # Without VNNI, OpenVINO's 8-bit matrix product is no faster than float32, but its convolution is.
        maps = self.transpose(ops.unsqueeze(tokens, 1), 0, 3, 1, 2)
        maps = self.conv(maps, Conv(layer.name, layer.weight[..., None, None], layer.bias))
        # With AVX2, tanh is three times as slow as erf, and the two GELUs differ by far less than a byte's step.
        maps = _ACTIVATIONS["gelu" if layer.activation == "gelu_tanh" else layer.activation](maps)
        return ops.squeeze(self.transpose(maps, 0, 2, 3, 1), 1)

    def norm(self, tokens: Value, layer: Norm) -> Value:
        standard = ops.mvn(tokens, _LAST_AXIS, True, layer.epsilon, "inside_sqrt")
        return standard * self.constant(layer.weight) + self.constant(layer.bias)

    def conv(self, maps: Value, layer: Conv) -> Value:
        geometry = ([size] * 2 for size in (layer.stride, layer.padding, layer.padding, layer.dilation))
        products = ops.convolution(maps, self.constant(layer.weight), *geometry, name=layer.name)
        return products + self.constant(layer.bias[None, :, None, None])

    def relu(self, values: Value) -> Value:
        return ops.relu(values)

    def max_pool(self, maps: Value) -> Value:
        return openvino.opset1.max_pool(maps, [2, 2], [1, 1], [1, 1], [3, 3])

    def attend(self, query: Value, key: Value, value: Value, heads: int, bias: Value | None = None) -> Value:
        """Written out, it is fused better than OpenVINO's own operation, which copies the keys."""
        size = query.get_output_partial_shape(0)[2].get_length() // heads
        query, key, value = (
            self.transpose(self.reshape(tokens, 0, 0, heads, size), 0, 2, 1, 3)
            for tokens in (query * np.array([size**-0.5], np.float32), key, value)
        )
        scores = ops.matmul(query, key, False, True)
        mixed = self.matmul(ops.softmax(scores if bias is None else scores + bias, -1), value)
        return self.reshape(self.transpose(mixed, 0, 2, 1, 3), 0, 0, heads * size)

    def matmul(self, first: Value, second: Value) -> Value:
        return ops.matmul(first, second, False, False)

    def unit(self, vectors: Value) -> Value:
        return ops.normalize_l2(vectors, _LAST_AXIS, 1e-12, "max")

    def transpose(self, values: Value, *order: int) -> Value:
        return ops.transpose(values, np.array(order))

    def reshape(self, values: Value, *shape: int) -> Value:
        return ops.reshape(values, np.array(shape), special_zero=True)

    def last_token(self, tokens: Value) -> Value:
        return ops.gather(tokens, _LAST_AXIS, 1)

    def likeliest(self, logits: Value) -> tuple[Value, Value]:
        """A search through thousands of logits is slow, so it is made among the highest of each few."""
        count = logits.get_output_partial_shape(0)[2].get_length()
        few = max(size for size in range(1, _FEW + 1) if count % size == 0)
        table = self.reshape(logits, 0, 0, few, count // few)
        best = ops.topk(ops.reduce_max(table, np.array([2])), 1, -1, "max", "none")
        column = best.output(1)
        row = ops.topk(ops.squeeze(ops.gather(table, column, 3, batch_dims=2), 3), 1, -1, "max", "none").output(1)
        places = ops.add(ops.multiply(row, np.array([count // few], np.int32)), column)
        odds = ops.reduce_sum(ops.exp(ops.subtract(logits, best.output(0))), _LAST_AXIS)
        return ops.squeeze(places, -1), ops.divide(np.ones(1, np.float32), odds)

    def onnx_logits(self, path: Path, maps: Value) -> Value:
        model = core().read_model(path)
        for consumer in model.get_parameters()[0].output(0).get_target_inputs():
            consumer.replace_source_output(maps.output(0))
        last = [node for node in model.get_ordered_ops() if node.get_type_name() in ("Sigmoid", "Softmax")][-1]
        return last.input_value(0).get_node()
