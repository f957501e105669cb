"""SigLIP's two towers. B items, T tokens or patches, R boxes, C channels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...data.pictures.geometry import covered, grid_cells
from ...data.store.parts import CELLS_A_SIDE
from ..runtimes.maths import Conv, Linear, Maths, Norm, Value
from .transformer import Attention, Mlp
from .weights import Weights

# What a config leaves out is as in the base model.
_DEFAULTS = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
}


class _Layer(NamedTuple):
    first_norm: Norm
    attention: Attention
    second_norm: Norm
    mlp: Mlp

    def __call__(self, maths: Maths, tokens: Value, last_alone: bool = False) -> Value:
        seen = maths.norm(tokens, self.first_norm)
        tokens, queries = (maths.last_token(tokens), maths.last_token(seen)) if last_alone else (tokens, seen)
        tokens = tokens + self.attention(maths, queries, seen, seen)
        return tokens + self.mlp(maths, maths.norm(tokens, self.second_norm))


def _layers(weights: Weights, tower: str, config: dict[str, Any]) -> list[_Layer]:
    return [
        _Layer(
            weights.norm(f"{name}.layer_norm1", config["layer_norm_eps"]),
            Attention.read(weights, f"{name}.self_attn", config["num_attention_heads"]),
            weights.norm(f"{name}.layer_norm2", config["layer_norm_eps"]),
            Mlp.read(weights, f"{name}.mlp", config["hidden_act"]),
        )
        for name in (f"{tower}.encoder.layers.{number}" for number in range(config["num_hidden_layers"]))
    ]


class TextNetwork:
    def __init__(self, weights: Weights) -> None:
        config = _DEFAULTS | weights.config.get("text_config", {})
        self._weights, self.positions = weights, weights["text_model.embeddings.position_embedding.weight"]
        self._layers = _layers(weights, "text_model", config)
        self._norm = weights.norm("text_model.final_layer_norm", config["layer_norm_eps"])
        self._head = weights.linear("text_model.head")

    def look_up(self, tokens: np.ndarray) -> np.ndarray:
        """B x T x C. The vocabulary is most of the file, and only these rows of it are read."""
        return self._weights.rows("text_model.embeddings.token_embedding.weight", tokens) + self.positions

    def __call__(self, maths: Maths, tokens: Value) -> list[Value]:
        """B x 1 x C. It was trained with no mask, and reads its last position."""
        for layer in self._layers:
            tokens = layer(maths, tokens, last_alone=layer is self._layers[-1])
        return [maths.linear(maths.norm(tokens, self._norm), self._head)]


class ImageNetwork:
    def __init__(self, weights: Weights, statistics: Sequence[Sequence[float]], boxes: int, side: int = 0) -> None:
        """`side` is for smaller pictures than it was trained on."""
        config = _DEFAULTS | {"image_size": 224} | weights.config.get("vision_config", {})
        patches = weights.linear("vision_model.embeddings.patch_embedding")
        self._patches, self._statistics = Conv(*patches[:3], stride=patches.weight.shape[-1]), statistics
        self.side = min(side or config["image_size"], config["image_size"])
        self.patches_a_side = self.side // self._patches.stride
        self._positions = _resampled(weights["vision_model.embeddings.position_embedding.weight"], self.patches_a_side)
        self._layers = _layers(weights, "vision_model", config)
        self._norm = weights.norm("vision_model.post_layernorm", config["layer_norm_eps"])
        self._head = _Head(weights, config, boxes)
        shares = covered(grid_cells(CELLS_A_SIDE), self.patches_a_side)
        self._cell_shares = shares / shares.sum(1, keepdims=True)

    def __call__(self, maths: Maths, pictures: Value, log_shares: Value) -> list[Value]:
        """B x R x C for the boxes, given the B x 1 x R x T share of each patch that is inside; and B x 64 x C cells."""
        maps = maths.conv(maths.pixels(pictures, *self._statistics), self._patches)
        patches = maths.transpose(maths.reshape(maps, 0, 0, -1), 0, 2, 1) + maths.constant(self._positions)
        for layer in self._layers:
            patches = layer(maths, patches)
        boxes, alone = self._head(maths, maths.norm(patches, self._norm), log_shares)
        return [boxes, maths.matmul(maths.constant(self._cell_shares), maths.unit(alone))]


class _Head:
    def __init__(self, weights: Weights, config: dict[str, Any], boxes: int) -> None:
        name = "vision_model.head"
        joined = (np.split(weights[f"{name}.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
        query, self._key, self._value = map(Linear, (f"{name}.{part}" for part in "qkv"), *joined)
        self._queries = np.tile(weights[f"{name}.probe"][0] @ query.weight.T + query.bias, (boxes, 1))
        self._heads, self._norm = (
            config["num_attention_heads"],
            weights.norm(f"{name}.layernorm", config["layer_norm_eps"]),
        )
        self._for_boxes = [
            weights.linear(f"{name}.attention.out_proj"),
            *Mlp.read(weights, f"{name}.mlp", config["hidden_act"]),
        ]
        # Under names of their own, since the many patches are worth eight bits and the few boxes are not.
        self._for_patches = [layer._replace(name=f"{layer.name} for patches") for layer in self._for_boxes]

    def __call__(self, maths: Maths, patches: Value, log_shares: Value) -> tuple[Value, Value]:
        """The model's own attention pools the patches inside each box, so the whole picture gets its usual embedding.

        Each patch is also embedded as if the head attended to it alone. That tells where a thing is far
        better than pooling does, which mixes in the whole picture.
        """
        keys, values = maths.linear(patches, self._key), maths.linear(patches, self._value)
        pooled = maths.attend(maths.for_each(patches, self._queries), keys, values, self._heads, log_shares)
        return self._embedded(maths, pooled, *self._for_boxes), self._embedded(maths, values, *self._for_patches)

    def _embedded(self, maths: Maths, pooled: Value, out: Linear, up: Linear, down: Linear) -> Value:
        tokens = maths.linear(pooled, out)
        return tokens + Mlp(up, down)(maths, maths.norm(tokens, self._norm))


def _resampled(positions: np.ndarray, side: int) -> np.ndarray:
    """T x C embeddings of a square grid, for a grid of another `side`."""
    if len(positions) == side**2:
        return positions
    import cv2

    grid = positions.reshape(-1, round(len(positions) ** 0.5), positions.shape[1])
    channels = [cv2.resize(grid[..., at], (side, side), interpolation=cv2.INTER_CUBIC) for at in range(grid.shape[2])]
    return np.stack(channels, axis=-1).reshape(side**2, -1)
