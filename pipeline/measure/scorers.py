"""What scores statements in an evaluation: one of our rankers, anyone's model, or another program's file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from ...data.errors import CoattError
from ...data.store.ads import Rows
from ...data.store.reader import Store
from ...data.tables import some_of
from ...data.text_files import read_json
from ...train.dataset import AdDataset
from ...train.models.ranker import Ranker
from ...train.scoring import score_lists

Lists = Sequence[Sequence[str]]


class Scorer(Protocol):
    def __call__(self, rows: Rows, lists: Lists) -> list[np.ndarray]:
        """For each of the store's rows, the scores of its own list."""


class OwnModel(Protocol):
    """Anyone's model. docs/your-own-model.md names what else it may have."""

    def fit(self, train: AdDataset, validation: AdDataset, seed: int) -> object: ...
    def score(self, ad: dict[str, Any], statements: list[str]) -> Any:
        """One number for each statement; higher is better."""


def ranker_scorer(ranker: Ranker, store: Store) -> Scorer:
    return lambda rows, lists: score_lists(ranker, store, rows, lists)


def own_scorer(model: OwnModel, every_ad: AdDataset) -> Scorer:
    def score(row: int, statements: Sequence[str]) -> np.ndarray:
        ad = every_ad[row]
        del ad["index"]  # it means nothing to the model's own datasets
        with torch.no_grad():
            found = model.score(ad, list(statements))
        found = found.float().cpu() if isinstance(found, torch.Tensor) else found
        return checked_scores(found, len(statements), f"{type(model).__name__}.score, for {ad['id']}")

    return lambda rows, lists: [score(int(row), statements) for row, statements in zip(rows, lists, strict=True)]


def checked_scores(given: object, count: int, where: str) -> np.ndarray:
    try:
        scores = np.asarray(given, float)
    except (TypeError, ValueError):
        raise CoattError(f"{where}: the scores must be numbers, not {repr(given)[:40]}.") from None
    if scores.shape != (count,):
        raise CoattError(f"{where}: {count} statements need as many scores, but these have the shape {scores.shape}.")
    if np.isnan(scores).any():
        raise CoattError(f"{where}: a score is missing or NaN.")
    return scores


class ScoreFile:
    """{id: [scores]}, in the order of each ad's list; or two of those, under "model" and "shuffled images"."""

    def __init__(self, path: Path, store: Store, scorers: Sequence[str]) -> None:
        content, self.path = read_json(path), path
        if not isinstance(content, dict) or not content:
            raise CoattError(f"{path} must hold {{id: [a score for each statement of its list]}}.")
        is_by_scorer = scorers[0] in content and all(isinstance(part, dict) for part in content.values())
        parts = content if is_by_scorer else {scorers[0]: content}
        if unknown := [name for name in parts if name not in scorers]:
            raise CoattError(f"{path} has the part {unknown[0]!r}. It may have {' and '.join(map(repr, scorers))}.")
        self._by_scorer: dict[str, dict[str, object]] = {}
        for scorer, by_name in parts.items():
            ids = store.matcher().match(by_name, path)
            self._by_scorer[scorer] = {ids[name]: scores for name, scores in by_name.items()}

    def scores(self, lists: Mapping[str, Sequence[str]]) -> dict[str, list[np.ndarray]]:
        """An ad that it lacks is an error, since leaving out the hard ones would pay."""
        found = {}
        for scorer, by_ad in self._by_scorer.items():
            if lacking := [ad for ad in lists if ad not in by_ad]:
                raise CoattError(
                    f"{self.path} lacks ads: {len(lacking)} ({some_of(lacking)}). "
                    "Score every ad that has a list, or give --folds if it holds only the first folds."
                )
            if misfits := [ad for ad in lists if np.shape(np.array(by_ad[ad], object)) != (len(lists[ad]),)]:
                raise CoattError(
                    f"{self.path}: the list of {misfits[0]} needs {len(lists[misfits[0]])} scores. "
                    "Name the lists that were scored, with --candidates or --protocol."
                )
            found[scorer] = [checked_scores(by_ad[ad], len(lists[ad]), f"{self.path}, {ad}") for ad in lists]
        return found
