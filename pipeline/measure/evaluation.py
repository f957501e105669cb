"""Measure a model on ads that it never saw, beside its controls."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...data.errors import CoattError
from ...data.labels.candidates import PROTOCOLS, Candidates, NegativePool, read_candidates
from ...data.labels.splits import FOLDS, split
from ...data.labels.statements import identity
from ...data.store.reader import Store
from ...extract.encoders.sentence_embedder import Sentences
from ...train.checkpoint import Trained
from ...train.fitting import Folds, fit
from ...train.settings import TrainSettings
from ..ask.models import open_model, untrained_model
from ..stages.training import open_store
from .ranks import BLIND, ENCODER, MODEL, RankResults, SymbolResults

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]
    scores: dict[str, list[float]]  # for each candidate, in its list's order
    symbol_scores: dict[str, dict[str, float]]
    candidates: dict[str, Candidates]


class ListSource:
    """The candidate lists of a file, or those that a protocol draws."""

    def __init__(self, store: Store, candidates: Path | str | None, protocol: str, seed: int) -> None:
        if protocol not in PROTOCOLS:
            raise CoattError(f"There is no protocol {protocol!r}. Choose from {', '.join(PROTOCOLS)}.")
        self.store, self.protocol, self.seed = store, PROTOCOLS[protocol], seed
        self.given: dict[str, Candidates] | None
        self.given, self.spelling = read_candidates(Path(candidates), store.matcher()) if candidates else (None, {})
        self.name = Path(candidates).stem if candidates else protocol
        self.irregular: set[str] = set()  # ads whose topic had too few statements

    def lists(self, rows: Iterable[int], pool: NegativePool) -> dict[str, Candidates]:
        ids = [self.store.ids[row] for row in rows]
        if self.given is not None:
            return {ad: self.given[ad] for ad in ids if ad in self.given}
        drawn = {ad: pool.draw(ad, self.protocol, self.seed) for ad in ids if ad in self.store.annotations.statements}
        self.irregular |= {ad for ad, (_, as_stated) in drawn.items() if not as_stated}
        return {ad: found for ad, (found, _) in drawn.items() if len(found.statements) > len(found.true or ())}


def test_rows(folds: Folds, fold: int) -> np.ndarray:
    """All the ads in a fold's test buckets, with or without annotations."""
    return split(np.arange(len(folds.store)), folds.buckets, fold).test


def _models(
    folds: Folds, model: Path | str | None, count: int | None, settings: TrainSettings
) -> Iterator[tuple[Trained, np.ndarray]]:
    """Each model, with the ads that it may be judged on."""
    store, sentences = folds.store, Sentences(folds.store.networks)
    if count is None:
        trained = open_model(model, store) if model else untrained_model(store.symbols, sentences)
        yield trained, np.flatnonzero(~trained.has_seen(store))
        return
    for fold in range(count):
        log.info("Fold %d of %d", fold + 1, count)
        yield fit(folds, fold, settings, sentences), test_rows(folds, fold)


def evaluate(
    feats: Path | str,
    *,
    model: Path | str | None = None,
    folds: int | None = None,
    settings: TrainSettings | None = None,
    candidates: Path | str | None = None,
    protocol: str = "paper",
    annotations: Path | str | None = None,
    only_with_symbols: bool = False,
) -> Evaluation:
    """Judge a saved `model`, or one trained with `settings` on each of `folds`, or else the untrained one."""
    if model and folds is not None:
        raise CoattError("Give --model or --folds, not both.")
    if folds is not None and not 1 <= folds <= FOLDS:
        raise CoattError(f"There are {FOLDS} fixed folds. Give --folds a number from 1 to {FOLDS}.")
    settings = settings or TrainSettings()
    if folds is None and settings != TrainSettings(seed=settings.seed):
        raise CoattError("The training options go with --folds. Add --folds 5, or leave them out.")
    store = open_store(feats, annotations)
    source = ListSource(store, candidates, protocol, settings.seed)
    parts = Folds(store, only_with_symbols or settings.symbol_source == "annotators")
    ranks, swaps, symbols = RankResults(store, (ENCODER, BLIND)), RankResults(store, (ENCODER,)), SymbolResults(store)
    used: dict[str, Candidates] = {}
    for trained, rows in _models(parts, model, folds, settings):
        title, taught = trained.model.settings.title, set(trained.symbol_teachers)
        symbols.add(trained.model, np.array([row for row in rows if store.ids[row] not in taught], int))
        left_out = len(trained.seen_ads) if model else 0
        if trained.model.settings.symbol_source == "annotators":
            title, only_with_symbols = f"{title}, given the annotators' symbols", True
        pool = NegativePool(store.annotations, set(map(identity, trained.bank + trained.validation_statements)))
        lists = source.lists(rows[parts.has_symbols[rows]] if only_with_symbols else rows, pool)
        ranks.add(trained.model, lists)
        swaps.add(trained.model, {ad: found for ad in lists if (found := pool.swap_reasons(ad, settings.seed))})
        used |= lists
    if not used and not symbols.figures():
        way_out = (
            "The model has seen every ad with statements; use --folds 5"
            if left_out
            else "Give --annotations or --candidates"
        )
        raise CoattError(f"There are no unseen ads with statements to evaluate on. {way_out}.")

    figures: dict[str, Any] = {"variant": title if model or folds else f"{title}, untrained", "lists": source.name}
    figures |= {"seen_ads_left_out": left_out, "lists_filled_from_other_topics": len(source.irregular)}
    if ranks.true:
        figures["ranking"] = ranks.figures() | ranks.figures_by_kind()
    elif used:
        log.warning("No list has a known true statement, so there are scores but no ranks.")
    if swaps.true:
        figures["swapped_reasons"] = swaps.figures()
    scores = {ad: found.tolist() for ad, found in ranks.scores[MODEL].items()}
    return Evaluation(
        figures | symbols.figures(),
        _respelled(scores, source.spelling),
        symbols.scores,
        _respelled(used, source.spelling),
    )


def _respelled(values: Mapping[str, Any], spelling: Mapping[str, str]) -> dict[str, Any]:
    return {spelling.get(ad, ad): values[ad] for ad in sorted(values)}
