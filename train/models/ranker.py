"""What every model that ranks statements offers. B ads, K symbols, S statements."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ...data.codes.coder import Coder
from ...data.device import pick_device, upload
from ...data.errors import CoattError
from ...data.pictures.geometry import grid_cells
from ...data.store import parts
from ...data.store.ads import Ads, Rows
from ...data.store.reader import Store
from ..description import FirstPlusFacts, PaperFacts, PlusFacts
from ..settings import ModelSettings
from .coattention import Hop
from .searcher import Searcher


def total(cues: Mapping[str, Tensor]) -> Tensor:
    """A score is the sum of its cues."""
    return torch.stack(list(cues.values())).sum(0)


class AdView(NamedTuple):
    """What a model makes of some ads, before it meets any statement."""

    hops: list[Hop]  # its attention
    cues: Callable[[Sequence[str]], dict[str, Tensor]]  # the named B x S parts of these statements' scores

    def scores(self, statements: Sequence[str]) -> Tensor:
        return total(self.cues(statements))


class Ranker(nn.Module, ABC):
    """It is built from its settings, its facts and a coder, and is then trained or given its tensors."""

    facts: PlusFacts | FirstPlusFacts | PaperFacts

    def __init__(self, settings: ModelSettings, coder: Coder) -> None:
        super().__init__()
        self.settings, self.coder, self.device = settings, coder, pick_device()
        # By row of the store, while it is trained. In each step, numpy's threads would stall torch's.
        self.training_symbol_scores: dict[int, np.ndarray] = {}

    @abstractmethod
    def view(self, ads: Ads, rows: Rows) -> AdView: ...

    def searcher(self) -> Searcher | None:
        """None for a model that cannot search a store by its index alone."""
        return None

    @property
    def parts(self) -> list[str]:
        """Those of a store that it reads."""
        return parts.parts_in([self.settings.kind.array, "embedding", "printed_embedding", "printed_text"])

    def ready(self) -> Self:
        """On its device, and in float32 whatever torch's default is."""
        return self.to(self.device.place, torch.float32).eval()

    def forward(self, ads: Ads, rows: Rows, statements: Sequence[str]) -> Tensor:
        return self.view(ads, rows).scores(statements)

    def remember_symbol_scores(self, store: Store, rows: np.ndarray) -> None:
        self.training_symbol_scores = dict(zip(rows.tolist(), self._symbol_scores(store, rows), strict=True))

    def symbol_scores(self, ads: Ads, rows: Rows) -> Tensor:
        """The paper's p, B x K."""
        remembered = self.training_symbol_scores
        return self.tensor(
            np.stack([remembered[row] for row in rows]) if remembered else self._symbol_scores(ads, rows)
        )

    def _symbol_scores(self, ads: Ads, rows: Rows) -> np.ndarray:
        source = self.settings.symbols_from
        if source != "annotators":
            return (self.coder if source == "classifier" else self.coder.zero_shot).score_rows(ads, rows)
        if not isinstance(ads, Store):
            raise CoattError("This model reads the annotators' symbols, which an image file lacks. Use another model.")
        return ads.annotations.marks([ads.ids[row] for row in rows], self.coder.names)

    def tensor(self, array: np.ndarray) -> Tensor:
        return upload(array, self.device.place).float()


class Learner(Ranker):
    """A ranker that can be trained."""

    batch_by_topic = False

    @abstractmethod
    def loss(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor: ...

    @abstractmethod
    def validation_error(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor: ...

    @abstractmethod
    def optimiser(self) -> torch.optim.Optimizer: ...


def attended_boxes(ranker: Ranker, ads: Ads, row: int) -> np.ndarray:
    """Of the regions that its hops weigh: the ad's own, or the cells of a grid."""
    if ranker.settings.kind.array == "grid":
        return grid_cells(math.isqrt(ads.read("grid", [row]).shape[1]))
    return ads.read("boxes", [row])[0]
