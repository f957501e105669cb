"""Rank statements for ads."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.errors import CoattError
from ...data.labels.candidates import read_candidates
from ...data.labels.statements import checked
from ...data.tables import read_list
from ..arguments import as_list, optional_path
from .ad_source import Chosen
from .resources import Resources
from .slips import require_text

Statements = Sequence[str] | str | None


def choose_statements(resources: Resources, given: Statements, bank: Path | str | None) -> list[str]:
    """Those that are given, or those of the file `bank`, or else the model's training statements, if any."""
    if given is not None and bank is not None:
        raise CoattError("Give statements or --bank, not both.")
    if path := optional_path(bank, "bank"):
        texts = [checked(row["statement"], where) for where, row in read_list(path, "statement")]
        if not texts:
            raise CoattError(f"{bank} holds no statements. Write one a line.")
        return list(dict.fromkeys(texts))
    if given is None:
        return resources.trained.experience.bank if resources.trained and resources.trained.experience else []
    texts = [str(checked(text, f"Statement {at}")) for at, text in enumerate(as_list(given, "statements"), 1)]
    if blank := [at for at, text in enumerate(texts, 1) if not text.strip()]:
        raise CoattError(f"Statement {blank[0]} is empty. Write it, or leave it out.")
    for_images, for_files = "Give it as an image, with its suffix.", "A file of statements goes with --bank."
    return [require_text(text, "a statement", resources.store, for_images, for_files) for text in texts]


def rank_shared(resources: Resources, ads: Chosen, statements: Sequence[str], top: int | None) -> pd.DataFrame:
    """The same statements for every ad."""
    from ...train.scoring import score_all

    return _table(ads.ids, [statements] * len(ads.rows), score_all(resources.model.ranker, *ads, statements), top)


def rank_candidates(resources: Resources, path: Path, top: int | None) -> pd.DataFrame:
    """Each stored ad's own list. The ads are named as the file spells them."""
    from ...train.scoring import score_lists

    store = resources.require_store()
    lists, spelling = read_candidates(path, store.matcher())
    texts = [entry.statements for entry in lists.values()]
    scores = score_lists(resources.model.ranker, store, [store.row_of[ad] for ad in lists], texts)
    return _table([spelling[ad] for ad in lists], texts, scores, top)


def best_statements(resources: Resources, ads: Chosen, statements: Sequence[str]) -> pd.Index:
    """One for each of the rows, which may repeat."""
    rows, place = np.unique(ads.rows, return_inverse=True)
    return pd.Index(rank_shared(resources, Chosen(ads.ads, rows), statements, top=1).statement)[place]


def _table(
    ids: Sequence[str], lists: Sequence[Sequence[str]], scores: Iterable[np.ndarray], top: int | None
) -> pd.DataFrame:
    """Its index counts the statements in their given order."""
    records, index, start = [], [], 0
    for ad, listed, found in zip(ids, lists, scores, strict=True):
        order = np.argsort(-found, kind="stable")[:top].tolist()
        records += [(ad, place, float(found[at]), listed[at]) for place, at in enumerate(order, 1)]
        index += [start + at for at in order]
        start += len(listed)
    return pd.DataFrame(records, index, ["image", "rank", "score", "statement"])
