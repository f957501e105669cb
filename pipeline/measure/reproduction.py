"""Train and score every row of the paper's Table 1, and our controls, on the five folds."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ...data.errors import CoattError
from ...data.files import publish, sole_writer
from ...data.labels.candidates import PROTOCOLS, NegativePool
from ...data.labels.splits import FOLDS
from ...data.labels.statements import identity
from ...data.store.reader import Store
from ...data.text_files import read_json
from ...extract.encoders.sentence_embedder import Sentences
from ...train.fitting import Folds, TooFewAds, fit, run_id
from ...train.settings import TrainSettings
from .evaluation import ListSource, test_rows
from .ranks import BLIND, SHUFFLED, RankResults
from .reproduction_table import Cells, write_table

log = logging.getLogger(__name__)


class Row(NamedTuple):
    title: str
    variant: str
    hops: int = 1
    paper: float | None = None  # its mean rank in Table 1
    symbol_source: str | None = None


REFERENCE = "vse-coatt-2"
ROWS = {
    "vse": Row("VSE", "vse", paper=7.79),
    "vse-att": Row("VSE-Att", "vse-att", paper=8.32),
    "vse-p": Row("VSE-P", "vse-p", paper=7.74),
    "vse-p-att": Row("VSE-P-Att", "vse-p-att", paper=7.35),
    "vse-coatt": Row("VSE-CoAtt", "vse-coatt", paper=6.68),
    REFERENCE: Row("VSE-CoAtt-2", "vse-coatt", 2, paper=6.58),
    "vse-coatt-wt": Row("VSE-CoAtt-wt", "vse-coatt-wt", paper=6.77),
    "vse-coatt-2-wt": Row("VSE-CoAtt-2-wt", "vse-coatt-wt", 2, paper=6.75),
    "classifier": Row("VSE-CoAtt-2, classifier's symbols", "vse-coatt", 2, symbol_source="classifier"),
    "annotators": Row("VSE-CoAtt-2, annotators' symbols", "vse-coatt", 2, symbol_source="annotators"),
    "vse-p-symbols": Row("Control: VSE-P with symbols added", "vse-p-symbols"),
    "symbols-only": Row("Control: symbols only", "symbols-only"),
}


def reproduce(
    feats: Path | str,
    out: Path | str = "reproduction",
    settings: TrainSettings | None = None,
    *,
    candidates: Sequence[Path | str] = (),
    only_with_symbols: bool = False,
    rows: Sequence[str] = (),
    fold: int | None = None,
) -> pd.DataFrame | None:
    """Write table.md, table.csv and table.png in `out`, and give the table. Finished runs are not repeated.

    With `fold`, only that fold's runs are made, and no table.
    """
    store, out, settings = Store(feats), Path(out), settings or TrainSettings(variant="vse")
    if unknown := set(rows) - ROWS.keys():
        raise CoattError(f"There is no row {min(unknown)!r}. Choose from {', '.join(ROWS)}.")
    sources = [ListSource(store, path, "paper", settings.seed) for path in candidates]
    sources = sources or [ListSource(store, None, protocol, settings.seed) for protocol in PROTOCOLS]
    if len({source.name for source in sources}) < len(sources):
        raise CoattError("Two --candidates files have the same name. Rename one.")
    folds = {subset: Folds(store, subset) for subset in {only_with_symbols, True}}
    cells: Cells = {}
    absent: dict[str, str] = {}
    for key in rows or ROWS:
        row = ROWS[key]
        own = replace(
            settings, variant=row.variant, hops=row.hops, symbol_source=row.symbol_source or settings.symbol_source
        )
        if row.variant == "vse-att" and "grid" not in store:
            absent[row.title] = "the store has no feature grid; extract with --grid"
            continue
        subset = only_with_symbols or own.symbol_source == "annotators"
        try:
            found = [
                _cell(folds[subset], subset, at, own, sources, out / "runs" / f"{key}-{at}")
                for at in (range(FOLDS) if fold is None else [fold])
            ]
            cells[row.title] = row.paper, found
        except TooFewAds:
            if not row.symbol_source:
                raise
            absent[row.title] = "too few ads have annotated symbols"
    for title, reason in absent.items():
        log.warning("%s was not run: %s.", title, reason)
    return write_table(out, store, cells, ROWS[REFERENCE].title, absent) if fold is None and cells else None


def _cell(
    folds: Folds, subset: bool, fold: int, settings: TrainSettings, sources: list[ListSource], folder: Path
) -> dict[str, Any]:
    """One model's ranks on one fold, by lists and by scorer."""
    store, path = folds.store, folder / "ranks.json"
    identifier = run_id(store, settings, fold, subset, [(source.name, source.given) for source in sources])
    if path.exists() and (saved := read_json(path))["run"] == identifier:
        return dict(saved["lists"])
    with sole_writer(folder, "reproduction"):
        log.info("%s, %s symbols, fold %d of %d", settings.title, settings.symbol_source, fold + 1, FOLDS)
        trained = fit(folds, fold, settings, Sentences(store.networks), folder / "resume.safetensors")
        rows = test_rows(folds, fold)
        # Banned by fold, not by model, so that all rows meet the same lists.
        others = set(store.ids) - {store.ids[row] for row in rows}
        pool = NegativePool(
            store.annotations, {identity(text) for ad in others for text in store.annotations.statements.get(ad, ())}
        )
        lists = {}
        for source in sources:
            results = RankResults(store, (BLIND, SHUFFLED))
            results.add(trained.model, source.lists(rows[folds.has_symbols[rows]] if subset else rows, pool))
            ranks = {
                name: {ad: places.tolist() for ad, places in results.ranks(name).items()} for name in results.scores
            }
            sizes = {ad: len(true) for ad, true in results.true.items()}
            lists[source.name] = {"ranks": ranks, "sizes": sizes, "irregular": sorted(source.irregular & sizes.keys())}
        publish(path, json.dumps({"run": identifier, "lists": lists}))
        (folder / "resume.safetensors").unlink(missing_ok=True)
    return lists
