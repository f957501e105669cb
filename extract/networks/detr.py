"""DETR: a ResNet, and a transformer whose queries find objects. B pictures, T cells of the map, Q queries."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...data.codes.coder import sigmoid
from ..runtimes.maths import Conv, Maths, Norm, Value
from .detr_backbones import read_backbone
from .resnet import Block, through
from .transformer import Attention, Mlp
from .weights import Weights

_DEFAULTS: dict[str, Any] = {
    "encoder_layers": 6,
    "decoder_layers": 6,
    "encoder_attention_heads": 8,
    "decoder_attention_heads": 8,
    "activation_function": "relu",
}
_EPSILON = 1e-5


class _Layer(NamedTuple):
    attention: Attention
    attention_norm: Norm
    mlp: Mlp
    last_norm: Norm
    to_cells: tuple[Attention, Norm] | None  # the decoder's

    def __call__(self, maths: Maths, tokens: Value, positions: Value, *placed_and_plain_cells: Value) -> Value:
        placed = tokens + positions
        tokens = maths.norm(tokens + self.attention(maths, placed, placed, tokens), self.attention_norm)
        if self.to_cells:
            attention, norm = self.to_cells
            tokens = maths.norm(tokens + attention(maths, tokens + positions, *placed_and_plain_cells), norm)
        return maths.norm(tokens + self.mlp(maths, tokens), self.last_norm)


def _layers(weights: Weights, half: str) -> list[_Layer]:
    config = _DEFAULTS | weights.config

    def attention(name: str) -> tuple[Attention, Norm]:
        heads = config[f"{half}_attention_heads"]
        return Attention.read(weights, name, heads), weights.norm(f"{name}_layer_norm", _EPSILON)

    return [
        _Layer(
            *attention(f"{name}.self_attn"),
            Mlp.read(weights, name, config["activation_function"]),
            weights.norm(f"{name}.final_layer_norm", _EPSILON),
            attention(f"{name}.encoder_attn") if half == "decoder" else None,
        )
        for name in (f"model.{half}.layers.{number}" for number in range(config[f"{half}_layers"]))
    ]


class DetrNetwork:
    def __init__(self, weights: Weights, statistics: Sequence[Sequence[float]]) -> None:
        weights.require(weights.config, position_embedding_type="sine")
        self._projection = Conv(*weights.linear("model.input_projection")[:3])
        self._backbone, self._statistics = read_backbone(weights), statistics
        self._encoder, self._decoder = _layers(weights, "encoder"), _layers(weights, "decoder")
        self._queries = weights["model.query_position_embeddings.weight"]
        self._blank_queries = np.zeros_like(self._queries)
        self._norm = weights.norm("model.decoder.layernorm", _EPSILON)
        self._classes = weights.linear("class_labels_classifier")
        self._corners = [weights.linear(f"bbox_predictor.layers.{number}") for number in range(3)]
        strides = [conv.stride for block in self._backbone if isinstance(block, Block) for conv in block.convs]
        self.stride, self.width = 4 * int(np.prod(strides)), self._queries.shape[1]

    def __call__(self, maths: Maths, pictures: Value, positions: Value) -> list[Value]:
        """The ResNet's map as B x T x channels, and B x Q x width states. `positions` are the cells'."""
        maps = through(maths, self._backbone, maths.pixels(pictures, *self._statistics))
        features, cells = (
            maths.transpose(maths.reshape(values, 0, 0, -1), 0, 2, 1)
            for values in (maps, maths.conv(maps, self._projection))
        )
        for layer in self._encoder:
            cells = layer(maths, cells, positions)
        queries, placed = maths.for_each(cells, self._blank_queries), cells + positions
        for layer in self._decoder:
            queries = layer(maths, queries, maths.constant(self._queries), placed, cells)
        return [features, maths.norm(queries, self._norm)]

    def objects(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each query's box, and the chance that it holds an object.

        In float32, since half precision would place a box no finer than 1/256 of the picture.
        """
        logits, hidden = states @ self._classes.weight.T + self._classes.bias, states
        for layer in self._corners:
            outputs = hidden @ layer.weight.T + layer.bias
            hidden = outputs.clip(min=0)
        centres, sizes = np.split(sigmoid(outputs), 2, axis=1)
        odds = np.exp(logits - logits.max(1, keepdims=True))  # the last class is "no object"
        return np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1), 1 - odds[:, -1] / odds.sum(1)


@functools.cache
def cell_positions(rows: int, columns: int, width: int) -> np.ndarray:
    """1 x T x width: waves along each side, the sine and cosine of each length in turn."""
    lengths = 10_000 ** (np.arange(0, width // 2, 2) / (width // 2))
    places = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns)
    angles = 2 * np.pi * places[..., None] / lengths
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(1, -1, width).astype(np.float32)
