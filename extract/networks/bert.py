"""A BERT, such as MiniLM. B texts, T tokens, C channels."""

from typing import Any, NamedTuple

import numpy as np

from ..runtimes.maths import Maths, Norm, Value
from .transformer import Attention, Mlp
from .weights import Weights

_DEFAULTS: dict[str, Any] = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "hidden_act": "gelu",
    "layer_norm_eps": 1e-12,
}


class _Layer(NamedTuple):
    attention: Attention
    first_norm: Norm
    mlp: Mlp
    second_norm: Norm


class BertNetwork:
    def __init__(self, weights: Weights) -> None:
        self._weights, self._config = weights, _DEFAULTS | weights.config
        weights.require(self._config, position_embedding_type="absolute", is_decoder=False)
        self._prefix = "bert." if "bert.embeddings.word_embeddings.weight" in weights else ""  # saved with a head
        positions, kinds = (
            weights[f"{self._prefix}embeddings.{name}_embeddings.weight"] for name in ("position", "token_type")
        )
        self.positions = positions + kinds[0]
        self._first_norm = self._norm(f"{self._prefix}embeddings")
        self._layers = [
            self._layer(f"{self._prefix}encoder.layer.{at}") for at in range(self._config["num_hidden_layers"])
        ]

    def _norm(self, name: str) -> Norm:
        return self._weights.norm(f"{name}.LayerNorm", self._config["layer_norm_eps"])

    def _layer(self, name: str) -> _Layer:
        linear = self._weights.linear
        query, key, value = (linear(f"{name}.attention.self.{part}") for part in ("query", "key", "value"))
        return _Layer(
            Attention(query, key, value, linear(f"{name}.attention.output.dense"), self._config["num_attention_heads"]),
            self._norm(f"{name}.attention.output"),
            Mlp(linear(f"{name}.intermediate.dense", self._config["hidden_act"]), linear(f"{name}.output.dense")),
            self._norm(f"{name}.output"),
        )

    def look_up(self, tokens: np.ndarray) -> np.ndarray:
        """B x T x C."""
        words = self._weights.rows(f"{self._prefix}embeddings.word_embeddings.weight", tokens)
        return words + self.positions[: tokens.shape[1]]

    def __call__(self, maths: Maths, tokens: Value, padding: Value) -> list[Value]:
        """Each token's state. `padding` is B x 1 x 1 x T, and far below 0 where there is no token."""
        tokens = maths.norm(tokens, self._first_norm)
        for layer in self._layers:
            tokens = maths.norm(tokens + layer.attention(maths, tokens, tokens, tokens, padding), layer.first_norm)
            tokens = maths.norm(tokens + layer.mlp(maths, tokens), layer.second_norm)
        return [tokens]
