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


class WordMatcher:
    """Made once for some statements, it meets any number of ads."""

    def __init__(self, statements: Sequence[str], rarity: Callable[[str], float]) -> None:
        column: dict[str, int] = defaultdict(lambda: len(column))
        self._trigram: dict[str, int] = defaultdict(lambda: len(self._trigram))
        columns = [sorted({column[word] for word in words(text)}) for text in statements]
        trigrams = [[self._trigram[gram] for gram in _trigrams(word)] for word in column]
        self._said, self._spelling = _incidence(columns, len(column)), _incidence(trigrams, len(self._trigram))
        self._weights = np.array([rarity(word) ** 2 for word in column], np.float32)
        self._word_sizes, self._sizes = self._spelling.sum(1), np.sqrt(self._said @ self._weights).clip(min=0.1)

    def __call__(self, printed: Sequence[str]) -> np.ndarray:
        """Ads x statements: how much of each statement is printed on each ad, with rare words counting most."""
        printed_words = [set(words(text)) for text in printed]
        shown = np.zeros((len(self._trigram), len(printed)), np.float32)
        for ad, found in enumerate(printed_words):
            grams = self._trigram.keys() & frozenset().union(*map(_trigrams, found))
            shown[[self._trigram[gram] for gram in grams], ad] = 1
        # Cubing the share of a word's trigrams that the ad shows keeps near misses and drops chance overlaps.
        present = ((self._spelling @ shown) / self._word_sizes[:, None]) ** 3
        per_statement = (self._said @ (self._weights[:, None] * present)).T / self._sizes
        return (per_statement / (np.array(list(map(len, printed_words)))[:, None] + 3) ** 0.25).astype(np.float32)


def match_printed(printed: Sequence[str], statements: Sequence[str], rarity: Callable[[str], float]) -> np.ndarray:
    return WordMatcher(statements, rarity)(printed)
