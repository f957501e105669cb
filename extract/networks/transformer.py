"""The two halves of a transformer's layer. All values are B items x T tokens x C channels."""

from typing import NamedTuple

from ..runtimes.maths import Linear, Maths, Value
from .weights import Weights


class Attention(NamedTuple):
    query: Linear
    key: Linear
    value: Linear
    out: Linear
    heads: int

    @classmethod
    def read(cls, weights: Weights, name: str, heads: int) -> "Attention":
        query, key, value, out = (weights.linear(f"{name}.{part}_proj") for part in ("q", "k", "v", "out"))
        return cls(query, key, value, out, heads)

    def __call__(self, maths: Maths, queries: Value, keys: Value, values: Value, bias: Value | None = None) -> Value:
        mapped = maths.linear(queries, self.query), maths.linear(keys, self.key), maths.linear(values, self.value)
        return maths.linear(maths.attend(*mapped, self.heads, bias), self.out)


class Mlp(NamedTuple):
    up: Linear
    down: Linear

    @classmethod
    def read(cls, weights: Weights, name: str, activation: str) -> "Mlp":
        return cls(weights.linear(f"{name}.fc1", activation), weights.linear(f"{name}.fc2"))

    def __call__(self, maths: Maths, tokens: Value) -> Value:
        return maths.linear(maths.linear(tokens, self.up), self.down)
