"""Collect how models score and place the symbols of ads that they never saw."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import torch

from ...data.store.reader import Store
from ...train.heads.grounding import box_hits, drawn_boxes, overlaps
from ...train.metrics import Figure, mean_average_precision, mean_interval, share_interval
from ...train.model import Model


class SymbolFigures(TypedDict):
    ads: int
    mean_average_precision: float
    zero_shot: float


class BoxFigures(TypedDict):
    annotated: int
    covered: Figure


class FixedBoxFigure(Figure):
    box: list[float]


GroundingFigures = TypedDict(
    "GroundingFigures", {"symbols": int, "model": Figure, "best fixed box": FixedBoxFigure, "gain": Figure}
)


class SymbolAndBoxFigures(TypedDict, total=False):
    """Absent where no ad has an annotated symbol."""

    symbols: SymbolFigures
    boxes: BoxFigures
    grounding: GroundingFigures


class SymbolResults:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.scores: dict[str, dict[str, float]] = {}
        self._judged: list[np.ndarray] = []  # 3 x ads x symbols: the model, zero-shot, the annotators
        self._placed_well: list[bool] = []  # for each annotated symbol
        self._drawn: list[torch.Tensor] = []  # its boxes
        self._covered: list[bool] = []  # for each annotated box

    def add(self, model: Model, rows: np.ndarray) -> None:
        store, coder = self.store, model.coder
        learned_from = set(model.experience.text_only_ads if model.experience else ())
        rows = np.array([row for row in rows if store.ids[row] not in learned_from], int)
        ids, scores = [store.ids[row] for row in rows], coder.score_rows(store, rows)
        for ad, found in zip(ids, scores.tolist(), strict=True):
            self.scores[ad] = dict(zip(coder.names, found, strict=True))
        marks = store.annotations.marks(ids, coder.names)
        self._judged.append(np.stack([scores, coder.zero_shot.score_rows(store, rows), marks])[:, marks.any(1)])
        for row in rows:
            if drawn := store.annotations.symbol_boxes.get(store.ids[row]):
                boxes, tied = torch.from_numpy(store.read("boxes", [row])[0]), model.grounder.regions(coder, store, row)
                self._covered += box_hits(torch.tensor([box for box, _ in drawn]), boxes).tolist()
                for symbol, places in drawn_boxes(coder, store, row):
                    self._placed_well.append(bool(box_hits(boxes[tied[symbol], None], places)))
                    self._drawn.append(places)

    def figures(self) -> SymbolAndBoxFigures:
        if not self._placed_well:
            return {}
        scores, zero_shot, marks = np.concatenate(self._judged, axis=1)
        box, fixed = _best_fixed_box(self._drawn)
        return {
            "symbols": {
                "ads": len(marks),
                "mean_average_precision": mean_average_precision(scores, marks),
                "zero_shot": mean_average_precision(zero_shot, marks),
            },
            "boxes": {"annotated": len(self._covered), "covered": share_interval(self._covered)},
            "grounding": {
                "symbols": len(fixed),
                "model": share_interval(self._placed_well),
                "best fixed box": {**share_interval(fixed), "box": box},
                "gain": mean_interval(np.array(self._placed_well) * 1.0 - fixed),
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
