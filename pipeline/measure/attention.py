"""Collect where one of the paper's models looks, beside the boxes that annotators drew around symbols."""

from typing import TypedDict

import numpy as np
import torch

from ...data.pictures.geometry import box_hits
from ...data.store.reader import Store
from ...train.metrics import Figure, mean_interval, share_interval
from ...train.models.ranker import Ranker, attended_boxes

_ADS_AT_ONCE = 128


class AttentionFigures(TypedDict):
    """Of the region that gets the most weight, over all hops."""

    ads: int
    top_weight: float
    uniform_weight: float
    hits: Figure  # whether it overlaps a drawn box by more than half
    any_region_hits: float
    gain: Figure


class AttentionResults:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._found: list[tuple[float, float, float, float]] = []  # for each ad: as in the figures, from the second on

    @torch.no_grad()
    def add(self, ranker: Ranker, rows: np.ndarray) -> None:
        drawn = self.store.annotations.symbol_boxes
        annotated = [row for row in rows.tolist() if drawn.get(self.store.ids[row])]
        for start in range(0, len(annotated), _ADS_AT_ONCE):
            some = annotated[start : start + _ADS_AT_ONCE]
            if not (hops := ranker.view(self.store, some).hops):
                return
            for row, weights in zip(some, torch.stack([hop.regions for hop in hops]).amax(0).cpu(), strict=True):
                boxes = torch.from_numpy(attended_boxes(ranker, self.store, row))
                hits = box_hits(boxes, torch.tensor([box for box, _ in drawn[self.store.ids[row]]])).float()
                self._found.append(
                    (float(weights.max()), 1 / len(hits), float(hits[weights.argmax()]), float(hits.mean()))
                )

    def figures(self) -> AttentionFigures | None:
        if not self._found:
            return None
        top, uniform, hits, usual = np.transpose(self._found)
        return AttentionFigures(
            ads=len(hits),
            top_weight=float(top.mean()),
            uniform_weight=float(uniform.mean()),
            hits=share_interval(hits > 0),
            any_region_hits=float(usual.mean()),
            gain=mean_interval(hits - usual),
        )
