"""Find a few windows that cover many drawn boxes: greedily, then by gradient.

All are x1, y1, x2, y2, from 0 to 1. N drawn boxes, C candidates, W windows.
"""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from coatt.data.pictures.geometry import overlaps

_CANDIDATES = 4_000
_CANDIDATES_AT_ONCE = 50
_STEPS = 1_000
_BOXES_A_STEP = 4_096
_LEARNING_RATE = 0.01
_SOFTNESS = (0.08, 0.02)  # in IoU, of the threshold at the first step and at the last


def fit_windows(drawn: Tensor, count: int, always_used: int) -> Tensor:
    """`count` x 4 windows in whole percents, most useful first. The first `always_used` must do well alone too."""
    rng = np.random.default_rng(0)
    distinct = drawn.unique(dim=0)
    candidates = distinct[rng.permutation(len(distinct))[:_CANDIDATES]]
    windows = refined(candidates[greedy_order(candidates, drawn, count)], drawn, always_used, rng)
    first = windows[:always_used]
    windows[:always_used] = first[greedy_order(first, drawn, always_used)]
    return (100 * windows).round().int()


def greedy_order(candidates: Tensor, drawn: Tensor, count: int) -> list[int]:
    """The places of `count` candidates, of which each covers the most boxes that the earlier ones leave."""
    parts = candidates.split(_CANDIDATES_AT_ONCE)
    covers = sparse.vstack(
        [sparse.csr_array((overlaps(part, drawn) > 0.5).numpy()) for part in parts], "csr", np.float32
    )
    left = np.ones(len(drawn), np.float32)
    chosen: list[int] = []
    for _ in range(count):
        gains = covers @ left
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        left[covers[[chosen[-1]]].indices] = 0
    return chosen


@torch.enable_grad()
def refined(windows: Tensor, drawn: Tensor, always_used: int, rng: np.random.Generator) -> Tensor:
    """Move all windows at once, to raise a smooth count of the boxes whose best IoU is above 0.5.

    The count is averaged over every length that the list may be cut to.
    """
    windows = windows.clone().requires_grad_()
    optimiser = torch.optim.Adam([windows], _LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    for softness in np.geomspace(*_SOFTNESS, _STEPS):
        some = drawn[rng.permutation(len(drawn))[:_BOXES_A_STEP]]
        best = overlaps(some, windows).cummax(1).values[:, always_used - 1 :]
        optimiser.zero_grad()
        (-((best - 0.5) / softness).sigmoid().mean()).backward()
        optimiser.step()
        schedule.step()
        with torch.no_grad():
            windows.clamp_(0, 1)
    return windows.detach()
