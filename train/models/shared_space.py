"""Co-attention inside the picture space, where regions and symbols can be compared with no training.

B ads, R regions, K symbols, D values.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .coattention import Hop
from .region_products import match_regions, sum_regions


class Attended(NamedTuple):
    """The summaries are averaged over the hops. With no hop, they are the plain means."""

    hops: list[Hop]
    regions: Tensor  # B x D
    symbols: Tensor  # B x D


def co_attend(regions: Tensor, z: Tensor, p: Tensor, hops: int, focus: tuple[float, float]) -> Attended:
    """B x R x D `regions`; K x D symbols `z`, whose B x K scores are `p`. `focus` sharpens each side's attention."""
    s, b = F.normalize(p @ z), regions.mean(1)
    summaries, made = [], []
    for _ in range(hops):
        alpha = (focus[0] * match_regions(regions, s)).softmax(1)
        b = sum_regions(alpha, regions)
        beta = (focus[1] * b @ z.T + p.clamp(min=1e-9).log()).softmax(1)
        s = F.normalize(beta @ z)
        summaries.append(torch.stack([b, s]))
        made.append(Hop(alpha, beta))
    b, s = torch.stack(summaries).mean(0) if hops else (b, s)
    return Attended(made, b, s)
