"""A store as a torch Dataset, for people who train their own models."""

import operator
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ..data.errors import CoattError
from ..data.store.reader import Store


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
    """

    def __init__(
        self, feats: Path | str, datasets: Sequence[str] | str = ("features", "boxes", "symbol_scores")
    ) -> None:
        self.store, self.datasets = Store(feats), (datasets,) if isinstance(datasets, str) else tuple(datasets)
        for name in self.datasets:
            self.store.read(name, [])  # refuses a name that it lacks
        self.ids = self.store.ids
        self._verified = _SharedNames([shard.name for shard in self.store.shards])

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> dict[str, Any]:
        # A spawned worker opens the store anew, and an extraction may have moved its rows since.
        ad = self._id(index)
        self.store.shard_reader.verified = self._verified
        if (row := self.store.row_of.get(ad)) is None:
            raise CoattError(f"{ad} has left {self.store.name} since the dataset was made. Make it again.")
        arrays = {name: torch.from_numpy(self.store.read(name, [row])[0]) for name in self.datasets}
        return {"id": ad, "index": index, **arrays}

    def statements(self, index: int) -> list[str]:
        return self.store.annotations.statements.get(self._id(index), [])

    def _id(self, index: int) -> str:
        try:
            return self.ids[operator.index(index)]
        except TypeError:
            raise CoattError("The dataset gives one ad at a time. Use a DataLoader for batches.") from None
