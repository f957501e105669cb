"""Draw shares and their intervals, at the width of a printed page, with a note of how they were found."""

import logging
import re
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...data.files import publish
from ..ask.shares import ALL, BY_MODEL, BY_UNMARKED_SAMPLE, NO_VALUE, Counting
from .plots import figure_bytes, missing_letters

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)
_WIDTH, _ROW, _NOTE_LINE, _DPI = 7.0, 0.19, 0.135, 300  # in inches
_MOST_CODES, _MOST_PANELS, _MOST_GROUPS, _PANELS_IN_A_ROW = 60, 12, 10, 4
_LONGEST_LABEL, _LONGEST_TITLE, _LONGEST_NOTE_LINE = 34, 22, 128
_INK, _GREY = "#1f4e79", "#777777"
_STYLE = {"font.size": 8, "text.parse_math": False, "axes.edgecolor": _GREY, "axes.linewidth": 0.6}
_MONTH = re.compile(r"\d{4}-\d\d")


def save(table: pd.DataFrame, counting: Counting, path: Path) -> None:
    file_format = path.suffix.lower()[1:]
    if file_format == "png" and (missing := missing_letters([*table.code.unique(), *table.group.unique()])):
        log.warning("The font of %s lacks %s. An .svg chart shows every script.", path, " ".join(missing[:5]))
    publish(path, drawn(table, counting, file_format))


def drawn(table: pd.DataFrame, counting: Counting, file_format: str) -> bytes:
    import matplotlib.style

    with matplotlib.style.context(["default", _STYLE]):
        figure = _figure(table, counting)
        return figure_bytes(figure, file_format, _DPI)


def _figure(table: pd.DataFrame, counting: Counting) -> "Figure":
    from matplotlib.figure import Figure

    overall, groups = table[table.group == ALL], table[table.group != ALL]
    most = _MOST_PANELS if len(groups) else _MOST_CODES
    shown = overall.sort_values("share", ascending=False, kind="stable")[:most]
    notes = [
        method_in_words(table, counting),
        *([f"The {most} commonest of {len(overall)} codes."] * (most < len(overall))),
    ]
    figure, unit = Figure(layout="constrained"), counting.weight or ("creatives" if counting.distinct else "ads")
    if not len(groups):
        height = _draw_overall(figure.add_subplot(), shown)
    elif all(_MONTH.fullmatch(name) or name == NO_VALUE for name in groups.group.unique()):
        height = _draw_months(figure, shown, groups[groups.group != NO_VALUE], notes)
    else:
        height = _draw_groups(figure, shown, groups, notes)
    figure.suptitle(_short(f"Share of {unit}{f' by {counting.by}' if counting.by else ''} (%)", 80), fontsize=10)
    lines = textwrap.wrap(" ".join(notes), _LONGEST_NOTE_LINE)
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=7, color="#444444")
    figure.set_size_inches(_WIDTH, height + 0.45 + _NOTE_LINE * len(lines))
    return figure


def method_in_words(table: pd.DataFrame, counting: Counting) -> str:
    overall = table[table.group == ALL]
    count = f"{overall.ads.iloc[0]:,} {'distinct creatives' if counting.distinct else 'ads'}"
    if not len(corrected := overall[overall.method != BY_MODEL]):
        return f"{count}. A model's estimates, not corrected by coded ads, and so without intervals."
    if (overall.coded == overall.ads).all():
        return f"{count}, all coded by people." + " The 95% intervals are for each group's source." * bool(counting.by)
    sizes = " to ".join(dict.fromkeys(f"{size:,}" for size in (corrected.coded.min(), corrected.coded.max())))
    is_unmarked = (corrected.method == BY_UNMARKED_SAMPLE).any()
    sample = (
        f"{sizes} coded ones that are taken to be a random sample"
        if is_unmarked
        else f"a random sample of {sizes} that people coded"
    )
    alone = " A hollow mark is the model's estimate alone." * bool((table.method == BY_MODEL).any())
    return f"{count}. A model's estimates, corrected by {sample}, with 95% intervals.{alone}"


def _draw_overall(axes: "Axes", shown: pd.DataFrame) -> float:
    """These three give the height that they need."""
    _draw_rows(axes, shown, shown.code.tolist())
    numbers = axes.secondary_yaxis("right")
    numbers.set_yticks(
        range(len(shown)), [_in_figures(*row) for row in 100 * shown[["share", "low", "high"]].to_numpy()]
    )
    numbers.tick_params(length=0, labelcolor="#444444")
    numbers.spines["right"].set_visible(False)
    axes.set_xlim(left=0)
    return 0.35 + _ROW * max(len(shown), 3)


def _in_figures(share: float, low: float, high: float) -> str:
    return f"{share:.1f}" if np.isnan(low) or high - low < 1e-6 else f"{share:.1f} ({low:.1f} to {high:.1f})"


def _draw_groups(figure: "Figure", shown: pd.DataFrame, groups: pd.DataFrame, notes: list[str]) -> float:
    names = groups.group.unique()
    notes += [f"The {_MOST_GROUPS} largest of {len(names):,} groups."] * (len(names) > _MOST_GROUPS)
    notes += ["Each group's size is in brackets. The dashed line is the share among all."]
    groups, panels = groups[groups.group.isin(names[:_MOST_GROUPS])], _panels(figure, shown)
    for axes, code in zip(panels, shown.itertuples(), strict=True):
        rows = groups[groups.code == code.code]
        _draw_rows(axes, rows, [f"{_short(row.group, _LONGEST_TITLE)} ({row.ads:,})" for row in rows.itertuples()])
        axes.axvline(100 * code.share, color=_GREY, linestyle="--", linewidth=0.7)
    panels[0].set_xlim(0, min(100, panels[0].get_xlim()[1]))
    return _lines_of(panels) * (0.55 + _ROW * max(groups.group.nunique(), 3))


def _draw_months(figure: "Figure", shown: pd.DataFrame, groups: pd.DataFrame, notes: list[str]) -> float:
    """A month with no ads is a gap."""
    from matplotlib.ticker import MaxNLocator

    months = pd.period_range(groups.group.min(), groups.group.max(), freq="M").astype(str)
    sizes, panels = groups.ads, _panels(figure, shown, in_a_row=3)
    notes += [f"A month has {' to '.join(dict.fromkeys((f'{sizes.min():,}', f'{sizes.max():,}')))} ads."]
    for axes, code in zip(panels, shown.code, strict=True):
        rows, places = groups[groups.code == code].set_index("group").reindex(months), np.arange(len(months))
        axes.vlines(places, 100 * rows.low, 100 * rows.high, color=_INK, alpha=0.35, linewidth=1.5)
        axes.plot(places, 100 * rows.share, color=_INK, linewidth=1)
        _mark(axes, places, 100 * rows.share, rows.method)
        axes.xaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
        axes.xaxis.set_major_formatter(lambda at, _: months[int(at)] if 0 <= at < len(months) else "")
        axes.grid(axis="y", color="#e4e4e4", linewidth=0.6)
    panels[0].set_ylim(0, min(100, panels[0].get_ylim()[1]))
    return _lines_of(panels) * 1.7


def _panels(figure: "Figure", shown: pd.DataFrame, in_a_row: int = _PANELS_IN_A_ROW) -> list["Axes"]:
    """One for each code, all on the same scales."""
    lines = -(-len(shown) // in_a_row)
    grid = figure.subplots(lines, -(-len(shown) // lines), sharex=True, sharey=True, squeeze=False).ravel().tolist()
    for axes in grid[len(shown) :]:
        axes.remove()
    for axes, code in zip(grid, shown.code, strict=False):
        axes.set_title(
            "\n".join(textwrap.wrap(_short(code, 80), _LONGEST_TITLE, max_lines=2, placeholder="…")), fontsize=8
        )
        axes.tick_params(labelbottom=True)
        axes.spines[["top", "right"]].set_visible(False)
    return grid[: len(shown)]


def _lines_of(panels: list["Axes"]) -> int:
    grid = panels[0].get_gridspec()
    return grid.nrows if grid else 1


def _draw_rows(axes: "Axes", rows: pd.DataFrame, labels: list[str]) -> None:
    places = np.arange(len(rows))
    axes.hlines(places, 100 * rows.low, 100 * rows.high, color=_INK, linewidth=1.2)
    _mark(axes, 100 * rows.share, places, rows.method)
    axes.set_yticks(places, [_short(label, _LONGEST_LABEL) for label in labels])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.grid(axis="x", color="#e4e4e4", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def _mark(axes: "Axes", x: ArrayLike, y: ArrayLike, methods: pd.Series) -> None:
    fills = np.where(methods == BY_MODEL, "white", _INK)
    axes.scatter(x, y, 14, fills, edgecolors=_INK, zorder=3, clip_on=False)


def _short(text: str, most: int) -> str:
    text = " ".join("".join(mark if mark.isprintable() else " " for mark in text).split())
    return text if len(text) <= most else f"{text[: most - 1]}…"
