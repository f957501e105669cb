"""Collect how well the coders give symbols, topics and sentiments to ads that they never saw."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from ...data.codes.codebooks import SENTIMENTS, TOPICS
from ...data.codes.coder import LISTED_FROM, Coder
from ...data.codes.votes import sentiment_votes, symbol_marks, topic_votes
from ...data.shipped.weights import shipped_for
from ...data.store.reader import Store
from ...data.text.spaces import Embedder
from ...train.metrics import Figure, mean_average_precision, share_interval
from ...train.model import Model

_BANDS = (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1)
_LEAST_ADS = {"symbols": 1, "topics": 3, "sentiments": 3}  # that a code needs to count in mean average precision


class Band(TypedDict):
    """The pairs of an ad and a code whose probabilities lie in a band."""

    up_to: float
    pairs: int
    predicted: float
    observed: float


class CodeFigures(TypedDict):
    ads: int
    top1: Figure
    commonest_top1: float
    mean_average_precision: float
    zero_shot: float  # the same, from the descriptions alone
    f1: float  # of the codes that `describe` lists, over all pairs
    commonest_f1: float  # of giving every ad as many of the commonest codes as does best
    reliability: list[Band]


class AllCodeFigures(TypedDict, total=False):
    """Each is absent where no ad has such a label."""

    symbols: CodeFigures
    topics: CodeFigures
    sentiments: CodeFigures


class CodeResults:
    def __init__(self, store: Store, embedder: Embedder) -> None:
        self.store, self.embedder = store, embedder
        self.symbol_scores: dict[str, dict[str, float]] = {}
        self._judged: dict[str, list[np.ndarray]] = {}  # 3 x ads x codes: the coder, zero-shot, the annotators

    def add_scores(self, model: Model, rows: np.ndarray) -> None:
        for row, found in zip(rows, model.coder.score_rows(self.store, rows).tolist(), strict=True):
            self.symbol_scores[self.store.ids[row]] = dict(zip(model.coder.names, found, strict=True))

    def add(self, model: Model, rows: np.ndarray) -> None:
        self.add_scores(model, rows)
        ids, notes = [self.store.ids[row] for row in rows], self.store.annotations
        self._judge("symbols", model.coder, rows, symbol_marks(notes, ids, model.coder.names).marks)
        for book, coded in ((TOPICS, topic_votes(notes, ids)), (SENTIMENTS, sentiment_votes(notes, ids))):
            if coded.marks.any():
                self._judge(book.name, book.coder(shipped_for(self.store.networks), self.embedder), rows, coded.marks)

    def _judge(self, name: str, coder: Coder, rows: np.ndarray, marks: np.ndarray) -> None:
        if len(rows := rows[marks.any(1)]):
            scores = [scorer.score_rows(self.store, rows) for scorer in (coder, coder.zero_shot)]
            self._judged.setdefault(name, []).append(np.stack([*scores, marks[marks.any(1)]]))

    def figures(self) -> AllCodeFigures:
        found: AllCodeFigures = {}
        for name in ("symbols", "topics", "sentiments"):
            if name in self._judged:
                found[name] = _figures(name, *np.concatenate(self._judged[name], axis=1))
        return found


def _figures(name: str, scores: np.ndarray, zero_shot: np.ndarray, marks: np.ndarray) -> CodeFigures:
    counts = marks.sum(0)
    common = counts >= min(_LEAST_ADS[name], counts.max())
    listed = scores == scores.max(1, keepdims=True) if name == TOPICS.name else scores >= LISTED_FROM
    # The commonest are chosen on these very ads, which favours the baseline.
    found_by_commonest = np.sort(counts)[::-1].cumsum()
    return CodeFigures(
        ads=len(marks),
        top1=share_interval(marks[np.arange(len(marks)), scores.argmax(1)] > 0),
        commonest_top1=float(counts.max() / len(marks)),
        mean_average_precision=mean_average_precision(scores[:, common], marks[:, common]),
        zero_shot=mean_average_precision(zero_shot[:, common], marks[:, common]),
        f1=float(2 * (listed * marks).sum() / (listed.sum() + marks.sum())),
        commonest_f1=float(np.max(2 * found_by_commonest / (len(marks) * np.arange(1, len(counts) + 1) + marks.sum()))),
        reliability=reliability(scores.ravel(), marks.ravel()),
    )


def reliability(probabilities: np.ndarray, marks: np.ndarray, edges: Sequence[float] = _BANDS) -> list[Band]:
    band_of = np.digitize(probabilities, edges[1:-1], right=True)
    return [
        Band(
            up_to=edges[band + 1],
            pairs=int((band_of == band).sum()),
            predicted=float(probabilities[band_of == band].mean()),
            observed=float(marks[band_of == band].mean()),
        )
        for band in np.unique(band_of)
    ]
