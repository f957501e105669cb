"""Find each symbol's place in an ad.

Each symbol attends to a grid of the picture's cells. A box's score joins what lies in it with where
people tend to point, and the symbol's place is the boxes' mean under the softmax of those scores.

R boxes, C cells, K symbols, D values per embedding, E kinds of evidence, N annotated symbols, F fits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...data.codes.codebooks import SYMBOLS
from ...data.codes.coder import Coder
from ...data.errors import CoattError
from ...data.pictures.geometry import box_hits, centre_hits, covered, grid_cells, overlaps
from ...data.shipped.weights import Shipped
from ...data.store.ads import Ads
from ...data.store.parts import CELLS_A_SIDE
from ...data.store.reader import Store
from ..settings import DEFAULT_HOPS

SECTION = "places"  # of the shipped weights
_USUAL_BOX = [0.08, 0.14, 0.9, 0.82]  # models of format version 1 depend on it
_REACH = 0.1  # of a box's centre, as a share of the picture's side
_HOP_FOCUS = 2.0
# Likelihood alone would give most symbols the ad's central box, since annotators mostly draw that.
_OWN_EMPHASIS, _OFF_CENTRE_WEIGHT = 2.0, 2.0
_SOFTNESS = 1.25
_OVERLAP_WEIGHT = 0.5  # of overlapping a drawn box, beside having one's centre in it
_SLIPS = 0.03  # the share of drawn boxes that no evidence explains
_MOST_ADS = 1_500
_MIDDLE = torch.tensor([[0.5] * 4], dtype=torch.float32)


def read_tensors(ads: Ads, row: int, *names: str) -> list[Tensor]:
    return [torch.from_numpy(ads.read(name, [row])[0]).float() for name in names]


def box_evidence(boxes: Tensor) -> dict[str, Tensor]:
    """R values each, for boxes that start with the detector's surest. Version 1 models depend on their order."""
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5).T
    width, height = (boxes[:, 2:] - boxes[:, :2]).clamp(min=1e-3).T
    area, mutual = (width * height).log(), overlaps(boxes, boxes[:6])
    usual = overlaps(boxes, boxes.new_tensor([_USUAL_BOX]))[:, 0]
    return {
        "off centre across": 10 * x**2,
        "off centre up or down": 10 * y**2,
        "lowness": y,
        "log area": area,
        "log area squared": area**2,
        "elongation": (width / height).log() ** 2,
        "overlap with the first two boxes": mutual[:, :2].amax(1),
        "overlap with the first box": mutual[:, 0],
        "mean overlap with the first six boxes": mutual.mean(1),
        "overlap with the usual box": usual,
        "overlap with the usual box squared": usual**2,
    }


def _cells(ads: Ads, row: int, coverage: Tensor) -> Tensor:
    """C x D, less their mean. In a store that has no cells, the smaller regions over each one stand in for it."""
    if "cell_embeddings" in ads:
        (cells,) = read_tensors(ads, row, "cell_embeddings")
    else:
        shares = F.normalize((coverage / coverage.sum(1, keepdim=True).clamp(min=1) ** 2).T, p=1)
        cells = shares @ read_tensors(ads, row, "region_embeddings")[0]
    return cells - cells.mean(0)


def _shared_attention(likeness: Tensor, scores: Tensor, hops: int) -> Tensor:
    """C: where the ad's symbols lie as a whole. The symbols weigh the cells, which weigh the symbols, and so on."""
    weights, maps = F.normalize(scores, p=1, dim=0), []
    for _ in range(hops):
        maps.append(weights @ likeness)
        weights = (scores.clamp(min=1e-6).log() + likeness @ (_HOP_FOCUS * maps[-1]).softmax(0)).softmax(0)
    return torch.stack(maps).mean(0) if maps else torch.zeros_like(likeness[0])


def drawn_boxes(coder: Coder, store: Store, row: int) -> Iterator[tuple[int, Tensor]]:
    """Each of the coder's symbols that annotators drew on an ad, with its boxes."""
    drawn = store.annotations.symbol_boxes.get(store.ids[row], [])
    for at, name in enumerate(coder.names):
        if boxes := [box for box, names in drawn if name in names]:
            yield at, torch.tensor(boxes, dtype=torch.float32)


def is_off_centre(drawn: Tensor) -> bool:
    return not centre_hits(_MIDDLE, drawn).item()


class Examples(NamedTuple):
    names: list[str]  # of the kinds of evidence
    evidence: Tensor  # N x R x E
    hits: Tensor  # N x 2 x R: whether a box has its centre in a drawn one, and whether it overlaps one
    weights: Tensor  # N


@dataclass(frozen=True)
class Grounder:
    shipped: Shipped
    hops: int = DEFAULT_HOPS
    learned: np.ndarray | None = None  # E, added to the shipped weights

    def evidence(self, coder: Coder, ads: Ads, row: int) -> dict[str, Tensor]:
        """K x R each, by sorted name. The names of those that tell symbols apart start with "own"."""
        boxes, whole = read_tensors(ads, row, "boxes", "embedding")
        coverage, grid = map(torch.from_numpy, (covered(boxes.numpy(), CELLS_A_SIDE), grid_cells(CELLS_A_SIDE)))
        cells = _cells(ads, row, coverage)
        apart = torch.cdist(boxes[:, :2] + boxes[:, 2:], grid[:, :2] + grid[:, 2:]) / 2
        near, within = (-((apart / _REACH) ** 2) / 2).softmax(1).T, coverage.T / 16
        own = 100 * torch.tensor(coder.directions.picture) @ cells.T
        shared = _shared_attention(own, torch.from_numpy(coder.zero_shot.score_rows(ads, [row])[0]), self.hops)
        like_the_ad = 30 * cells @ whole
        found = box_evidence(boxes) | {
            "own likeness within": own @ within,
            "own likeness at the centre": own @ near,
            "own usual shape": self._usual_shapes(coder, ads, row) @ boxes.T,
            "all symbols' likeness within": shared @ within,
            "all symbols' likeness at the centre": shared @ near,
            "the ad's likeness within": like_the_ad @ F.normalize(within, p=1, dim=0),
            "the ad's likeness at the centre": like_the_ad @ near,
        }
        return {name: found[name].expand(len(own), len(boxes)) for name in sorted(found)}

    def _usual_shapes(self, coder: Coder, ads: Ads, row: int) -> Tensor:
        """K x 4: how the log odds that a box was drawn for a symbol grow with its corners. Zero for a new symbol."""
        by_fit, shares = self.shipped.arrays(SECTION)["shapes"], self.shipped.fits.shares(ads, [row])[0]
        known = dict(zip(SYMBOLS.prompts, np.tensordot(shares, by_fit, 1), strict=True))
        return torch.tensor(np.array([known.get(name, np.zeros(4)) for name in coder.names], np.float32))

    def _start(self, shares: np.ndarray) -> Tensor:
        return torch.from_numpy(np.stack(list(self.shipped.numbers(SECTION).values())) @ shares)

    def places(self, coder: Coder, ads: Ads, row: int) -> np.ndarray:
        """K x 4."""
        evidence, weights = self.evidence(coder, ads, row), self._start(self.shipped.fits.shares(ads, [row])[0])
        if self.learned is not None:
            weights = weights + torch.tensor(self.learned)
        weights = weights * weights.new_tensor([_OWN_EMPHASIS if name.startswith("own") else 1 for name in evidence])
        scores = torch.stack(list(evidence.values()), dim=2) @ weights
        return ((scores / _SOFTNESS).softmax(1) @ read_tensors(ads, row, "boxes")[0]).clamp(0, 1).numpy()

    def examples(self, coder: Coder, store: Store, rows: np.ndarray) -> Examples:
        """Of the symbols that were drawn on these ads, of which there must be one."""
        evidence, hits, weights = [], [], []
        for row in rows[:: -(-len(rows) // _MOST_ADS)]:
            every, (boxes,) = self.evidence(coder, store, row), read_tensors(store, row, "boxes")
            for symbol, drawn in drawn_boxes(coder, store, row):
                evidence.append(torch.stack([kind[symbol] for kind in every.values()], dim=1))
                hits.append(torch.stack([centre_hits(boxes, drawn), box_hits(boxes, drawn)]))
                weights.append(_OFF_CENTRE_WEIGHT if is_off_centre(drawn) else 1)
        return Examples(list(every), torch.stack(evidence), torch.stack(hits), torch.tensor(weights).float())

    def fitted(self, coder: Coder, store: Store, rows: np.ndarray) -> "Grounder":
        start = self._start(self.shipped.fits.usual)
        return replace(self, learned=(fit_weights(self.examples(coder, store, rows), start) - start).numpy())


def fit_weights(examples: Examples, start: Tensor) -> Tensor:
    """The E weights that put most probability on the hits."""
    if not examples.evidence.isfinite().all():
        raise CoattError("The features hold NaN, so no model was saved. Extract the ads again.")
    evidence = examples.evidence - examples.evidence.mean(1, keepdim=True)
    spread = evidence.std((0, 1)).clamp(min=1e-3)
    moved = torch.zeros_like(start, requires_grad=True)  # in standard deviations of each kind
    optimiser = torch.optim.LBFGS([moved], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        chances = (evidence @ (start + moved / spread)).softmax(1)
        centred, overlapping = ((chances[:, None] * examples.hits).sum(2) + _SLIPS).log().T
        total = (moved.square().sum() - examples.weights @ (centred + _OVERLAP_WEIGHT * overlapping)) / len(evidence)
        total.backward()
        return total

    optimiser.step(loss)
    return start + moved.detach() / spread
