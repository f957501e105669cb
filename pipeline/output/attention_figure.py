"""The paper's figure for one ad: for each hop, the attended regions beside the attended symbols."""

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter
from PIL import Image

from ...data.pictures.shown import shrunk
from ..ask.explanation import Explanation
from .plots import figure_bytes

_BARS, _LONGEST_TITLE, _SIDE, _DPI = 7, 70, 900, 150
_WIDTH, _THIN_FROM = 5.6, 3  # a hop's, in inches; a picture's aspect
_OUTLINES = ("#0050ff", "#00b0f0", "#7fe0d0")  # of the top three regions
_HEAT = LinearSegmentedColormap.from_list("heat", [(1, 0.9, 0, 0), (1, 0.6, 0, 0.35), (0.9, 0, 0, 0.7)])
_LEAST_TOP = 4  # times the uniform weight, so that flat attention looks flat
_STYLE = {"font.size": 8, "text.parse_math": False}


def attention_figure(explanation: Explanation, file_format: str = "png") -> bytes:
    picture = shrunk(explanation.picture or Image.new("RGB", (400, 400), "lightgrey"), _SIDE)
    hops, aspect = max(len(explanation.regions), 1), picture.width / picture.height
    is_thin, columns = aspect > _THIN_FROM, min(hops, 2)
    height = _WIDTH / aspect + 2.4 if is_thin else min(max(3.4 / aspect, 1.8), 4) + 1.1
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure((_WIDTH * columns, 0.3 + height * -(-hops // 2)), layout="constrained")
        figure.suptitle("".join(filter(str.isprintable, explanation.image))[-_LONGEST_TITLE:], fontsize=10)
        for hop, panel in enumerate(figure.subfigures(-(-hops // 2), columns, squeeze=False).ravel()[:hops]):
            ratios = {"height_ratios": [_WIDTH / aspect + 0.3, 1.3]} if is_thin else {"width_ratios": [3, 1]}
            regions, symbols = panel.subplots(1 + is_thin, 2 - is_thin, gridspec_kw=ratios)
            _draw_hop(panel, regions, symbols, explanation, picture, hop)
        return figure_bytes(figure, file_format, _DPI)


def _draw_hop(
    panel: SubFigure, regions: Axes, symbols: Axes, explanation: Explanation, picture: Image.Image, hop: int
) -> None:
    regions.axis("off")
    regions.imshow(picture)
    if explanation.regions:
        weights = explanation.regions[hop]
        scale = Normalize(0, max(np.max(explanation.regions), min(_LEAST_TOP / len(weights), 1)))  # one for all hops
        _draw_regions(regions, picture.size, explanation.boxes, weights, scale)
        regions.set_title(f"Hop {hop + 1}: regions", loc="left")
        bar = panel.colorbar(ScalarMappable(scale, _HEAT), ax=regions, location="bottom", aspect=35)
        bar.ax.xaxis.set_major_formatter(PercentFormatter(1, 1))
        bar.ax.axvline(1 / len(weights), color="black", linewidth=1)
        tops = ", ".join(f"{weight:.1%}" for weight in np.sort(weights)[::-1][: len(_OUTLINES)])
        bar.set_label(
            f"Mean weight of the boxes over a point; the line is uniform.\nOutlined, from dark to light: {tops}"
        )
    if explanation.attended_symbols:
        _draw_symbols(symbols, explanation.attended_symbols[hop], f"Hop {hop + 1}: symbols' weights")
    else:
        _draw_symbols(symbols, explanation.symbols, "Symbols' probabilities")


def _draw_regions(axes: Axes, size: tuple[int, int], boxes: np.ndarray, weights: np.ndarray, scale: Normalize) -> None:
    total, count = np.zeros((2, *size[::-1]))
    corners = (boxes * (size * 2)).round().astype(int)
    for (x1, y1, x2, y2), weight in zip(corners, weights, strict=True):
        total[y1:y2, x1:x2] += weight
        count[y1:y2, x1:x2] += 1
    axes.imshow(total / count.clip(min=1), _HEAT, scale)
    for colour, (x1, y1, x2, y2) in reversed(list(zip(_OUTLINES, corners[np.argsort(-weights)], strict=False))):
        axes.add_patch(
            Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=colour, linewidth=1.3, clip_on=False)
        )


def _draw_symbols(axes: Axes, weights: pd.Series, title: str) -> None:
    best = weights.nlargest(_BARS)[::-1]
    bars = axes.barh(range(len(best)), best.to_numpy(), color="#2563a8", height=0.6)
    axes.bar_label(bars, [f"{value:.2g}" for value in best], padding=2)
    axes.set_yticks(range(len(best)), [name[:24] for name in best.index])
    axes.set(xticks=[], xlim=(0, best.max() * 1.5 or 1))
    axes.set_title(title, loc="right")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
