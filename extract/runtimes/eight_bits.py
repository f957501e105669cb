"""Put the convolutions of an OpenVINO graph in eight bits, which halves their time.

Each input channel has a fixed step and zero, which ship with coatt: `fitting/ranges.py` measures them.
So nothing depends on the other ads, and channels that are far larger than the rest cost no precision.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openvino
import openvino.opset15 as ops

FOLDER = Path(__file__).with_name("ranges")
TOP_LEVEL, TOP_WEIGHT = 255, 127
_CODES_PER_DOUBLING, _CODE_OF_ONE = 8, 216  # steps are kept as bytes, from 2^-27 to 2^5


class Range(NamedTuple):
    """For each channel of a layer's input, which becomes the byte `value / step + zero`."""

    steps: np.ndarray
    zeros: np.ndarray
    means: np.ndarray  # of the bytes

    @classmethod
    def unpacked(cls, packed: np.ndarray) -> "Range":
        codes, zeros, means = packed.astype(np.float32)
        return cls(np.exp2((codes - _CODE_OF_ONE) / _CODES_PER_DOUBLING), zeros, means)

    def packed(self) -> np.ndarray:
        codes = np.log2(self.steps) * _CODES_PER_DOUBLING + _CODE_OF_ONE
        return np.stack([codes, self.zeros, self.means]).round().clip(0, 255).astype(np.uint8)


def write_ranges(path: Path, ranges: Mapping[str, Range]) -> None:
    """In one array, so that layers which share a range take its room once."""
    ends = np.cumsum([len(span.steps) for span in ranges.values()])
    packed = np.hstack([span.packed() for span in ranges.values()])
    np.savez_compressed(path, allow_pickle=False, layers=np.array(list(ranges), bytes), ends=ends, packed=packed)


def shipped_ranges(network: str) -> dict[str, Range]:
    """By layer. A network or layer that has none runs in floating point."""
    if not (path := FOLDER / f"{network}.npz").is_file():
        return {}
    with np.load(path) as arrays:
        spans = map(Range.unpacked, np.hsplit(arrays["packed"], arrays["ends"][:-1]))
        return dict(zip(arrays["layers"].astype(str).tolist(), spans, strict=True))


def convolutions(model: openvino.Model) -> dict[str, openvino.Node]:
    """Those that can be put in eight bits."""
    found = (node for node in model.get_ordered_ops() if node.get_type_name() == "Convolution")
    return {node.friendly_name: node for node in found if node.get_attributes()["auto_pad"] == "explicit"}


def weights_of(convolution: openvino.Node) -> np.ndarray:
    return convolution.input_value(1).get_node().data


def quantise(model: openvino.Model, ranges: Mapping[str, Range]) -> None:
    for name, node in convolutions(model).items():
        if name in ranges:
            node.output(0).replace(_in_eight_bits(node, ranges[name]).output(0))


def _in_eight_bits(convolution: openvino.Node, span: Range) -> openvino.Node:
    maps, geometry = convolution.input_value(0), convolution.get_attributes()
    before, after = geometry["pads_begin"], geometry["pads_end"]
    if span.zeros.any() and any([*before, *after]):  # the convolution would pad with the lowest value
        maps = ops.pad(maps, np.array([0, 0, *before]), np.array([0, 0, *after]), "constant").output(0)
        before = after = [0, 0]
    rounded, scales, shifts = _rounded(weights_of(convolution), span)
    weights = ops.convert(openvino.op.Constant(rounded, shared_memory=True), np.float32) * scales.reshape(-1, 1, 1, 1)
    products = ops.convolution(
        _as_bytes(maps, span), weights, geometry["strides"], before, after, geometry["dilations"]
    )
    return products + _by_channel(shifts)


def _as_bytes(maps: openvino.Output, span: Range) -> openvino.Node:
    """Rounding that the layer before cannot do is arranged so that OpenVINO keeps the channels last."""
    source = maps.get_node()
    if source.get_type_name() == "Transpose":  # of tokens
        return ops.transpose(_levels(source.input_value(0), span, (1, 1, 1, -1)), source.input_value(1))
    if (
        len(maps.get_target_inputs()) > 1
    ):  # rounding by itself would lay them out anew, so it follows a step of no effect
        maps = ops.maximum(maps, _by_channel(-span.zeros * span.steps)).output(0)
    return _levels(maps, span, (1, -1, 1, 1))


def _levels(values: openvino.Output, span: Range, shape: tuple[int, ...]) -> openvino.Node:
    low, high = (((level - span.zeros) * span.steps).reshape(shape) for level in (0, TOP_LEVEL))
    return ops.fake_quantize(values, low, high, _by_channel([0]), _by_channel([TOP_LEVEL]), TOP_LEVEL + 1)


def _rounded(weights: np.ndarray, span: Range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights for bytes; and for each output their scale, and the shift that makes it exact for the mean input."""
    steps, zeros, means = (np.repeat(values, weights[0, 0].size) for values in span)
    rows = weights.reshape(len(weights), -1) * steps
    exact = np.einsum("oi,i->o", rows, means - zeros)
    scales = np.maximum(np.maximum(rows.max(1), -rows.min(1)), np.float32(1e-20)) / np.float32(TOP_WEIGHT)
    np.rint(np.multiply(rows, 1 / scales[:, None], out=rows), out=rows)
    return rows.astype(np.int8).reshape(weights.shape), scales, exact - scales * np.einsum("oi,i->o", rows, means)


def _by_channel(values: np.ndarray | list[int]) -> np.ndarray:
    return np.asarray(values, np.float32).reshape(1, -1, 1, 1)
