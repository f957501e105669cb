"""The paper's figure for one ad, at the width of a page: the ad, and each hop's regions above its symbols."""

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter
from PIL import Image

from ...data.pictures.shown import shrunk
from ..ask.explanation import Explanation
from .plots import figure_bytes

_WIDTH, _BARS_HEIGHT, _THIN_FROM = 7.0, 1.15, 3  # in inches; a picture's aspect
_BARS, _LONGEST_TITLE, _SIDE, _DPI = 6, 100, 900, 200
_OUTLINES = ("#0047d6", "#00a05a", "#b000c8")  # of the top three regions
_HEAT = LinearSegmentedColormap.from_list("heat", [(1, 0.9, 0, 0), (1, 0.6, 0, 0.4), (0.9, 0, 0, 0.75)])
_LEAST_TOP = 4  # times the uniform weight, so that flat attention looks flat
_STYLE = {"font.size": 7, "text.parse_math": False, "axes.titlesize": 8}


def attention_figure(explanation: Explanation, file_format: str = "png") -> bytes:
    picture = shrunk(explanation.picture or Image.new("RGB", (400, 400), "lightgrey"), _SIDE)
    panels, aspect = 1 + len(explanation.regions), picture.width / picture.height
    columns = 1 if aspect > _THIN_FROM else 3
    rows, height = -(-panels // columns), min(_WIDTH / columns / aspect, 3) + 0.4
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure((_WIDTH, 0.9 + rows * (height + _BARS_HEIGHT)), layout="constrained")
        figure.suptitle("\n".join(map(_printable, _title(explanation))), fontsize=8)
        *places, foot = figure.subfigures(
            rows + 1, height_ratios=[height + _BARS_HEIGHT] * rows + [0.5], squeeze=False
        ).flat
        cells = [cell for place in places for cell in np.ravel(place.subfigures(1, columns))]
        for number, cell in enumerate(cells[:panels]):
            above, below = (part.subplots() for part in cell.subfigures(2, height_ratios=[height, _BARS_HEIGHT]))
            above.axis("off")
            if number:
                _draw_hop(above, below, explanation, picture, number - 1)
            else:
                above.imshow(picture)
                above.set_title("The ad")
                _draw_symbols(below, explanation.symbols, "Its symbols' probabilities")
        if explanation.regions:
            _draw_scale(foot.add_axes((0.25, 0.7, 0.5, 0.2)), explanation)
        return figure_bytes(figure, file_format, _DPI)


def _title(explanation: Explanation) -> list[str]:
    best = explanation.statements.statement[:1] if len(explanation.statements) > 1 else []
    return [f"{explanation.image[-60:]}, by {explanation.model}", *(f"Best fit: {text}" for text in best)]


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))[:_LONGEST_TITLE]


def _scale(explanation: Explanation) -> Normalize:
    """One for all hops."""
    return Normalize(0, max(np.max(explanation.regions), min(_LEAST_TOP / len(explanation.boxes), 1)))


def _draw_scale(axes: Axes, explanation: Explanation) -> None:
    uniform = 1 / len(explanation.boxes)
    bar = axes.figure.colorbar(ScalarMappable(_scale(explanation), _HEAT), axes, orientation="horizontal")
    bar.set_label(f"Mean weight of the boxes over a point. The black mark, {uniform:.1%}, is equal weight for all.")
    axes.xaxis.set_major_formatter(PercentFormatter(1, 1))
    axes.axvline(uniform, color="black", linewidth=1.2)


def _draw_hop(regions: Axes, symbols: Axes, explanation: Explanation, picture: Image.Image, hop: int) -> None:
    weights, corners = explanation.regions[hop], (explanation.boxes * (picture.size * 2)).round().astype(int)
    total, count = np.zeros((2, picture.height, picture.width))
    for (x1, y1, x2, y2), weight in zip(corners, weights, strict=True):
        total[y1:y2, x1:x2] += weight
        count[y1:y2, x1:x2] += 1
    regions.imshow(picture.convert("L"), "gray", vmin=-80, vmax=255)  # so that no colour of the ad passes for heat
    regions.imshow(total / count.clip(min=1), _HEAT, _scale(explanation))
    for place, (colour, at) in enumerate(zip(_OUTLINES, np.argsort(-weights), strict=False)):
        x1, y1, x2, y2 = corners[at]
        outline = Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=colour, zorder=5 - place, clip_on=False)
        regions.add_patch(outline).set_label(f"{weights[at]:.1%}")
    regions.set_title(f"Hop {hop + 1}: regions")
    # Below the picture, since on a banner the labels would hide it.
    regions.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, handlelength=1, columnspacing=1)
    if explanation.attended_symbols:
        _draw_symbols(symbols, explanation.attended_symbols[hop], f"Hop {hop + 1}: symbols' weights")
    else:
        symbols.axis("off")


def _draw_symbols(axes: Axes, weights: pd.Series, title: str) -> None:
    best = weights.nlargest(_BARS)[::-1]
    bars = axes.barh(range(len(best)), best.to_numpy(), color="#2563a8", height=0.6)
    axes.bar_label(bars, [f"{value:.1%}" for value in best], padding=2)
    axes.set_yticks(range(len(best)), [name[:18] for name in best.index])
    axes.set(xticks=[], xlim=(0, best.max() * 1.4 or 1))
    axes.set_title(title, loc="right")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
