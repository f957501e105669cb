"""Turn the runs of a reproduction into a table and a plot."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import pandas as pd

from ...data.errors import CoattError
from ...data.files import publish
from ...data.store.reader import Store
from ...train.metrics import RankFigures, Ranks, chance_figures, paired_figures, rank_figures
from ..output.destinations import PAPER_TABLE, PAPER_TABLE_DATA, PLOT, require_destinations
from ..output.plots import png_bytes
from ..output.tables import save_table
from .ranks import BLIND, MODEL, PRODUCTS, PUBLIC_SERVICE, SHUFFLED, RankResults, figures_by_kind

_PAPER_LIST_LENGTH = 50


class ListRanks(msgspec.Struct):
    """One model's ranks on one fold's part of one set of lists."""

    ranks: dict[str, dict[str, list[int]]]  # by scorer and ad
    sizes: dict[str, int]  # each list's length
    irregular: list[str]  # ads whose topic had too few negatives

    @classmethod
    def of(cls, results: RankResults, irregular: Set[str]) -> "ListRanks":
        ranks = {name: {ad: places.tolist() for ad, places in results.ranks(name).items()} for name in results.scores}
        return cls(ranks, {ad: len(true) for ad, true in results.true.items()}, sorted(irregular & results.true.keys()))


class Run(msgspec.Struct):
    settings: dict[str, object]  # for whoever opens the file
    lists: dict[str, ListRanks]  # by the lists' name


class RowResults(NamedTuple):
    title: str
    paper: float | None
    runs: list[Run]  # one for each fold

    def ranks_by_fold(self, lists: str, scorer: str = MODEL) -> list[Ranks]:
        found = (run.lists[lists].ranks.get(scorer, {}) for run in self.runs)
        return [{ad: np.array(places) for ad, places in ranks.items()} for ranks in found if ranks]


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

    @classmethod
    def of(cls, lists: str, model: str, figures: RankFigures) -> "Line":
        values = {name: figure["value"] for name, figure in figures.items() if isinstance(figure, dict)}
        low, high = figures["mean_rank"].get("low", np.nan), figures["mean_rank"].get("high", np.nan)
        return cls(lists, model, ads=figures["ads"], low=low, high=high, **values)


def _all_folds(by_fold: Sequence[Ranks]) -> Ranks:
    return {ad: places for ranks in by_fold for ad, places in ranks.items()}


def _lines(store: Store, results: Sequence[RowResults], reference: str, lists: str) -> Iterator[Line]:
    base = next((row for row in results if row.title == reference), results[0])
    base_ranks = _all_folds(base.ranks_by_fold(lists))
    if not base_ranks:
        raise CoattError(f"No ad has a true statement in the {lists} lists. Give --candidates a file with answers.")
    sizes = {ad: size for run in base.runs for ad, size in run.lists[lists].sizes.items()}
    rows = [(row.title, row.paper, row.ranks_by_fold(lists)) for row in results]
    rows += [(f"Control: {scorer}", None, base.ranks_by_fold(lists, scorer)) for scorer in (SHUFFLED, BLIND)]
    for title, paper, by_fold in rows:
        if not (ranks := _all_folds(by_fold)):
            continue
        means = pd.Series([np.mean([places[0] for places in fold.values()]) for fold in by_fold])
        line = replace(Line.of(lists, title, rank_figures(ranks)), fold_deviation=means.std())
        if paper and max(sizes.values()) == _PAPER_LIST_LENGTH:
            line = replace(line, paper=paper)
        if base.title == reference != title:
            gap = paired_figures(ranks, base_ranks)["mean_rank"]
            line = replace(line, difference=gap["value"], difference_low=gap["low"], difference_high=gap["high"])
        if kinds := {kind: found["mean_rank"]["value"] for kind, found in figures_by_kind(store, ranks).items()}:
            line = replace(line, products=kinds[PRODUCTS], public_service=kinds[PUBLIC_SERVICE])
        yield line
    yield Line.of(lists, "Chance", chance_figures([(size, len(base_ranks[ad])) for ad, size in sizes.items()]))


def markdown(table: pd.DataFrame, reference: str) -> str:
    columns = {
        "Model": "{model}",
        "Ads": "{ads}",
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
    out: Path, store: Store, results: Sequence[RowResults], reference: str, not_run: Mapping[str, str]
) -> pd.DataFrame:
    runs, detector = results[0].runs, store.networks.detector
    table = pd.DataFrame([line for lists in runs[0].lists for line in _lines(store, results, reference, lists)])
    table = table.rename(
        columns={"products": f"mean_rank, {PRODUCTS}", "public_service": f"mean_rank, {PUBLIC_SERVICE}"}
    )
    notes = [
        f"Region features: {detector.name if detector else 'none'}. Spread is the standard deviation over the folds. "
        f"Differences are paired by ad, with 95% intervals; below zero is better than {reference}.",
        *(f"{title} was not run: {reason}." for title, reason in not_run.items()),
    ]
    for lists in runs[0].lists:
        if count := sum(len(run.lists[lists].irregular) for run in runs):
            notes.append(f"In `{lists}`, {count} lists had too few negatives of their topic, and were filled from all.")
    publish(out / "table.md", "\n\n".join([markdown(table, reference), *notes]) + "\n")
    save_table(table, out / "table.csv")
    publish(out / "table.png", _plot(table))
    return table
