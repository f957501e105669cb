"""The paper's multihop co-attention: equations 1 to 5, and the appendix's suppression.

B ads, R regions, K symbols, C values per region (the paper's D2), D per symbol (D1).
"""

from collections.abc import Container
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .region_products import match_regions, sum_regions

SUPPRESS_FROM = 0.7
SUPPRESSED_SCORE = -2.0


class Hop(NamedTuple):
    regions: Tensor  # B x R, alpha
    symbols: Tensor | None  # B x K, beta; None where a model attends to regions alone


class Projection(nn.Module):
    """W, on features that are first centred and scaled by the training ads' statistics."""

    mean: Tensor
    scale: Tensor

    def __init__(self, feature_size: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(feature_size, size) / size**0.5)
        self.register_buffer("mean", torch.zeros(feature_size))
        self.register_buffer("scale", torch.ones(()))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) * self.scale @ self.weight

    def match(self, regions: Tensor, summary: Tensor) -> Tensor:
        """s' W' phi for every region. Multiplying W by s first spares projecting all R regions."""
        query = summary @ self.weight.T * self.scale
        return match_regions(regions, query) - (query @ self.mean)[:, None]


class CoAttention(nn.Module):
    def __init__(
        self, project: Projection, hops: int, weighted: bool, suppression: bool, departures: Container[str] = ()
    ) -> None:
        super().__init__()
        self.departures = departures
        self.project, self.hops, self.weighted, self.suppression = project, hops, weighted, suppression

    def forward(self, regions: Tensor, z: Tensor, p: Tensor) -> tuple[Tensor, list[Hop]]:
        """Fuse B x R x C `regions` with K x D symbol vectors `z`, whose B x K scores are `p`, into B x D."""
        start = p if self.weighted else torch.ones_like(p)
        s = start @ z / start.sum(1, keepdim=True).clamp(min=1e-6)  # (1)
        fused = torch.zeros_like(s)
        hops: list[Hop] = []
        for _ in range(self.hops):
            scores = self.project.match(regions, s)
            scores = scores if "no-tanh" in self.departures else scores.tanh()
            if hops and self.suppression:  # appendix
                last = hops[-1].regions
                scores = scores.masked_fill(last >= SUPPRESS_FROM * last.amax(1, keepdim=True), SUPPRESSED_SCORE)
            alpha = scores.softmax(1)  # (2)
            b = self.project(sum_regions(alpha, regions))  # (3), times W'
            beta = (b @ z.T).tanh().softmax(1)  # (4)
            s = (beta * p) @ z  # (5)
            if "symbol-mean" in self.departures:
                s = s / (beta * p).sum(1, keepdim=True).clamp(min=1e-9)
            fused = fused + b + s
            hops.append(Hop(alpha, beta))
        return fused, hops
