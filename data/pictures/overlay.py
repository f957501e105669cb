"""Lay two thumbnails over each other, although one or both were cropped, and see how much of them differs.

A search over windows finds roughly where the middle of one lies in the other. Gauss-Newton steps
(Lucas and Kanade's method) then fit the scale, the shift and the brightness, and pay little heed
to pixels that disagree, such as those of a price tag.

P pairs, T pixels along a thumbnail's side, C cells along a window's side, W windows along one axis.
"""

import itertools
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .thumbnails import SIDE

_CELLS = 8
_MARGIN = 1 / 8  # the middle of a thumbnail is what remains without this on each side
_CUTS = [0, 0.0625, 0.125, 0.1875, 0.25, 0.34]
_WINDOWS = torch.tensor([(start, 1 - end) for start, end in itertools.product(_CUTS, repeat=2) if start + end < 0.55])
_MIDDLE = _WINDOWS.tolist().index([_MARGIN, 1 - _MARGIN])
_PIXELS = (torch.arange(SIDE) + 0.5) / SIDE
_HOPELESS, _LEAST_CORRELATION = 0.5, 0.7
_LEAST_OVERLAP, _GOOD_ENOUGH = 0.45, 0.03
_OUTLIERS_FROM = (40, 25, 15, 10, 8, 6, 6)  # in greys, at each step
_TOLERANCE = 8.0  # in greys
_AT_EDGES, _AT_MOVED_EDGES = 0.05, 0.2  # more, as a share of the range of greys around a pixel
_PLAINLY_DIFFERENT = 0.2
_PAIRS_AT_ONCE = 128


def _samplers() -> Tensor:
    """W x C x T: each window's cells, as weighted means of pixels."""
    sizes = _WINDOWS.diff() / _CELLS
    centres = _WINDOWS[:, :1] + sizes * (torch.arange(_CELLS) + 0.5)
    return F.normalize((1 - (_PIXELS - centres[..., None]).abs() / sizes[..., None]).clamp(min=0), p=1, dim=2)


_SAMPLERS = _samplers()


def changed_as_they_lie(thumbnails: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For P x 2 rows of `thumbnails`: the share of their pixels that differs; where that is large, at least so much."""
    return _by_batches(_changed_as_they_lie, thumbnails, pairs)


def changed_once_fitted(thumbnails: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The same within their overlap, or 1 where there is none. It costs far more."""
    return _by_batches(_changed_once_fitted, thumbnails, pairs)


def _by_batches(measure: Callable[[Tensor, Tensor], Tensor], thumbnails: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    found = np.empty(len(pairs), np.float32)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        batch = slice(start, start + _PAIRS_AT_ONCE)
        found[batch] = measure(*torch.from_numpy(thumbnails[pairs[batch].T]).float()).numpy()
    return found


def _changed_as_they_lie(first: Tensor, second: Tensor) -> Tensor:
    changed = ((first - second).abs() > _TOLERANCE + 255 * _AT_EDGES).float().mean((1, 2))
    if (is_close := changed < _PLAINLY_DIFFERENT).any():
        changed[is_close] = _changed(first[is_close], second[is_close], torch.ones_like(first[is_close]), _AT_EDGES)
    return changed


def _changed_once_fitted(first: Tensor, second: Tensor) -> Tensor:
    """Each way round, and by edges too, since a tag of strong colour can mislead the search."""
    changed, is_open = torch.ones(len(first)), torch.ones(len(first), dtype=torch.bool)
    views: list[Callable[[Tensor], Tensor]] = [torch.clone, _relief]
    for seen, (fixed, moved) in itertools.product(views, ((first, second), (second, first))):
        if not len(rows := is_open.nonzero()[:, 0]):
            break
        correlations, windows = _best_windows(seen(fixed[rows]), seen(moved[rows]))
        hopeful = correlations >= _LEAST_CORRELATION
        is_open[rows[correlations < _HOPELESS]] = False
        if len(rows := rows[hopeful]):
            found = _changed(fixed[rows], *_fitted(fixed[rows], moved[rows], windows[hopeful]), _AT_MOVED_EDGES)
            changed[rows] = torch.minimum(changed[rows], found)
            is_open[rows[found <= _GOOD_ENOUGH]] = False
    return changed


def _relief(thumbnails: Tensor) -> Tensor:
    """Whether each pixel is lighter or darker than those around it, but hardly by how much."""
    around = F.avg_pool2d(thumbnails[:, None], 5, 1, 2, count_include_pad=False)[:, 0]
    return 50 * ((thumbnails - around) / 4).tanh()


def _best_windows(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Where the middle of each of `first` lies in `second`: P correlations, and P x 2 x 2 windows for x and y."""
    count, windows, every = len(first), len(_WINDOWS), _SAMPLERS.flatten(0, 1)
    middle = (_SAMPLERS[_MIDDLE] @ first @ _SAMPLERS[_MIDDLE].T).flatten(1)
    middle = F.normalize(middle - middle.mean(1, keepdim=True))
    cells = ((second - second.mean((1, 2), keepdim=True)) @ every.T).mT @ every.T
    cells = cells.view(count, windows, _CELLS, windows, _CELLS).permute(0, 1, 3, 4, 2).reshape(count, windows**2, -1)
    sums = cells @ torch.stack([middle, torch.ones_like(middle)], dim=2)
    spreads = (torch.linalg.vector_norm(cells, dim=2) ** 2 - sums[..., 1] ** 2 / _CELLS**2).clamp(min=1).sqrt()
    correlations, best = (sums[..., 0] / spreads).max(1)
    return correlations, _WINDOWS[torch.stack([best // windows, best % windows], dim=1)]


def _fitted(first: Tensor, second: Tensor, windows: Tensor) -> tuple[Tensor, Tensor]:
    """`second` as it lies over `first`, and where it does so."""
    count, places = len(first), 2 * _PIXELS - 1
    scales = windows.diff()[..., 0] / (1 - 2 * _MARGIN)
    point = torch.cat([scales, windows.sum(2) - 1, torch.zeros(count, 2)], dim=1)  # and then contrast and brightness
    down, across = (SIDE / 2 * slope for slope in torch.gradient(first, dim=(1, 2)))
    contrast = first - first.mean((1, 2), keepdim=True)
    slopes = [across * places, down * places[:, None], across, down, contrast, torch.ones_like(first)]
    jacobian = torch.stack(slopes, dim=1).flatten(2)
    # Contrast and brightness are held back, so that they cannot explain a different picture away.
    pulls = torch.tensor([1, 1, 1, 1, 1e4, 10.0])

    def laid_over() -> tuple[Tensor, Tensor]:
        x, y = (point[:, :2, None] * places + point[:, 2:4, None]).unbind(1)
        grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), dim=3)
        moved = F.grid_sample(second[:, None], grid, "bicubic", "border", align_corners=False)[:, 0]
        inside = (x.abs() <= places[-1] + 0.01)[:, None] & (y.abs() <= places[-1] + 0.01)[:, :, None]
        return moved + point[:, 4, None, None] * contrast + point[:, 5, None, None], inside.float()

    for outliers_from in _OUTLIERS_FROM:
        moved, inside = laid_over()
        errors = (first - moved).flatten(1)
        weighed = jacobian * (inside.flatten(1) / (1 + (errors / outliers_from) ** 2) ** 2)[:, None]
        pulled = F.pad(point[:, 4:], (4, 0)) * pulls
        step = torch.linalg.solve(weighed @ jacobian.mT + pulls.diag(), (weighed @ errors[..., None])[..., 0] - pulled)
        point += step * torch.cat([point[:, :2], point[:, :2], torch.ones(count, 2)], dim=1)
        point[:, 4].clamp_(-0.3, 0.3)
    return laid_over()


def _changed(first: Tensor, second: Tensor, inside: Tensor, at_edges: float) -> Tensor:
    """Resampling blurs edges, so they get more leeway. Faint pictures get less."""
    edges = F.max_pool2d(first, 3, 1, 1) + F.max_pool2d(-first, 3, 1, 1)
    tolerance = (first.std((1, 2), keepdim=True) / 2).clamp(2, _TOLERANCE) + at_edges * edges
    differing, overlap = (((first - second).abs() > tolerance) * inside).mean((1, 2)), inside.mean((1, 2))
    return torch.where(overlap >= _LEAST_OVERLAP, differing / overlap, 1)
