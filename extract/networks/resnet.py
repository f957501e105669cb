"""A ResNet's blocks, with each batch norm folded into its convolution."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..runtimes.maths import Conv, Maths, Value


def folded(
    conv: Conv, weight: np.ndarray, bias: np.ndarray, mean: np.ndarray, variance: np.ndarray, epsilon: float
) -> Conv:
    scale = weight / np.sqrt(variance + np.float32(epsilon))
    return conv._replace(weight=conv.weight * scale[:, None, None, None], bias=(conv.bias - mean) * scale + bias)


class Stem(NamedTuple):
    conv: Conv

    def __call__(self, maths: Maths, maps: Value) -> Value:
        return maths.max_pool(maths.relu(maths.conv(maps, self.conv)))


class Block(NamedTuple):
    convs: Sequence[Conv]
    shortcut: Conv | None

    def __call__(self, maths: Maths, maps: Value) -> Value:
        inner = maps
        for conv in self.convs[:-1]:
            inner = maths.relu(maths.conv(inner, conv))
        return maths.relu(
            maths.conv(inner, self.convs[-1]) + (maths.conv(maps, self.shortcut) if self.shortcut else maps)
        )


def through(maths: Maths, blocks: Sequence[Stem | Block], maps: Value) -> Value:
    for block in blocks:
        maps = block(maths, maps)
    return maps
