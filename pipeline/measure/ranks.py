"""Collect what models say about ads that they never saw, and turn that into figures."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from ...data.labels.candidates import Candidates
from ...data.labels.pitt import PUBLIC_SERVICE_TOPICS
from ...data.labels.statements import identity
from ...data.store.reader import Store
from ...train.heads.grounding import box_hits, overlaps
from ...train.metrics import (
    chance_figures,
    mean_average_precision,
    mean_interval,
    rank_figures,
    share_interval,
    true_ranks,
)
from ...train.models.ranker import Ranker
from ...train.scoring import score_blind, score_lists

MODEL, ENCODER, BLIND, SHUFFLED = "model", "image encoder alone", "statements only", "shuffled images"
_BLIND_ADS = 32


def true_marks(store: Store, ad: str, candidates: Candidates) -> np.ndarray:
    """By the list's own answers, or else by the ad's annotations."""
    if candidates.true is not None:
        return np.array([text in candidates.true for text in candidates.statements])
    known = set(map(identity, store.annotations.statements.get(ad, ())))
    return np.array([identity(text) in known for text in candidates.statements])


class RankResults:
    """Scores for candidate lists, by the model and by each of the `rivals`."""

    def __init__(self, store: Store, rivals: Sequence[str]) -> None:
        self.store, self.rivals = store, rivals
        self.scores: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        self.true: dict[str, np.ndarray] = {}

    def add(self, model: Ranker, lists: Mapping[str, Candidates]) -> None:
        if not lists:
            return
        store, rng = self.store, np.random.default_rng(0)
        rows, texts = np.array([store.row_of[ad] for ad in lists]), [entry.statements for entry in lists.values()]
        found = {MODEL: score_lists(model, store, rows, texts)}
        if ENCODER in self.rivals:
            model.sentences.captions(sorted({text for listed in texts for text in listed}))  # in full batches
            whole = store.read("embedding", rows).astype(np.float32)
            found[ENCODER] = [model.sentences.captions(listed) @ ad for listed, ad in zip(texts, whole, strict=True)]
        if BLIND in self.rivals:
            found[BLIND] = score_blind(model, store, rows, texts, rng.permutation(rows)[:_BLIND_ADS])
        if SHUFFLED in self.rivals:
            order = rng.permutation(len(rows))
            found[SHUFFLED] = score_lists(model, store, rows[np.roll(order, 1)[np.argsort(order)]], texts)
        for name, scores in found.items():
            self.scores[name].update(zip(lists, scores, strict=True))
        self.true.update((ad, true) for ad, entry in lists.items() if (true := true_marks(store, ad, entry)).any())

    def ranks(self, name: str = MODEL) -> dict[str, np.ndarray]:
        return {ad: true_ranks(self.scores[name][ad], true) for ad, true in self.true.items()}

    def figures(self) -> dict[str, Any]:
        ranks = {name: self.ranks(name) for name in self.scores}
        figures = {name: rank_figures(list(found.values())) for name, found in ranks.items()}
        figures["chance"] = chance_figures(list(self.true.values()))
        if ENCODER in ranks:
            figures[f"gain over {ENCODER}"] = paired_figures(ranks[MODEL], ranks[ENCODER])
        return figures

    def figures_by_kind(self) -> dict[str, Any]:
        return {kind: rank_figures(list(ranks.values())) for kind, ranks in by_kind(self.store, self.ranks()).items()}


def by_kind(store: Store, values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Product and public-service ads apart, where Pitt's topics tell them and there are both."""
    kinds: dict[str, dict[str, Any]] = defaultdict(dict)
    for ad, value in values.items():
        if (topic := store.annotations.topics.get(ad, "")).isdecimal():
            kinds["public-service ads" if topic in PUBLIC_SERVICE_TOPICS else "product ads"][ad] = value
    return dict(sorted(kinds.items())) if len(kinds) == 2 else {}


def paired_figures(ranks: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, Any]:
    """`ranks` less `others`, on the ads that both have."""
    first, second = np.array([(ranks[ad][0], others[ad][0]) for ad in ranks if ad in others]).T
    return {
        "ads": len(first),
        "mean_rank": mean_interval(first - second),
        "top1": mean_interval((first == 1) * 1.0 - (second == 1)),
    }


class SymbolResults:
    """Symbol scores, and how regions agree with the annotators' boxes."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.scores: dict[str, dict[str, float]] = {}
        self._judged: list[np.ndarray] = []  # 3 x ads x symbols: the model, zero-shot, the annotators
        self._grounded: list[bool] = []
        self._drawn: list[torch.Tensor] = []
        self._covered: list[bool] = []

    def add(self, model: Ranker, rows: np.ndarray) -> None:
        store, head = self.store, model.symbols
        for part in np.array_split(rows, -(-len(rows) // 4096)) if len(rows) else ():
            ids, scores = [store.ids[row] for row in part], head.scores(store, part)
            self.scores.update(
                (ad, dict(zip(head.names, found, strict=True))) for ad, found in zip(ids, scores.tolist(), strict=True)
            )
            marked = head.marked(store, ids)
            self._judged.append(np.stack([scores, head.given(store, part, "zero-shot"), marked])[:, marked.any(1)])
        for row in rows:
            if drawn := store.annotations.symbol_boxes.get(store.ids[row]):
                boxes, tied = torch.from_numpy(store.read("boxes", [row])[0]), head.regions(store, row)
                self._covered += box_hits(torch.tensor([box for box, _ in drawn]), boxes).tolist()
                for symbol, places in head.annotated_boxes(store, row):
                    self._grounded.append(bool(box_hits(boxes[tied[symbol], None], places)))
                    self._drawn.append(places)

    def figures(self) -> dict[str, Any]:
        if not self._grounded:
            return {}
        scores, zero_shot, marked = np.concatenate(self._judged, axis=1)
        box, fixed = _best_fixed_box(self._drawn)
        return {
            "symbols": {
                "ads": len(marked),
                "mean_average_precision": mean_average_precision(scores, marked),
                "zero_shot": mean_average_precision(zero_shot, marked),
            },
            "boxes": {"annotated": len(self._covered), "covered": share_interval(self._covered)},
            "grounding": {
                "symbols": len(fixed),
                MODEL: share_interval(self._grounded),
                "best fixed box": share_interval(fixed) | {"box": box},
                "gain": mean_interval(np.array(self._grounded) * 1.0 - fixed),
            },
        }


def _best_fixed_box(drawn: Sequence[torch.Tensor]) -> tuple[list[float], np.ndarray]:
    """The box on a 5% grid that hits most of these very symbols, which favours the baseline."""
    low, high = torch.arange(0, 10) / 20, torch.arange(11, 21) / 20
    grid, boxes = torch.cartesian_prod(low, low, high, high), torch.cat(list(drawn))
    owner = torch.repeat_interleave(torch.tensor(list(map(len, drawn))))

    def hits(tried: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(tried), len(drawn)).index_add_(1, owner, (overlaps(tried, boxes) > 0.5).float()) > 0

    best = grid[torch.cat([hits(tried).sum(1) for tried in grid.split(200)]).argmax()]
    return [round(value, 2) for value in best.tolist()], hits(best[None])[0].numpy()
