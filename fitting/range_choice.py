"""Choose the steps and zeros with which a layer's input becomes bytes. N calls, C channels.

A small step rounds finely but clips what it has not seen, and steps that differ much between channels
coarsen the weights, into which they are folded. Of a few ways to set them, the one is taken whose three
errors add up to least, with the clipping measured on other calls than those that set it.
"""

import itertools
from typing import NamedTuple

import numpy as np

from coatt.extract.runtimes.eight_bits import TOP_LEVEL, TOP_WEIGHT, Range

_FLOORS = (0.3, 0.6, 0.85, 0.97, 0.997)  # the quantile of the channels' steps that every channel gets at least
_HEADROOMS = (0.8, 1.0, 1.25, 1.6, 2.2, 3.0, 4.5)
_LEAST_STEP = 1e-7
_NEAR_THE_EXTREME = 4  # values of a call that are taken to be clipped as much as its highest or lowest


class Seen(NamedTuple):
    """N x C each: of a layer's input, over the places of each call."""

    lowest: np.ndarray
    highest: np.ndarray
    mean: np.ndarray
    mean_square: np.ndarray
    places: np.ndarray
    sample: np.ndarray  # a value from one of the places

    @classmethod
    def of_call(cls, maps: np.ndarray, number: int) -> "Seen":
        values = maps[0].reshape(maps.shape[1], -1)
        places = np.full(len(values), values.shape[1], np.float32)
        mean_square = np.einsum("cp,cp->c", values, values) / places
        sample = values[
            np.arange(len(values)), np.random.default_rng(number).integers(values.shape[1], size=len(values))
        ]
        return cls(values.min(1), values.max(1), values.mean(1), mean_square, places, sample)

    def take(self, calls: slice) -> "Seen":
        return Seen(*(values[calls] for values in self))

    def overall(self, values: np.ndarray) -> np.ndarray:
        return np.average(values, axis=0, weights=self.places)


def _range(seen: Seen, floor: float, headroom: float, by_weight: np.ndarray) -> Range:
    low, high = seen.lowest.min(0).clip(max=0), seen.highest.max(0).clip(min=0)
    needed = (headroom * (high - low) / TOP_LEVEL).clip(min=_LEAST_STEP)
    steps = np.maximum(needed * by_weight, np.quantile(needed * by_weight, floor)) / by_weight
    # Spare levels go to each side in the layer's usual proportion, so none lie below a ReLU's zero.
    below = low.sum() / min(low.sum() - high.sum(), -_LEAST_STEP)
    zeros = -low / steps + below * (TOP_LEVEL - (high - low) / steps)
    steps, zeros, _ = Range.unpacked(Range(steps, zeros, zeros).packed())
    return Range(steps, zeros, seen.overall(seen.mean) / steps + zeros)


def choose_range(seen: Seen, weights: np.ndarray) -> tuple[Range, float]:
    """With the expected error of the layer's outputs, as a share of their deviation."""
    weights = weights.reshape(*weights.shape[:2], -1)
    largest, reach = np.abs(weights).max(2), np.square(weights).sum((0, 2))
    variance = (seen.overall(seen.mean_square) - seen.overall(seen.mean) ** 2).clip(min=0)
    halves = seen.take(slice(0, None, 2)), seen.take(slice(1, None, 2))

    def squared_error(way: tuple[float, float, np.ndarray]) -> float:
        steps = _range(seen, *way).steps
        weight_steps = (largest * steps).max(1) / TOP_WEIGHT
        of_weights = np.sum(weight_steps**2) / 12 * weights.shape[2] * np.sum(variance / steps**2)
        # Measured, since most of a sparse layer's values are zeros, which any step rounds exactly.
        of_values = np.square(seen.sample - steps * np.rint(seen.sample / steps)).mean(0) @ reach
        clipping = [_clipping(other, _range(own, *way)) @ reach for own, other in (halves, halves[::-1])]
        return float(of_weights + of_values + np.mean(clipping))

    column = largest.max(0).clip(min=1e-3 * largest.max())
    best = min(itertools.product(_FLOORS, _HEADROOMS, (np.ones_like(column), column)), key=squared_error)
    return _range(seen, *best), (squared_error(best) / float(reach @ variance)) ** 0.5


def _clipping(seen: Seen, span: Range) -> np.ndarray:
    """C: the mean squared error."""
    above = (seen.highest - (TOP_LEVEL - span.zeros) * span.steps).clip(min=0)
    below = (-span.zeros * span.steps - seen.lowest).clip(min=0)
    return _NEAR_THE_EXTREME * (above**2 + below**2).sum(0) / seen.places.sum(0)
