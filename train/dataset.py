"""A store as a torch Dataset, for people who train their own models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from ..data.errors import CoattError
from ..data.store.reader import Store


class AdDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """Each item has `id`, `index` and a tensor for each of `datasets`. Safe in any kind of worker process.

    Statements vary in number, which the default collation refuses, so they come from `statements`.
    """

    def __init__(self, feats: Path | str, datasets: Sequence[str] = ("features", "boxes", "symbol_scores")) -> None:
        self.store, self.datasets = Store(feats), tuple(datasets)
        if missing := [name for name in datasets if name not in self.store]:
            raise CoattError(f"{feats} has no array called {missing[0]}. docs/formats.md lists them.")

    def __len__(self) -> int:
        return len(self.store)

    def __getitem__(self, index: int) -> dict[str, Any]:
        arrays = {name: torch.from_numpy(self.store.read(name, [index])[0]) for name in self.datasets}
        return {"id": self.store.ids[index], "index": index, **arrays}

    def statements(self, index: int) -> list[str]:
        return self.store.annotations.statements.get(self.store.ids[index], [])
