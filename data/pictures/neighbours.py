"""Find each ad's nearest others by their embeddings: exactly among a few, and by an index among many. N ads."""

import faiss
import numpy as np

from ..halves import widened

_EXACT_UP_TO = 10_000
_SIZE, _ADS_IN_A_LIST, _LISTS_SEARCHED, _ADS_TO_LEARN_A_LIST = 128, 200, 12, 40
_ADS_AT_ONCE = 2048


class Neighbours:
    def __init__(self, embeddings: np.ndarray, rows: np.ndarray) -> None:
        """Among these `rows` of the embeddings, which have length 1. Ads are then named by their place in `rows`."""
        self._embeddings, self._rows = embeddings, rows
        places, size = np.arange(len(rows)), embeddings.shape[1]
        self._is_exact = len(rows) <= _EXACT_UP_TO
        if self._is_exact:
            self._index = faiss.IndexFlatL2(size)
        else:
            lists = min(len(rows) // _ADS_IN_A_LIST, 4 * int(len(rows) ** 0.5))
            self._index = faiss.index_factory(size, f"PCA{min(size, _SIZE)},IVF{lists},Flat")
            self._index.train(self._vectors(places[:: len(rows) // (lists * _ADS_TO_LEARN_A_LIST)]))
        for start in range(0, len(rows), _ADS_AT_ONCE):
            self._index.add(self._vectors(places[start : start + _ADS_AT_ONCE]))

    def _vectors(self, places: np.ndarray) -> np.ndarray:
        return widened(self._embeddings[self._rows[places]])

    def nearest(self, ads: np.ndarray, count: int, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """`count` others for each of the `ads`, and their cosines, which are -1 where there are too few."""
        selector = None if among is None else faiss.IDSelectorBatch(among)
        if self._is_exact:
            options = faiss.SearchParameters(sel=selector)
        else:
            options = faiss.SearchParametersIVF(sel=selector, nprobe=_LISTS_SEARCHED)
        found, cosines = np.empty((len(ads), count + 1), int), np.empty((len(ads), count + 1), np.float32)
        for start in range(0, len(ads), _ADS_AT_ONCE):
            batch = slice(start, start + _ADS_AT_ONCE)
            vectors = self._vectors(ads[batch])
            found[batch] = self._index.search(vectors, count + 1, params=options)[1]
            cosines[batch] = np.einsum("and,ad->an", self._vectors(found[batch]), vectors)
        return found, np.where((found < 0) | (found == ads[:, None]), -1, cosines)
