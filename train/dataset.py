"""A store as a torch Dataset, for people who train their own models."""

import copy
import operator
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..data.errors import CoattError
from ..data.labels.splits import FOLDS, Split
from ..data.store.reader import Store
from .folds import Folds

USUAL_ARRAYS = ("features", "boxes", "symbol_scores")
_PRINT = "printed_text"  # which comes as text


class _SharedNames:
    """The shards that have been verified, in memory that all the worker processes of all epochs share."""

    def __init__(self, names: Sequence[str]) -> None:
        self._place = {name: at for at, name in enumerate(names)}
        self._verified = torch.zeros(len(names), dtype=torch.bool).share_memory_()

    def __contains__(self, name: str) -> bool:
        return name in self._place and bool(self._verified[self._place[name]])

    def add(self, name: str) -> None:
        if name in self._place:
            self._verified[self._place[name]] = True


class AdDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """Each item has `id`, `index` and a tensor for each of `datasets`. Safe in any kind of worker process.

    Statements vary in number, which the default collation refuses, so they come from `statements`.
    With `split`, it has the ads with statements that `evaluate` puts there in that `fold`; or with no
    fold, those of `train`, which has no test ads. `only_with_symbols` is the paper's subset.
    """

    ids: list[str]

    def __init__(
        self,
        feats: Path | str,
        datasets: Sequence[str] | str = USUAL_ARRAYS,
        *,
        fold: int | None = None,
        split: str | None = None,
        only_with_symbols: bool = False,
    ) -> None:
        self._open(Store(feats), datasets)
        if fold is not None or split is not None or only_with_symbols:
            self.ids = self.only(_rows(self.store, fold, split, only_with_symbols)).ids

    @classmethod
    def of_store(cls, store: Store, datasets: Sequence[str] | str) -> "AdDataset":
        dataset = cls.__new__(cls)
        dataset._open(store, datasets)
        return dataset

    def only(self, rows: np.ndarray) -> "AdDataset":
        """Those of the store."""
        dataset = copy.copy(self)
        dataset.ids = [self.store.ids[row] for row in rows]
        return dataset

    def _open(self, store: Store, datasets: Sequence[str] | str) -> None:
        self.store, self.datasets = store, (datasets,) if isinstance(datasets, str) else tuple(datasets)
        for name in set(self.datasets) - {_PRINT}:
            store.read(name, [])  # refuses a name that it lacks
        said = store.annotations.statements
        self.ids, self._statements = store.ids, {ad: said[ad] for ad in store.ids if ad in said}
        self._verified = _SharedNames([shard.name for shard in store.shards])

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> dict[str, Any]:
        # A spawned worker opens the store anew, and an extraction may have moved its rows since.
        ad = self._id(index)
        self.store.shard_reader.verified = self._verified
        if (row := self.store.row_of.get(ad)) is None:
            raise CoattError(f"{ad} has left {self.store.name} since the dataset was made. Make it again.")
        arrays = {
            name: self.store.printed(row) if name == _PRINT else torch.from_numpy(self.store.read(name, [row])[0])
            for name in self.datasets
        }
        return {"id": ad, "index": index, **arrays}

    def statements(self, index: int) -> list[str]:
        return list(self._statements.get(self._id(index), []))

    def _id(self, index: int) -> str:
        try:
            return self.ids[operator.index(index)]
        except TypeError:
            raise CoattError("The dataset gives one ad at a time. Use a DataLoader for batches.") from None


def _rows(store: Store, fold: int | None, split: str | None, only_with_symbols: bool) -> np.ndarray:
    if fold is not None and fold not in range(FOLDS):
        raise CoattError(f"fold must be from 0 to {FOLDS - 1}, not {fold!r}.")
    if split not in Split._fields and (split is not None or fold is not None):
        raise CoattError(f"split must be train, validation or test, not {split!r}.")
    if split == "test" and fold is None:
        raise CoattError("Only a fold has test ads. Give fold too.")
    folds = Folds(store).restricted(only_with_symbols, None)
    if split is None:
        return np.flatnonzero(folds.eligible)
    rows: np.ndarray = getattr(folds.split(fold), split)
    return rows[(folds.has_statements & folds.eligible)[rows]]
