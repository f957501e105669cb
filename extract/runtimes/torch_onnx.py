"""Run an ONNX file in torch, so that the OCR needs no second GPU runtime.

It knows the operators of opset 11 that RapidOCR's networks use, with the settings that they use.
Shapes and other whole numbers stay in numpy, so no step waits for the device.
"""

import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional as F

_AS_NUMBERS = ("Resize", "Clip", "Pow")  # the operators whose further inputs are settings


def _padded(maps: Tensor, kernel_shape: list[int], pads: list[int], auto_pad: bytes, value: float) -> tuple[Any, ...]:
    """The maps, and the padding that is still to be put on both sides."""
    if auto_pad == b"SAME_UPPER":  # for a stride of 1
        pads = [(size - 1) // 2 for size in kernel_shape] + [size // 2 for size in kernel_shape]
    top, left, bottom, right = pads or [0] * 4
    if (top, left) == (bottom, right):
        return maps, (top, left)
    return F.pad(maps, (left, right, top, bottom), value=value), 0


def _conv(maps: Tensor, weight: Tensor, bias: Tensor | None = None, **given: Any) -> Tensor:
    maps, padding = _padded(maps, given["kernel_shape"], given.get("pads", []), given.get("auto_pad", b""), 0)
    return F.conv2d(maps, weight, bias, given["strides"], padding, given["dilations"], given["group"])


def _max_pool(maps: Tensor, **given: Any) -> Tensor:
    maps, padding = _padded(maps, given["kernel_shape"], given.get("pads", []), given.get("auto_pad", b""), -torch.inf)
    return F.max_pool2d(maps, given["kernel_shape"], given["strides"], padding, ceil_mode=bool(given.get("ceil_mode")))


def _slice(values: Any, starts: np.ndarray, ends: np.ndarray, axes: np.ndarray, steps: Any = None) -> Any:
    for axis, start, end in zip(axes.tolist(), starts.tolist(), ends.tolist(), strict=True):
        if isinstance(values, np.ndarray):
            values = values[start:end]
        else:
            start, end, _ = slice(start, end).indices(values.shape[axis])
            values = values.narrow(axis, start, end - start)
    return values


def _reshape(values: Any, shape: np.ndarray) -> Any:
    return values.reshape([size or values.shape[axis] for axis, size in enumerate(shape.tolist())])


def _unsqueeze(values: Any, axes: list[int]) -> Any:
    return values.reshape(np.expand_dims(np.broadcast_to(0, values.shape), tuple(axes)).shape)


_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "AveragePool": lambda maps, kernel_shape, strides, **_: F.avg_pool2d(maps, kernel_shape, strides),
    "BatchNormalization": lambda maps, weight, bias, mean, variance, epsilon, **_: F.batch_norm(
        maps, mean, variance, weight, bias, eps=epsilon
    ),
    "Cast": lambda values, to: values.astype(helper.tensor_dtype_to_np_dtype(to)),
    "Clip": lambda values, low, high: values.clamp(low.item(), high.item()),
    "Concat": lambda *parts, axis: (torch.cat if isinstance(parts[0], Tensor) else np.concatenate)(parts, axis),
    "Conv": _conv,
    "ConvTranspose": lambda maps, weight, strides, **_: F.conv_transpose2d(maps, weight, stride=strides),
    "Div": operator.truediv,
    "Erf": torch.erf,
    "GlobalAveragePool": lambda maps: maps.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda values, alpha, beta: (alpha * values + beta).clamp(0, 1),
    "Identity": lambda values: values,
    "MatMul": operator.matmul,
    "MaxPool": _max_pool,
    "Mul": operator.mul,
    "Pow": lambda values, exponent: values ** exponent.item(),
    "ReduceMean": lambda values, axes, keepdims=1: values.mean(axes, bool(keepdims)),
    "Relu": torch.relu,
    "Reshape": _reshape,
    "Resize": lambda maps, _, scales, **__: F.interpolate(maps, scale_factor=scales[2:].tolist()),
    "Shape": lambda values: np.array(values.shape),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda values, **_: values.softmax(-1),
    "Sqrt": torch.sqrt,
    "Squeeze": lambda values, axes: values.squeeze(tuple(axes)),
    "Sub": operator.sub,
    "Transpose": lambda values, perm: values.permute(perm),
    "Unsqueeze": _unsqueeze,
}


def onnx_note(path: Path, key: str) -> str:
    return next(entry.value for entry in onnx.load(path).metadata_props if entry.key == key)


class OnnxGraph:
    """It ends before the last sigmoid or softmax."""

    def __init__(self, path: Path) -> None:
        graph = onnx.load(path).graph
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._input, self._steps = graph.input[0].name, []
        last = max(at for at, node in enumerate(graph.node) if node.op_type in ("Sigmoid", "Softmax"))
        for node in graph.node[:last]:
            settings = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
            if node.op_type == "Constant":
                self._constants[node.output[0]] = numpy_helper.to_array(settings["value"])
            elif node.op_type in ("Identity", "Reshape") and all(name in self._constants for name in node.input):
                self._constants[node.output[0]] = _OPERATORS[node.op_type](*map(self._constants.get, node.input))
            else:
                self._steps.append((node.op_type, list(node.input), node.output[0], settings))
        self._output = graph.node[last].input[0]
        self._last_use = {name: output for _, inputs, output, _ in self._steps for name in inputs}

    def __call__(self, maps: Tensor, on_device: Callable[[np.ndarray], Tensor]) -> Tensor:
        values: dict[str, Any] = {self._input: maps}

        def value(name: str, is_setting: bool) -> Any:
            if name not in self._constants:
                return values.get(name)
            constant = self._constants[name]
            return constant if is_setting or constant.dtype.kind != "f" else on_device(constant)

        for kind, inputs, output, settings in self._steps:
            given = [value(name, place > 0 and kind in _AS_NUMBERS) for place, name in enumerate(inputs)]
            values[output] = _OPERATORS[kind](*given, **settings)
            for name in inputs:  # a batch's maps would fill the device
                if self._last_use[name] == output:
                    values.pop(name, None)
        return values[self._output]
