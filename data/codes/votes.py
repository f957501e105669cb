"""What Pitt's annotators say of each ad, code by code. N ads, K codes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..labels.annotations import Annotations
from .codebooks import SENTIMENTS, TOPICS


class Coded(NamedTuple):
    shares: np.ndarray  # N x K: of the annotators who chose the code
    marks: np.ndarray  # N x K: whether the ad counts as having it
    known: np.ndarray | None = None  # N x K: what was coded at all; without it, an ad with no mark calibrates nothing

    def take(self, rows: np.ndarray) -> "Coded":
        return Coded(self.shares[rows], self.marks[rows], None if self.known is None else self.known[rows])


def symbol_marks(notes: Annotations, ads: Sequence[str], names: Sequence[str]) -> Coded:
    marks = notes.marks(ads, names)
    return Coded(marks, marks > 0)


def topic_votes(notes: Annotations, ads: Sequence[str]) -> Coded:
    """An ad has the topic that more than half of its annotators chose."""
    counts, annotators = _counts(notes.topic_votes, ads, len(TOPICS.prompts))
    return Coded(counts / annotators, 2 * counts > annotators)


def sentiment_votes(notes: Annotations, ads: Sequence[str]) -> Coded:
    """An ad has the sentiments that two annotators or more chose."""
    counts, annotators = _counts(notes.sentiment_votes, ads, len(SENTIMENTS.prompts))
    return Coded(counts / annotators, counts >= 2)


def _counts(votes: Mapping[str, list[list[int]]], ads: Sequence[str], codes: int) -> tuple[np.ndarray, np.ndarray]:
    counts, annotators = np.zeros((len(ads), codes), np.float32), np.ones((len(ads), 1), np.float32)
    for row, ad in enumerate(ads):
        annotators[row] = len(votes.get(ad, ())) or 1
        for chosen in votes.get(ad, ()):
            counts[row, [code - 1 for code in chosen if 1 <= code <= codes]] += 1
    return counts, annotators
