"""Tie a symbol to a region: by how alike they are, and by where people tend to point.

R regions, K symbols, D values per embedding, E kinds of evidence, N annotated symbols.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...data.codes.coder import Coder
from ...data.errors import CoattError
from ...data.store.ads import Ads
from ...data.store.parts import BOXES
from ...data.store.reader import Store
from ...data.text_files import read_json

# In the order of `region_evidence`, which is also that of a saved model's weights.
EVIDENCE = (
    "likeness to the symbol",
    "likeness to the whole ad",
    "off centre across",
    "off centre up or down",
    "lowness",
    "log area",
    "log area squared",
    "elongation",
    "overlap with the first two boxes",
    "overlap with the first box",
    "mean overlap with the first six boxes",
    "overlap with the usual box",
    "overlap with the usual box squared",
    "overlap with regions like the symbol",
)
START_FILE = Path(__file__).with_name("grounding_start.json")
_FITTED = read_json(START_FILE)
START_WEIGHTS: list[float] = [_FITTED["weights"][name] for name in EVIDENCE]
USUAL_BOX: list[float] = _FITTED["usual box"]
_PULL_TO_START = 0.3
_MOST_ADS = 1_500

Box = Sequence[float]


def overlaps(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union, for each pair. (Importing torchvision for this would cost a second.)"""
    low, high = torch.maximum(first[:, None, :2], second[:, :2]), torch.minimum(first[:, None, 2:], second[:, 2:])
    shared = (high - low).clamp(min=0).prod(2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (first, second)]
    return shared / (areas[0][:, None] + areas[1] - shared).clamp(min=1e-9)


def box_hits(boxes: Tensor, drawn: Tensor) -> Tensor:
    """For each box, whether it overlaps one that was drawn at an IoU above 0.5."""
    return (overlaps(boxes, drawn) > 0.5).any(1)


def region_evidence(
    boxes: Tensor, regions: Tensor, whole: Tensor, symbols: Tensor, usual_box: Box = USUAL_BOX
) -> Tensor:
    """K x R x E, from R x 4 boxes (the detector's surest first), R x D regions, the ad and K x D symbols."""
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2 - 0.5).T
    width, height = (boxes[:, 2:] - boxes[:, :2]).clamp(min=1e-3).T
    area, mutual = (width * height).log(), overlaps(boxes, boxes)
    usual = overlaps(boxes, boxes.new_tensor([usual_box]))[:, 0]
    likeness = 30 * symbols @ regions.T
    focus = likeness.softmax(1) @ mutual  # how well a box covers the regions that are like the symbol
    shape = [10 * regions @ whole, 10 * x**2, 10 * y**2, y, area, area**2, (width / height).log() ** 2]
    company = [mutual[:, :2].amax(1), mutual[:, 0], mutual[:, :6].mean(1), usual, usual**2]
    return torch.stack(torch.broadcast_tensors(likeness, *shape, *company, 10 * focus), dim=2)


def ad_evidence(coder: Coder, ads: Ads, row: int, usual_box: Box = USUAL_BOX) -> Tensor:
    """K x R x E, for one ad."""
    boxes, regions, whole = (
        torch.from_numpy(ads.read(name, [row])[0]).float() for name in ("boxes", "region_embeddings", "embedding")
    )
    return region_evidence(boxes, regions, whole, torch.tensor(coder.directions.picture), usual_box)


def drawn_boxes(coder: Coder, store: Store, row: int) -> Iterator[tuple[int, Tensor]]:
    """Each of the coder's symbols that annotators drew on an ad, with its boxes."""
    drawn = store.annotations.symbol_boxes.get(store.ids[row], [])
    for at, name in enumerate(coder.names):
        if boxes := [box for box, names in drawn if name in names]:
            yield at, torch.tensor(boxes)


def annotated_evidence(
    coder: Coder, store: Store, rows: np.ndarray, usual_box: Box = USUAL_BOX
) -> tuple[Tensor, Tensor]:
    """N x R x E evidence for the symbols that were drawn on these ads, and N x R marks of the regions that hit."""
    evidence = [torch.zeros(0, BOXES, len(EVIDENCE), dtype=torch.float32)]
    hits = [torch.zeros(0, BOXES, dtype=torch.bool)]
    for row in rows:
        every, boxes = ad_evidence(coder, store, row, usual_box), torch.from_numpy(store.read("boxes", [row])[0])
        for symbol, drawn in drawn_boxes(coder, store, row):
            evidence.append(every[symbol, None].clone())
            hits.append(box_hits(boxes, drawn)[None])
    return torch.cat(evidence), torch.cat(hits)


def fit_weights(evidence: Tensor, hits: Tensor, start: Tensor) -> Tensor:
    """The E weights that put most probability on the N x R `hits`, given N x R x E `evidence`."""
    if not evidence.isfinite().all():
        raise CoattError("The features hold NaN, so no model was saved. Extract the ads again.")
    evidence, hits = evidence[hits.any(1)], hits[hits.any(1)]
    weights = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        missed = -(evidence @ weights).log_softmax(1).masked_fill(~hits, -torch.inf).logsumexp(1).sum()
        total = (missed + _PULL_TO_START * (weights - start).square().sum()) / max(len(hits), 1)
        total.backward()
        return total

    optimiser.step(loss)
    return weights.detach()


@dataclass(frozen=True)
class Grounder:
    weights: Tensor = field(default_factory=lambda: torch.tensor(START_WEIGHTS, dtype=torch.float32))
    usual_box: Box = field(default_factory=lambda: list(USUAL_BOX))  # a saved model keeps its own

    @classmethod
    def fitted(cls, coder: Coder, store: Store, rows: np.ndarray) -> "Grounder":
        evidence, hits = annotated_evidence(coder, store, rows[:: -(-len(rows) // _MOST_ADS)])
        return cls(fit_weights(evidence, hits, cls().weights))

    def regions(self, coder: Coder, ads: Ads, row: int) -> np.ndarray:
        """For each of the K symbols, the region that it is tied to."""
        return (ad_evidence(coder, ads, row, self.usual_box) @ self.weights).argmax(1).numpy()
