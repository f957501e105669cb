"""Weigh named kinds of evidence by a section of the shipped weights."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...data.shipped.weights import Shipped

Evidence = Mapping[str, np.ndarray]  # a value for each candidate, by the kind's name


def by_kind(candidates: Sequence[Mapping[str, float]]) -> Evidence:
    return {name: np.array([one[name] for one in candidates], np.float32) for name in candidates[0]}


class Scales:
    def __init__(self, shipped: Shipped, section: str) -> None:
        numbers = shipped.numbers(section)
        self._names, self._by_fit = list(numbers), np.array(list(numbers.values()))

    def weigh(self, evidence: Evidence, shares: np.ndarray) -> np.ndarray:
        """For one ad, whose `shares` of the fits are given."""
        values = np.broadcast_arrays(*(evidence[name] for name in self._names))
        return (self._by_fit @ shares) @ np.array(values)
