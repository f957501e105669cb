"""Match a statement's words with an ad's printed text, forgiving the odd misread letter."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from ...data.labels.statements import words


@functools.lru_cache(maxsize=200_000)
def _trigrams(word: str) -> frozenset[str]:
    return frozenset(f" {word} "[at : at + 3] for at in range(len(word)))


def _incidence(rows: Sequence[Sequence[int]], columns: int) -> sparse.csr_array:
    starts = np.cumsum([0, *map(len, rows)])
    marks = np.fromiter((column for row in rows for column in row), np.int64, starts[-1])
    return sparse.csr_array((np.ones(len(marks), np.float32), marks, starts), shape=(len(rows), columns))


def match_printed(printed: Sequence[str], statements: Sequence[str], rarity: Callable[[str], float]) -> np.ndarray:
    """Ads x statements: how much of each statement is printed on each ad, with rare words counting most."""
    column: dict[str, int] = defaultdict(lambda: len(column))
    said = _incidence([sorted({column[word] for word in words(text)}) for text in statements], len(column) or 1)
    if not column:
        return np.zeros((len(printed), len(statements)), np.float32)
    trigram: dict[str, int] = defaultdict(lambda: len(trigram))
    spelling = _incidence([[trigram[gram] for gram in _trigrams(word)] for word in column], len(trigram))
    printed_words = [set(words(text)) for text in printed]
    grams = [trigram.keys() & frozenset().union(*map(_trigrams, found)) for found in printed_words]
    shown = _incidence([[trigram[gram] for gram in found] for found in grams], len(trigram))
    # Cubing the share of a word's trigrams that the ad shows keeps near misses and drops chance overlaps.
    present = ((spelling @ shown.T.toarray()) / spelling.sum(1)[:, None]) ** 3
    weight = np.array([rarity(word) ** 2 for word in column], np.float32)
    per_statement = (said @ (weight[:, None] * present)).T / np.sqrt(said @ weight).clip(min=0.1)
    return (per_statement / (np.array(list(map(len, printed_words)))[:, None] + 3) ** 0.25).astype(np.float32)
