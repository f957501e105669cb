"""The HTML report: chosen ads in full and, for a store, its symbols and the model's worst mistakes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...data.files import publish
from ...data.labels.statements import identity
from ...data.sample import is_sample
from ...data.store.reader import Store
from ...train.metrics import true_ranks
from ...train.scoring import score_all
from ..ask.ad_source import Chosen
from ..ask.explanation import explain_ad
from ..ask.resources import Context
from .attention_figure import attention_figure
from .markup import parts

_SYMBOLS, _EXAMPLES = 8, 4
_JUDGED_ADS = 200
_OWN_FIGURE = re.compile(r"ad-\d+\.png")


def _overview(context: Context, ads: Chosen) -> tuple[list[tuple[str, int, list[Any]]], list[int]]:
    """The commonest symbols with their clearest ads, and those ads' rows, one symbol after another."""
    names, scores = context.symbol_scores(ads)
    strongest = scores.argmax(1)
    counts = np.bincount(strongest)
    table: list[tuple[str, int, list[Any]]] = []
    clearest = []
    for symbol in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        rows = np.flatnonzero(strongest == symbol)
        rows = rows[np.argsort(-scores[rows, symbol], kind="stable")]
        clearest += [(place, len(table), row) for place, row in enumerate(rows[:_JUDGED_ADS])]
        shown = rows[: _EXAMPLES if len(table) < _SYMBOLS else 0]
        table.append(
            (
                names[symbol],
                int(counts[symbol]),
                [(ads.ads.ids[row], context.picture(ads.ads, row), scores[row, symbol]) for row in shown],
            )
        )
    return table[:_SYMBOLS], [row for *_, row in sorted(clearest)]


def _mistakes(context: Context, store: Store) -> tuple[list[tuple[int, int]], list[str], str]:
    """Ads that ranked a wrong statement first, worst first, with their rank; the statements; and the method."""
    said = store.annotations.statements
    rows = np.array([row for row, ad in enumerate(store.ids) if ad in said], int)
    if not len(rows):
        return [], [], ""
    unseen = rows[~context.trained.has_seen(store)[rows]]
    rows = np.random.default_rng(0).permutation(unseen if len(unseen) > 1 else rows)[:_JUDGED_ADS]
    pool = sorted({text for row in rows for text in said[store.ids[row]]})
    keys = np.array(list(map(identity, pool)))
    marks = (np.isin(keys, list(map(identity, said[store.ids[row]]))) for row in rows)
    ranks = [
        int(true_ranks(scores, true)[0])
        for scores, true in zip(score_all(context.trained.model, store, rows, pool), marks, strict=True)
    ]
    method = f"{len(rows)} annotated ads each ranked all {len(pool)} of their statements."
    method += f" {ranks.count(1)} put one of their own first."
    if len(unseen) <= 1 and context.is_trained:
        method += " The model learned from these ads, so it will do worse on new ones."
    return sorted(((rank, row) for rank, row in zip(ranks, rows, strict=True) if rank > 1), reverse=True), pool, method


def write_report(context: Context, out: Path, ads: Chosen, statements: Sequence[str], top: int, overview: bool) -> None:
    figures: list[bytes] = []
    said = context.store.annotations.statements if context.store and ads.ads is context.store else {}

    def entry(row: int, texts: Sequence[str], remark: str = "") -> tuple[Any, ...]:
        explanation = explain_ad(context, ads.ads, row, texts)
        figures.append(attention_figure(explanation))
        return explanation, figures[-1], said.get(explanation.image, ()), remark

    title = context.trained.model.settings.title + ("" if context.is_trained else ", untrained")
    about = f"Model: {title}. Ads: {len(ads.rows)}."
    if overview:
        store = context.require_store()
        symbols, examples = _overview(context, ads)
        mistakes, pool, method = _mistakes(context, store)
        mistakes = mistakes[: top // 3]
        remark = "Its best true statement came in place {}. Annotated: {}"
        sections = [
            ("Example ads", "", [entry(row, statements or pool) for row in examples[: top - len(mistakes)]]),
            (
                "The worst mistakes",
                method,
                [entry(row, pool, remark.format(rank, " / ".join(said[store.ids[row]]))) for rank, row in mistakes],
            ),
        ]
        about += "" if mistakes else f" {method}"
        if is_sample(store.ids):
            about += " These ads are synthetic. Their artwork is by OpenMoji, under CC BY-SA 4.0."
    else:
        symbols, sections = [], [("Ads", "", [entry(row, statements) for row in ads.rows])]

    folder = out.with_name(f"{out.stem}-figures")
    names = [f"ad-{at:03}.png" for at in range(1, len(figures) + 1)]
    for name, figure in zip(names, figures, strict=True):
        publish(folder / name, figure)
    for path in folder.iterdir():
        if _OWN_FIGURE.fullmatch(path.name) and path.name not in names:
            path.unlink()
    publish(out, str(parts().page("What these ads say", about, symbols, sections)).lstrip())
