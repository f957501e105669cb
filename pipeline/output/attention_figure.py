"""The paper's figure for one ad: for each hop, the attended regions beside the attended symbols."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image
from scipy.ndimage import gaussian_filter

from ...data.pictures.shown import shrunk
from ..ask.explanation import Explanation
from .plots import png_bytes

_BARS = 7
_OUTLINES = ("#ff5a4f", "#ffa630", "#ffe45c")  # of the top three regions


def _draw_regions(axes: Axes, picture: Image.Image, boxes: np.ndarray, weights: np.ndarray) -> None:
    """Light each point by the mean weight of the boxes over it.

    The paper's tanh keeps every weight under 10%, so the light is stretched from the hop's least to its greatest.
    """
    total, count = np.zeros((2, picture.height, picture.width, 1))
    corners = boxes * (picture.size * 2)
    for (x1, y1, x2, y2), weight in zip(corners.round().astype(int), weights - weights.min(), strict=True):
        total[y1:y2, x1:x2] += weight
        count[y1:y2, x1:x2] += 1
    light = gaussian_filter(total / (count + 1), (6, 6, 0))
    axes.imshow(np.asarray(picture) / 255 * (0.55 + 0.45 * light / max(light.max(), 1e-9)))
    outlines = []
    for place, (at, colour) in enumerate(zip(np.argsort(-weights), _OUTLINES, strict=False)):
        x1, y1, x2, y2 = corners[at]
        outline = Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=colour, zorder=5 - place, clip_on=False)
        outline.set(linewidth=1.3, label=f"{weights[at]:.1%}")
        outlines.append(axes.add_patch(outline))
    # Below the picture, since on a banner the labels would hide it.
    axes.legend(handles=outlines, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize=8)


def _draw_symbols(axes: Axes, weights: pd.Series, title: str) -> None:
    best = weights.nlargest(_BARS)[::-1]
    bars = axes.barh(range(len(best)), best.to_numpy(), color="#2563a8", height=0.6)
    axes.bar_label(bars, [f"{value:.2f}" for value in best], padding=2, fontsize=8)
    axes.set_yticks(range(len(best)), [name[:24] for name in best.index], parse_math=False)
    axes.set(xticks=[], xlim=(0, best.max() * 1.3 or 1), title=title)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def attention_figure(explanation: Explanation) -> bytes:
    """As PNG."""
    picture = shrunk(explanation.picture or Image.new("RGB", (400, 400), "lightgrey"), 480)
    hops = max(len(explanation.regions), 1)
    columns, rows = min(hops, 2), -(-hops // 2)
    height = min(max(3.7 * picture.height / picture.width, 2.2), 4.2) + 0.4
    figure = Figure(figsize=(5.9 * columns, height * rows), layout="constrained")
    grid = figure.add_gridspec(rows, 2 * columns, width_ratios=[2.7, 1] * columns)
    for hop in range(hops):
        left, right = (figure.add_subplot(grid[hop // 2, 2 * (hop % 2) + side]) for side in (0, 1))
        left.axis("off")
        if explanation.regions:
            _draw_regions(left, picture, explanation.boxes, explanation.regions[hop])
            left.set_title(f"Hop {hop + 1}: regions")
        else:
            left.imshow(picture)
        if explanation.attended_symbols:
            _draw_symbols(right, explanation.attended_symbols[hop], f"Hop {hop + 1}: symbols")
        else:
            _draw_symbols(right, explanation.symbols, "Symbol scores")
    return png_bytes(figure, dpi=100)
