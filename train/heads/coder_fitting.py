"""A model's symbols: which an ad uses, and in which of its regions. Fitted in closed form or nearly so.

N ads, K symbols, R regions, D values per embedding.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from ...data.codes.coder import SymbolSpace, deviations, symbol_score
from ...data.codes.symbols import DEFAULT_SYMBOLS
from ...data.errors import CoattError
from ...data.store.ads import Ads, Rows
from ...data.store.parts import BOXES
from ...data.store.reader import Store
from .grounding import START_WEIGHTS, box_hits, fit_weights, region_evidence

if TYPE_CHECKING:
    from ..models.ranker import SentenceSource

_RIDGE = 3.0
_PICTURE_GAIN, _STATEMENT_GAIN = 4.0, 6.0  # in the zero-shot score's deviations
_PRINTED_SHARE = 0.4  # of the classifier's inputs, beside the picture's
_CLASSIFIER_FOLDS = 5
_MOST_ADS = 12_000
_MOST_TEACHERS = 2_500
_MOST_GROUNDING_ADS = 1_500


def ridge(inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Weights and an offset whose outputs have a mean of zero over `inputs`."""
    centred = inputs - inputs.mean(0)
    gram = centred.T @ centred + _RIDGE * torch.eye(inputs.shape[1])
    weights = torch.linalg.solve(gram, centred.T @ (targets - targets.mean(0)))
    return weights, -inputs.mean(0) @ weights


class SymbolHead(nn.Module):
    directions: Tensor
    reference: Tensor
    weights: Tensor
    offsets: Tensor
    grounding: Tensor

    def __init__(self, names: Sequence[str], picture_size: int, size: int) -> None:
        super().__init__()
        self.names, self.picture_size = list(names), picture_size
        self.register_buffer("directions", torch.zeros(len(names), size))
        self.register_buffer("reference", torch.zeros(len(DEFAULT_SYMBOLS), size))
        self.register_buffer("weights", torch.zeros(size, len(names)))
        self.register_buffer("offsets", torch.zeros(len(names)))
        self.register_buffer("grounding", torch.tensor(START_WEIGHTS))
        self.out_of_fold: dict[str, np.ndarray] = {}  # during training, for the ads that taught the classifier

    def start_from(self, space: SymbolSpace) -> None:
        self.directions.copy_(torch.tensor(space.directions))
        self.reference.copy_(torch.tensor(space.reference))

    def scores(self, ads: Ads, rows: Rows) -> np.ndarray:
        """N x K, from 0 to 1: the zero-shot scores, moved by whatever was learned."""
        return self._scores(_inputs(ads, rows), self.weights, self.offsets)

    def _scores(self, inputs: Tensor, weights: Tensor | None = None, offsets: Tensor | None = None) -> np.ndarray:
        found = deviations(inputs, self.directions.cpu(), self.reference.cpu())
        if weights is not None and offsets is not None:
            found += inputs @ weights.cpu() + offsets.cpu()
        return symbol_score(found.numpy())

    def given(self, ads: Ads, rows: Rows, source: str) -> np.ndarray:
        """The paper's p: N x K scores from one of the three sources."""
        if source == "zero-shot":
            return self._scores(_inputs(ads, rows))
        if source == "classifier":
            scores = zip(rows, self.scores(ads, rows), strict=True)
            return np.stack([self.out_of_fold.get(ads.ids[row], fitted) for row, fitted in scores])
        if not isinstance(ads, Store):
            raise CoattError("This model reads the annotators' symbols, which an image file lacks. Use another model.")
        return self.marked(ads, [ads.ids[row] for row in rows])

    def marked(self, store: Store, ids: Sequence[str]) -> np.ndarray:
        """N x K: 1 where the annotators named the symbol."""
        named = map(store.annotations.symbols, ids)
        return np.array([[name in found for name in self.names] for found in named], np.float32).reshape(len(ids), -1)

    def fit_classifier(self, store: Store, rows: np.ndarray, groups: np.ndarray, keep_out_of_fold: bool) -> None:
        """Learn from the annotators' symbols on `rows`. Ads of one of the `groups` stay in one inner fold."""
        step = -(-len(rows) // _MOST_ADS)
        rows, groups = rows[::step], groups[::step] % _CLASSIFIER_FOLDS
        inputs, marked = _inputs(store, rows), torch.from_numpy(self.marked(store, [store.ids[row] for row in rows]))
        damping = torch.where(torch.arange(inputs.shape[1]) < self.picture_size, 1, _PRINTED_SHARE)

        def fit(taught: np.ndarray) -> tuple[Tensor, Tensor]:
            weights, offsets = ridge(inputs[taught] * damping, _PICTURE_GAIN * marked[taught])
            return weights * damping[:, None], offsets

        self.weights, self.offsets = fit(np.ones(len(rows), bool))
        for group in np.unique(groups) if keep_out_of_fold else ():
            held = groups == group
            scores = self._scores(inputs[held], *(() if held.all() else fit(~held)))
            self.out_of_fold.update(zip((store.ids[row] for row in rows[held]), scores, strict=True))

    def learn_from_text(self, store: Store, rows: np.ndarray, sentences: "SentenceSource") -> list[str]:
        """Learn from ads that have statements and symbols but no image, and give their ids.

        Statements and pictures share a space, so what predicts a symbol from the one serves for the
        other. `rows` are training ads, on which the result is centred. Ranking does not use it.
        """
        said = store.annotations.statements
        ids = [ad for ad in sorted(said.keys() - set(store.ids)) if store.annotations.symbols(ad) & set(self.names)]
        if not (ids := ids[:_MOST_TEACHERS]):
            return []
        pairs = torch.from_numpy(sentences.captions([text for ad in ids for text in (said[ad] * 2)[:2]])).float()
        inputs = nn.functional.normalize(pairs.view(len(ids), 2, -1).sum(1))
        weights, _ = ridge(inputs, _STATEMENT_GAIN * torch.from_numpy(self.marked(store, ids)))
        self.weights[: self.picture_size] += weights
        self.offsets -= _inputs(store, rows[:_MOST_ADS]).mean(0)[: self.picture_size] @ weights
        return ids

    def _evidence(self, ads: Ads, row: int) -> Tensor:
        boxes, regions, whole = (
            torch.from_numpy(ads.read(name, [row])[0]).float() for name in ("boxes", "region_embeddings", "embedding")
        )
        return region_evidence(boxes, regions, whole, self.directions[:, : self.picture_size].cpu())

    def regions(self, ads: Ads, row: int) -> np.ndarray:
        """For each of the K symbols, the region that it is tied to."""
        return (self._evidence(ads, row) @ self.grounding.cpu()).argmax(1).numpy()

    def annotated_boxes(self, store: Store, row: int) -> Iterator[tuple[int, Tensor]]:
        """Each symbol that was drawn on an ad, with its boxes."""
        drawn = store.annotations.symbol_boxes.get(store.ids[row], [])
        for at, name in enumerate(self.names):
            if boxes := [box for box, names in drawn if name in names]:
                yield at, torch.tensor(boxes)

    def fit_grounding(self, store: Store, rows: np.ndarray) -> None:
        evidence, hits = [torch.zeros(0, BOXES, len(START_WEIGHTS))], [torch.zeros(0, BOXES, dtype=torch.bool)]
        for row in rows[:: -(-len(rows) // _MOST_GROUNDING_ADS)]:
            every, boxes = self._evidence(store, row), torch.from_numpy(store.read("boxes", [row])[0])
            for symbol, drawn in self.annotated_boxes(store, row):
                evidence.append(every[symbol, None].clone())
                hits.append(box_hits(boxes, drawn)[None])
        self.grounding.copy_(fit_weights(torch.cat(evidence), torch.cat(hits)))


def _inputs(ads: Ads, rows: Rows) -> Tensor:
    return torch.from_numpy(np.hstack([ads.read("embedding", rows), ads.read("printed_embedding", rows)])).float()
