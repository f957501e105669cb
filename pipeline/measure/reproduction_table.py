"""Turn the runs of a reproduction into a table and a plot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.errors import CoattError
from ...data.files import publish
from ...data.store.reader import Store
from ...train.metrics import RankFigures, Ranks, Repeats, rank_figures, repeated_interval
from ..output.destinations import PAPER_TABLE, PAPER_TABLE_DATA, PLOT, require_destinations
from ..output.plots import png_bytes
from ..output.tables import save_table
from .ranks import BLIND, MODEL, PRODUCTS, PUBLIC_SERVICE, SHUFFLED, figures_by_kind
from .runs import Run

_PAPER_LIST_LENGTH = 50


class RowResults(NamedTuple):
    title: str
    paper: float | None
    run: Run


@dataclass(frozen=True)
class Line:
    """One line of the table. What does not apply to it is NaN."""

    lists: str
    model: str
    paper: float = np.nan
    ads: int = 0
    mean_rank: float = np.nan
    top1: float = np.nan
    recall_at_3: float = np.nan
    recall_at_10: float = np.nan
    true_in_top_3: float = np.nan
    average_true_rank: float = np.nan
    median_true_rank: float = np.nan
    low: float = np.nan  # of the mean rank's interval
    high: float = np.nan
    fold_deviation: float = np.nan
    difference: float = np.nan  # of the mean rank, from the reference row's
    difference_low: float = np.nan
    difference_high: float = np.nan
    products: float = np.nan  # the mean rank of these ads alone
    public_service: float = np.nan
    seeds: float = np.nan
    validation: float = np.nan  # the mean rank of the validation ads, on drawn lists

    @classmethod
    def of(cls, lists: str, model: str, figures: RankFigures) -> "Line":
        values = {name: figure["value"] for name, figure in figures.items() if isinstance(figure, dict)}
        low, high = figures["mean_rank"].get("low", np.nan), figures["mean_rank"].get("high", np.nan)
        return cls(lists, model, ads=figures["ads"], low=low, high=high, **values)


def _lines(store: Store, results: Sequence[RowResults], reference: str, lists: str) -> Iterator[Line]:
    base = next((row for row in results if row.title == reference), results[0])
    if not (base_best := base.run.best_ranks(lists)):
        raise CoattError(f"No ad has a true statement in the {lists} lists. Give --candidates a file with answers.")
    rows = [(row, MODEL) for row in results]
    rows += [(RowResults(f"Control: {scorer}", None, base.run), scorer) for scorer in (SHUFFLED, BLIND)]
    for (title, paper, run), scorer in rows:
        if not (best := run.best_ranks(lists, scorer)):
            continue
        line = _line(store, lists, title, run.ranks(lists).by(scorer), best)
        if paper and max(run.ranks(lists).sizes.values()) == _PAPER_LIST_LENGTH:
            line = replace(line, paper=paper)
        if scorer == MODEL and (validation := run.validation()):
            line = replace(line, validation=validation.mean_rank)
        if base.title == reference != title and (ads := sorted(set(best.ads) & set(base_best.ads))):
            gap = repeated_interval(best.on(ads), base_best.on(ads))
            line = replace(line, difference=gap["value"], difference_low=gap["low"], difference_high=gap["high"])
        yield line
    yield Line.of(lists, "Chance", base.run.ranks(lists).chance())


def _line(store: Store, lists: str, title: str, ranks: Ranks, best: Repeats) -> Line:
    """The mean rank and top-1 are over all seeds, and the rest of the first."""
    figures = rank_figures(ranks)
    figures["mean_rank"], figures["top1"] = repeated_interval(best, least=1), repeated_interval(best.firsts())
    deviation = pd.Series(best.values.mean(0)).groupby(best.folds).mean().std()
    line = replace(Line.of(lists, title, figures), fold_deviation=deviation, seeds=len(best.values))
    if kinds := {kind: found["mean_rank"]["value"] for kind, found in figures_by_kind(store, ranks).items()}:
        line = replace(line, products=kinds[PRODUCTS], public_service=kinds[PUBLIC_SERVICE])
    return line


def markdown(table: pd.DataFrame, reference: str) -> str:
    columns = {
        "Model": "{model}",
        "Ads": "{ads}",
        "Seeds": "{seeds:.0f}",
        "Paper": "{paper:.2f}",
        "Mean rank": "{mean_rank:.2f}",
        "Spread": "{fold_deviation:.2f}",
        f"Less {reference}": "{difference:+.2f} ({difference_low:+.2f} to {difference_high:+.2f})",
        "Top-1": "{top1:.1%}",
        "Product": "{mean_rank, product ads:.2f}",
        "Public service": "{mean_rank, public-service ads:.2f}",
    }

    def cell(form: str, record: Mapping[str, object]) -> str:
        try:
            return form.format_map({key: value for key, value in record.items() if pd.notna(value)})
        except KeyError:
            return ""

    parts = []
    for lists, part in table.groupby("lists", sort=False):
        body = [[cell(form, record) for form in columns.values()] for record in part.to_dict("records")]
        lines = [f"| {' | '.join(cells)} |" for cells in (list(columns), ["---"] * len(columns), *body)]
        parts.append("\n".join([f"### Lists: `{lists}`", "", *lines]))
    return "\n\n".join(parts)


def _plot(table: pd.DataFrame) -> bytes:
    from matplotlib.figure import Figure

    groups = list(table.groupby("lists", sort=False))
    figure = Figure(figsize=(3 + 4.5 * len(groups), 5.5), layout="constrained")
    for axes, (lists, part) in zip(figure.subplots(1, len(groups), sharey=True, squeeze=False)[0], groups, strict=True):
        chance, models = part.iloc[-1], part.iloc[-2::-1]
        axes.errorbar(
            models.mean_rank,
            models.model,
            xerr=models.high - models.mean_rank,
            fmt="o",
            label="measured, with 95% interval",
        )
        if models.paper.notna().any():
            axes.plot(models.paper, models.model, "D", color="tab:orange", label="the paper, on its own data")
        axes.axvline(chance.mean_rank, color="grey", linestyle="--", label="chance")
        axes.set_title(str(lists), parse_math=False)
        axes.set_xlabel("mean rank (lower is better)")
        axes.grid(axis="y", alpha=0.3)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), frameon=False)
    return png_bytes(figure, dpi=120)


def require_table_files(out: Path) -> None:
    require_destinations(
        [(out / "table.md", PAPER_TABLE), (out / "table.csv", PAPER_TABLE_DATA), (out / "table.png", PLOT)]
    )


def write_table(
    out: Path,
    store: Store,
    results: Sequence[RowResults],
    reference: str,
    not_run: Mapping[str, str],
    irregular: Mapping[str, int],
) -> pd.DataFrame:
    detector = store.networks.detector
    table = pd.DataFrame([line for lists in irregular for line in _lines(store, results, reference, lists)])
    table = table.rename(
        columns={"products": f"mean_rank, {PRODUCTS}", "public_service": f"mean_rank, {PUBLIC_SERVICE}"}
    )
    notes = [
        f"Region features: {detector.name if detector else 'none'}. Spread is the standard deviation over the folds. "
        f"Differences are paired by ad, with 95% intervals; below zero is better than {reference}.",
        *(f"{title} was not run: {reason}." for title, reason in not_run.items()),
    ]
    for lists, count in irregular.items():
        if count:
            notes.append(f"In `{lists}`, {count} lists had too few negatives of their topic, and were filled from all.")
    publish(out / "table.md", "\n\n".join([markdown(table, reference), *notes]) + "\n")
    save_table(table, out / "table.csv")
    publish(out / "table.png", _plot(table))
    return table
