"""What every model offers. B ads, S statements."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ...data.codes.coder import SymbolSpace
from ...data.device import pick_device
from ...data.store.ads import Ads, Rows
from ...data.store.reader import Store
from ..heads.coder_fitting import SymbolHead
from ..settings import TrainSettings


class SentenceSource(Protocol):
    """Pretrained embeddings, which `pipeline` supplies."""

    def captions(self, texts: Sequence[str]) -> np.ndarray: ...
    def meanings(self, texts: Sequence[str]) -> np.ndarray: ...
    @property
    def word_frequency(self) -> Callable[[str], float]: ...


class Ranker(nn.Module):
    """A model is built from its settings and its `facts`, which are JSON, and then given its tensors."""

    depends_on = ("detector", "encoder", "text_encoder", "ocr")  # among a store's networks
    batch_by_topic = False

    def __init__(self, settings: TrainSettings, facts: dict[str, Any], sentences: SentenceSource) -> None:
        super().__init__()
        self.settings, self.facts, self.sentences = settings, facts, sentences
        self.device = pick_device()
        self.symbols = SymbolHead(facts["symbols"], *facts["symbol_sizes"])

    @classmethod
    def for_training(
        cls, settings: TrainSettings, store: Store, rows: np.ndarray, sentences: SentenceSource
    ) -> "Ranker":
        """A new model, whose vocabulary and statistics come from `rows` alone."""
        raise NotImplementedError

    @staticmethod
    def symbol_facts(space: SymbolSpace) -> dict[str, Any]:
        return {"symbols": list(space.names), "symbol_sizes": [space.picture_size, space.directions.shape[1]]}

    def look(self, ads: Ads, rows: Rows) -> Any:
        """What `cues` needs to know of the ads. Its `hops` hold the attention."""
        raise NotImplementedError

    def cues(self, seen: Any, statements: Sequence[str]) -> dict[str, Tensor]:
        """B x S parts, which add up to the score."""
        raise NotImplementedError

    def loss(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        raise NotImplementedError

    def validation_error(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        raise NotImplementedError

    def parameter_groups(self) -> Iterable[dict[str, Any]]:
        raise NotImplementedError

    def forward(self, ads: Ads, rows: Rows, statements: Sequence[str]) -> Tensor:
        return torch.stack(list(self.cues(self.look(ads, rows), statements).values())).sum(0)

    def tensor(self, array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.from_numpy(array).to(self.device.place).to(dtype)
