"""How models of format version 1 tie a symbol to a region. They keep their answers."""

from dataclasses import dataclass

import numpy as np
import torch

from ...data.codes.coder import Coder
from ...data.pictures.geometry import overlaps
from ...data.store.ads import Ads
from .grounding import box_evidence, read_tensors


@dataclass(frozen=True)
class FirstGrounder:
    weights: np.ndarray

    def places(self, coder: Coder, ads: Ads, row: int) -> np.ndarray:
        boxes, regions, whole = read_tensors(ads, row, "boxes", "region_embeddings", "embedding")
        likeness = 30 * torch.tensor(coder.directions.picture) @ regions.T
        company = 10 * likeness.softmax(1) @ overlaps(boxes, boxes)
        evidence = torch.broadcast_tensors(likeness, 10 * regions @ whole, *box_evidence(boxes).values(), company)
        return boxes[(torch.stack(evidence, dim=2) @ torch.tensor(self.weights)).argmax(1)].numpy()
