"""Draw how many ads have each code."""

import textwrap

from matplotlib.figure import Figure

from ..ask.surveys import Tally
from . import wording
from .plots import figure_bytes

_MOST_BARS, _LONGEST_LABEL, _LONGEST_LINE = 60, 34, 100


def count_chart(tally: Tally, which_ads: str, file_format: str) -> bytes:
    shown = dict(list(tally.counts.items())[:_MOST_BARS])
    note = textwrap.wrap(f"{which_ads}. A model's estimates. {wording.the_rest(tally, _MOST_BARS)}", _LONGEST_LINE)
    figure = Figure((7, 0.7 + 0.22 * max(len(shown), 2) + 0.15 * len(note)), layout="constrained")
    axes = figure.add_subplot()
    bars = axes.barh(range(len(shown)), list(shown.values()), color="#1f4e79", height=0.65)
    figures = [f"{count:,} ({wording.percent(count / tally.ads)})" for count in shown.values()]
    axes.bar_label(bars, figures, padding=3, fontsize=8)
    names = [wording.label(name)[:_LONGEST_LABEL] for name in shown]
    axes.set_yticks(range(len(shown)), names, fontsize=9, parse_math=False)
    axes.set(xticks=[], xlim=(0, 1.25 * max(shown.values(), default=1)), ylim=(max(len(shown), 1) - 0.4, -0.6))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.suptitle(f"{wording.heading(tally.key)} of {wording.ads(tally.ads)}")
    figure.supxlabel("\n".join(note), x=0.01, ha="left", fontsize=8, color="#444444", parse_math=False)
    return figure_bytes(figure, file_format, dpi=200)
