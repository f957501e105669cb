"""Find the copies and variants of each creative: resized, recompressed, cropped, or with another price.

Embeddings only propose pairs, since two ads of one template are nearer than an ad and its crop.
Their thumbnails and their print decide. N ads, P pairs.
"""

from typing import NamedTuple

import numpy as np

from ..process import start_computing
from ..store.ads import IndexedAds
from ..text.print_changes import Change, are_unrelated, print_change, printed_prices
from .lookalikes import firsts_of, merged
from .neighbours import Neighbours
from .overlay import changed_as_they_lie, changed_once_fitted

_NEIGHBOURS, _FITTED_NEIGHBOURS = 10, 3
_LEAST_COSINE, _LEAST_COSINE_OF_THE_NEAREST = 0.68, 0.55
# The share of the picture that may differ, as far as the print explains it.
_MOST_CHANGED = {Change.NONE: 0.015, Change.ADDED: 0.05, Change.PRICE: 0.11}
_SAME_PICTURE = 0.005  # whatever the print, since that of a small copy is often misread
_LOST_IN_CROPPING = 0.025  # a crop's thumbnail has finer detail
_CROPPED_FROM = 0.04  # a gain in agreement by fitting
_HASH_BITS = 12  # of 256, for a store with no thumbnails


def first_copies(store: IndexedAds, rows: np.ndarray) -> np.ndarray:
    """For each of the `rows`, the place among them of the first that shows the same creative."""
    keys = np.ascontiguousarray(store.whole("image_checksums")[rows])
    _, distinct, file_of = np.unique(keys.view(f"V{keys.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return firsts_of(_Search(store, rows[distinct]).groups()[file_of])


class _Tagged(NamedTuple):
    changed: float
    ad: int  # which prints a price that the other does not
    other: int


class _Search:
    def __init__(self, store: IndexedAds, rows: np.ndarray) -> None:
        self._store, self._rows, self._group = store, rows, np.arange(len(rows))
        start_computing()
        self._neighbours = Neighbours(store.whole("embedding"), rows)

    def groups(self) -> np.ndarray:
        """An ad with many copies sees only those. So one of each grown group asks again, among one of each group."""
        asking, among = np.arange(len(self._rows)), None
        while len(asking):
            before = np.bincount(self._group)[self._group]
            self._join(asking, *self._neighbours.nearest(asking, _NEIGHBOURS, among))
            _, among, sizes = np.unique(self._group, return_index=True, return_counts=True)
            asking = among[(sizes > before[among]) & (sizes > _FITTED_NEIGHBOURS)]
        return self._group

    def _join(self, ads: np.ndarray, others: np.ndarray, cosines: np.ndarray) -> None:
        others, cosines = np.take_along_axis(others, np.argsort(-cosines, axis=1), 1), -np.sort(-cosines, axis=1)
        is_near = cosines >= np.where(np.arange(cosines.shape[1]), _LEAST_COSINE, _LEAST_COSINE_OF_THE_NEAREST)
        tagged: list[_Tagged] = []
        for place in range(others.shape[1]):  # the nearest first, since what they join need not be compared
            pairs = self._apart(np.column_stack([ads, others[:, place]])[is_near[:, place]])
            tagged += self._join_explained(pairs, self._changed(pairs), 0)
        if "thumbnails" in self._store:
            is_open = is_near & (self._group[others] != self._group[ads, None])
            asking, places = np.nonzero(is_open & (is_open.cumsum(1) <= _FITTED_NEIGHBOURS))
            pairs = self._apart(np.column_stack([ads[asking], others[asking, places]]))
            pairs = pairs[np.array([not are_unrelated(*self._prints(pair)) for pair in pairs], bool)]
            changed = changed_once_fitted(self._store.whole("thumbnails"), self._rows[pairs])
            is_cropped = changed < self._changed(pairs) - _CROPPED_FROM
            tagged += self._join_explained(pairs[is_cropped], changed[is_cropped], _LOST_IN_CROPPING)
        # A price tag excuses much, and would tie a template's ads together. So a tagged ad joins only its best match.
        best = {ad: other for _, ad, other in sorted(tagged, reverse=True) if self._group[ad] != self._group[other]}
        self._merge(np.array(list(best.items())))

    def _merge(self, pairs: np.ndarray) -> None:
        if len(pairs):
            self._group = merged(self._group, *pairs.T)

    def _apart(self, pairs: np.ndarray) -> np.ndarray:
        """Those that are not in one group yet, each once."""
        return np.unique(np.sort(pairs[self._group[pairs[:, 0]] != self._group[pairs[:, 1]]], axis=1), axis=0)

    def _changed(self, pairs: np.ndarray) -> np.ndarray:
        if "thumbnails" in self._store:
            return changed_as_they_lie(self._store.whole("thumbnails"), self._rows[pairs])
        first, second = self._store.whole("look_hashes")[self._rows[pairs].T]
        return np.where(np.bitwise_count(first ^ second).sum(1) <= _HASH_BITS, _MOST_CHANGED[Change.NONE], 1.0)

    def _prints(self, pair: np.ndarray) -> tuple[str, str]:
        return self._store.printed(self._rows[pair[0]]), self._store.printed(self._rows[pair[1]])

    def _join_explained(self, pairs: np.ndarray, changed: np.ndarray, leeway: float) -> list[_Tagged]:
        """Gives the pairs that only a price tag would explain."""
        is_copy, tagged = changed <= _SAME_PICTURE, []
        for at in np.flatnonzero(~is_copy & (changed <= _MOST_CHANGED[Change.PRICE])):
            change = print_change(*(prints := self._prints(pairs[at])))
            if change == Change.PRICE:
                prices = list(map(printed_prices, prints))
                ways = [way for way in ((0, 1), (1, 0)) if prices[way[0]] - prices[way[1]]]
                is_copy[at] = len(ways) == 2 and changed[at] <= _MOST_CHANGED[Change.ADDED]  # one price for another
                tagged += [_Tagged(changed[at], pairs[at, own], pairs[at, other]) for own, other in ways]
            elif change in _MOST_CHANGED:
                is_copy[at] = changed[at] <= max(_MOST_CHANGED[change], _MOST_CHANGED[Change.NONE] + leeway)
        self._merge(pairs[is_copy])
        return tagged
