"""Collect how well the boxes cover what annotators drew, and how well models place symbols in ads they never saw."""

import itertools
import math
from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np
import torch

from ...data.pictures.geometry import box_hits, centre_hits, overlaps
from ...data.store.reader import Store
from ...train.heads.grounding import drawn_boxes, is_off_centre
from ...train.metrics import Figure, mean_interval, share_interval
from ...train.model import Model

_APART = 0.2  # an IoU below which two symbols count as drawn in different places


class BoxFigures(TypedDict):
    annotated: int
    covered: Figure
    from_the_ad: NotRequired[float]  # the share of the 70 that are no fixed windows


class FixedBoxFigure(Figure):
    box: list[float]


GroundingFigures = TypedDict(
    "GroundingFigures", {"symbols": int, "model": Figure, "best fixed box": FixedBoxFigure, "gain": Figure}
)


class PlaceFigures(TypedDict):
    """A place hits if its centre lies in a box that was drawn for its symbol."""

    symbols: int
    hits: Figure
    centre_hits: float  # of the ad's own centre
    off_centre: int  # symbols that the ad's centre misses
    off_centre_hits: NotRequired[Figure]
    off_centre_hits_of_others: NotRequired[float]  # of the places that the other symbols were given
    pairs: int
    told_apart: NotRequired[Figure]  # chance is a half


class BoxAndPlaceFigures(TypedDict, total=False):
    """Absent where no ad has an annotated symbol."""

    boxes: BoxFigures
    grounding: GroundingFigures
    places: PlaceFigures


class PlaceResults:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._covered: list[bool] = []  # for each annotated box
        self._from_the_ad: list[float] = []  # for each ad
        self.told_apart: list[float] = []  # for each pair of symbols
        # For each annotated symbol:
        self.hits: list[bool] = []
        self._hits_of_others: list[float] = []
        self._overlapping: list[bool] = []
        self._drawn: list[torch.Tensor] = []

    def add(self, model: Model, rows: np.ndarray) -> None:
        store = self.store
        for row in rows:
            if not (every := store.annotations.symbol_boxes.get(store.ids[row])):
                continue
            boxes = torch.from_numpy(store.read("boxes", [row])[0])
            self._covered += box_hits(torch.tensor([box for box, _ in every]), boxes).tolist()
            self._from_the_ad += [(store.read("box_sources", [row]) > 0).mean()] if "box_sources" in store else []
            if drawn := dict(drawn_boxes(model.coder, store, row)):
                self._add_places(torch.from_numpy(model.grounder.places(model.coder, store, row)), drawn)

    def _add_places(self, places: torch.Tensor, drawn: dict[int, torch.Tensor]) -> None:
        for symbol, boxes in drawn.items():
            hits = centre_hits(places, boxes).numpy()
            self.hits.append(hits[symbol])
            self._hits_of_others.append((hits.sum() - hits[symbol]) / max(len(hits) - 1, 1))
            self._overlapping.append(bool(box_hits(places[symbol, None], boxes)))
            self._drawn.append(boxes)
        for pair in map(list, itertools.combinations(drawn, 2)):
            first_boxes = torch.stack([drawn[symbol][0] for symbol in pair])
            if overlaps(first_boxes, first_boxes)[0, 1] < _APART:
                own, swapped = (
                    (places[pair] - boxes).norm(dim=1).sum() for boxes in (first_boxes, first_boxes.flip(0))
                )
                self.told_apart.append(0.5 if math.isclose(own, swapped) else float(own < swapped))

    def figures(self) -> BoxAndPlaceFigures:
        if not self._drawn:
            return {}
        box, fixed = _best_fixed_box(self._drawn)
        boxes = BoxFigures(annotated=len(self._covered), covered=share_interval(self._covered))
        if self._from_the_ad:
            boxes["from_the_ad"] = float(np.mean(self._from_the_ad))
        return {
            "boxes": boxes,
            "grounding": {
                "symbols": len(fixed),
                "model": share_interval(self._overlapping),
                "best fixed box": {**share_interval(fixed), "box": box},
                "gain": mean_interval(np.array(self._overlapping) * 1.0 - fixed),
            },
            "places": self._places(),
        }

    def _places(self) -> PlaceFigures:
        off_centre = np.array(list(map(is_off_centre, self._drawn)))
        figures = PlaceFigures(
            symbols=len(self.hits),
            hits=share_interval(self.hits),
            centre_hits=float(1 - off_centre.mean()),
            off_centre=int(off_centre.sum()),
            pairs=len(self.told_apart),
        )
        if off_centre.any():
            figures["off_centre_hits"] = share_interval(np.array(self.hits)[off_centre])
            figures["off_centre_hits_of_others"] = float(np.array(self._hits_of_others)[off_centre].mean())
        if self.told_apart:
            figures["told_apart"] = mean_interval(self.told_apart)
        return figures


def _best_fixed_box(drawn: Sequence[torch.Tensor]) -> tuple[list[float], np.ndarray]:
    """The box on a 5% grid that hits most of these very symbols, which favours the baseline."""
    low, high = torch.arange(0, 10) / 20, torch.arange(11, 21) / 20
    grid, boxes = torch.cartesian_prod(low, low, high, high), torch.cat(list(drawn))
    owner = torch.repeat_interleave(torch.tensor(list(map(len, drawn))))

    def hits(tried: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(tried), len(drawn)).index_add_(1, owner, (overlaps(tried, boxes) > 0.5).float()) > 0

    best = grid[torch.cat([hits(tried).sum(1) for tried in grid.split(200)]).argmax()]
    return [round(value, 2) for value in best.tolist()], hits(best[None])[0].numpy()
