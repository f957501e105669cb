"""Which symbols an ad uses, and which ads use a symbol."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.codes.codebooks import calibrated, zero_shot_symbols
from ...data.codes.symbols import DEFAULT_SYMBOLS, Symbol, named_symbols
from ...data.labels.statements import tidy
from ...data.shipped.sentences import ShippedFirst
from .ad_source import Chosen
from .ranking import best_statements
from .resources import Resources


class SymbolScores(NamedTuple):
    names: Sequence[str]
    scores: np.ndarray  # ads x symbols


def known_symbols(resources: Resources, ads: Chosen) -> SymbolScores:
    """Those of the coder in use."""
    return SymbolScores(resources.coder.names, resources.coder.score_rows(*ads))


def wanted_symbols(resources: Resources, ads: Chosen, wanted: Sequence[Symbol]) -> SymbolScores:
    """A word that the coder does not know, or that comes with synonyms of its own, is scored by its words alone."""
    by_name_alone = {tidy(symbol.name) for symbol in wanted if not symbol.synonyms or symbol in DEFAULT_SYMBOLS}
    known, wanted = by_name_alone & set(resources.coder.names), named_symbols(wanted, "--symbol")
    columns: dict[str, np.ndarray] = {}
    if known:
        names, scores = known_symbols(resources, ads)
        columns.update(zip(names, scores.T, strict=True))
    if new := [symbol for symbol in wanted if symbol.name not in known]:
        embedder = ShippedFirst(resources.shipped, resources.embedder)
        coder = calibrated(zero_shot_symbols(new, embedder), resources.shipped)
        columns.update(zip(coder.names, coder.score_rows(*ads).T, strict=True))
    return SymbolScores([symbol.name for symbol in wanted], np.stack([columns[symbol.name] for symbol in wanted], 1))


def symbols_by_ad(resources: Resources, ads: Chosen, top: int | None, bank: Sequence[str]) -> pd.DataFrame:
    found = known_symbols(resources, ads)
    best = np.argsort(-found.scores, axis=1, kind="stable")[:, :top]
    return _table(resources, ads, found, np.arange(len(best)).repeat(best.shape[1]), best.ravel(), bank)


def ads_by_symbol(
    resources: Resources, ads: Chosen, wanted: Sequence[Symbol], top: int | None, bank: Sequence[str]
) -> pd.DataFrame:
    found = wanted_symbols(resources, ads, wanted)
    best = np.argsort(-found.scores.T, axis=1, kind="stable")[:, :top]
    table = _table(resources, ads, found, best.ravel(), np.arange(len(best)).repeat(best.shape[1]), bank)
    return table.assign(printed_text=Chosen(ads.ads, ads.rows[best.ravel()]).printed_on_one_line())


def _table(
    resources: Resources, ads: Chosen, found: SymbolScores, ad: np.ndarray, symbol: np.ndarray, bank: Sequence[str]
) -> pd.DataFrame:
    """A row for each pair of a place among the chosen ads and one among the symbols."""
    columns = {
        "image": pd.Index(ads.ids)[ad],
        "symbol": pd.Index(found.names)[symbol],
        "score": found.scores[ad, symbol],
    }
    if bank:
        columns["statement"] = best_statements(resources, Chosen(ads.ads, ads.rows[ad]), bank)
    return pd.DataFrame(columns)
