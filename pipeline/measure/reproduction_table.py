"""Turn the runs of a reproduction into a table and a plot."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...data.errors import CoattError
from ...data.files import publish, publishing
from ...data.store.reader import Store
from ...train.metrics import chance_figures, rank_figures
from ..output.tables import save_table
from .ranks import BLIND, MODEL, SHUFFLED, by_kind, paired_figures

Cells = dict[str, tuple[float | None, list[dict[str, Any]]]]  # by title: the paper's figure, and each fold's ranks
Ranks = dict[str, np.ndarray]


def _ranks(folds: Sequence[Mapping[str, Any]], lists: str, scorer: str) -> list[Ranks]:
    return [{ad: np.array(places) for ad, places in fold[lists]["ranks"].get(scorer, {}).items()} for fold in folds]


def _joined(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {ad: value for part in parts for ad, value in part.items()}


def _records(store: Store, cells: Cells, reference: str, lists: str) -> Iterator[dict[str, Any]]:
    rows = {title: (paper, _ranks(folds, lists, MODEL)) for title, (paper, folds) in cells.items()}
    base = cells.get(reference, next(iter(cells.values())))[1]
    rows |= {f"Control: {scorer}": (None, _ranks(base, lists, scorer)) for scorer in (SHUFFLED, BLIND)}
    sizes, true = _joined([fold[lists]["sizes"] for fold in base]), _joined(_ranks(base, lists, MODEL))
    if not sizes:
        raise CoattError(f"No ad has a true statement in the {lists} lists. Give --candidates a file with answers.")
    for title, (paper, folds) in rows.items():
        if not (ranks := _joined(folds)):
            continue
        figures = rank_figures(list(ranks.values()))
        record = {
            "lists": lists,
            "model": title,
            "paper": paper if max(sizes.values()) == 50 else None,
            "ads": figures.pop("ads"),
        }
        record |= {name: figure["value"] for name, figure in figures.items()}
        record |= {"low": figures["mean_rank"]["low"], "high": figures["mean_rank"]["high"]}
        record["fold_deviation"] = np.std(
            [np.mean([places[0] for places in fold.values()]) for fold in folds if fold], ddof=1
        )
        if reference in cells and title != reference:
            paired = paired_figures(ranks, true)["mean_rank"]
            record |= {
                "difference": paired["value"],
                "difference_low": paired["low"],
                "difference_high": paired["high"],
            }
        for kind, part in by_kind(store, ranks).items():
            record[f"mean_rank, {kind}"] = np.mean([places[0] for places in part.values()])
        yield record
    chance = chance_figures([np.arange(size) < len(true[ad]) for ad, size in sizes.items()])
    yield {"lists": lists, "model": "Chance", "ads": chance.pop("ads")} | {
        name: figure["value"] for name, figure in chance.items()
    }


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

    def cell(form: str, record: Mapping[Any, Any]) -> str:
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


def _plot(table: pd.DataFrame, path: Path) -> None:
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
    with publishing(path) as draft:
        figure.savefig(draft, format="png", dpi=120)


def write_table(out: Path, store: Store, cells: Cells, reference: str, absent: Mapping[str, str]) -> pd.DataFrame:
    first = next(iter(cells.values()))[1]
    table = pd.DataFrame([record for lists in first[0] for record in _records(store, cells, reference, lists)])
    notes = [
        f"Region features: {store.networks.detector and store.networks.detector.name}. Spread is the standard deviation over the folds. "
        f"Differences are paired by ad, with 95% intervals; below zero is better than {reference}.",
        *(f"{title} was not run: {reason}." for title, reason in absent.items()),
    ]
    for lists in first[0]:
        if count := sum(len(fold[lists]["irregular"]) for fold in first):
            notes.append(f"In `{lists}`, {count} lists had too few negatives of their topic, and were filled from all.")
    publish(out / "table.md", "\n\n".join([markdown(table, reference), *notes]) + "\n")
    save_table(table, out / "table.csv")
    _plot(table, out / "table.png")
    return table
