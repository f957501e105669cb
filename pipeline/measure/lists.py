"""The candidate lists of an evaluation. They never depend on the model, so any two results can be paired."""

from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np

from ...data.errors import CoattError
from ...data.labels.candidates import PROTOCOLS, Candidates, NegativePool, read_candidates
from ...data.labels.negation import opposite
from ...data.labels.splits import FOLDS, folds_of_testing
from ...data.labels.statements import action_and_reason, identity
from ...train.folds import Folds


class ListSource:
    """Those of a file, or those that a protocol draws.

    Drawn negatives are never statements of the stored ads outside the ad's own test fold, since a
    model of that fold trains on those. Where that leaves an ad no list at all, `any_negatives` draws it
    one from all folds. It is for models that are not trained by fold, and for them such ads are extra.
    """

    def __init__(
        self, folds: Folds, candidates: Path | None, protocol: str, seed: int, any_negatives: bool = False
    ) -> None:
        if protocol not in PROTOCOLS:
            raise CoattError(f"There is no protocol {protocol!r}. Choose from {', '.join(PROTOCOLS)}.")
        self.store, self.protocol, self.seed, self.any_negatives = folds.store, PROTOCOLS[protocol], seed, any_negatives
        self.given, self.spelling = read_candidates(candidates, self.store.matcher()) if candidates else ({}, {})
        self.name = candidates.stem if candidates else protocol
        self.filled: set[str] = set()  # ads whose topic had too few statements, or who have no topic
        self.short: set[str] = set()  # ads for which all topics together had too few
        self._fold = folds_of_testing(folds.buckets)
        self._draw = cache(self._new_list)
        self._pool = lru_cache(FOLDS)(self._new_pool)

    def lists(self, rows: np.ndarray) -> dict[str, Candidates]:
        """For each of the ads that has one."""
        if self.given:
            return {ad: self.given[ad] for ad, _ in self._ads(rows) if ad in self.given}
        drawn = {ad: self._draw(ad, fold) for ad, fold in self._ads(rows) if ad in self.store.annotations.statements}
        return {ad: found for ad, found in drawn.items() if found}

    def irregular(self) -> int:
        """How many of all the store's lists had too few negatives of their topic."""
        self.lists(np.arange(len(self.store)))
        return len(self.filled | self.short)

    def swapped_reasons(self, ids: list[str]) -> dict[str, Candidates]:
        lists = {}
        for ad, fold in self._ads(np.array([self.store.row_of[ad] for ad in ids], int)):
            found = self._pool(fold).swap_reasons(ad, self.seed)
            if found := found or (self._whole_pool.swap_reasons(ad, self.seed) if self.any_negatives else None):
                lists[ad] = found
        return lists

    def opposites(self, ids: list[str], denials: bool) -> dict[str, Candidates]:
        """A true action beside its opposite: an action with "not" if `denials`, and else one without."""
        lists: dict[str, Candidates] = {}
        for ad in ids:
            for action, _ in filter(None, map(action_and_reason, self.store.annotations.statements.get(ad, ()))):
                if (found := opposite(action)) and found[1] == denials:
                    lists.setdefault(ad, Candidates([action, found[0]], [action]))
        return lists

    def _ads(self, rows: np.ndarray) -> Iterator[tuple[str, int]]:
        return ((self.store.ids[row], int(self._fold[row])) for row in rows)

    def _new_list(self, ad: str, fold: int) -> Candidates | None:
        found, as_stated = self._pool(fold).draw(ad, self.protocol, self.seed)
        if self.any_negatives and len(found.statements) == len(found.true or ()):
            found, as_stated = self._whole_pool.draw(ad, self.protocol, self.seed)
        if not (negatives := len(found.statements) - len(found.true or ())):
            return None
        if negatives < self.protocol.negatives:
            self.short.add(ad)
        elif not as_stated:
            self.filled.add(ad)
        return found

    def _new_pool(self, fold: int) -> NegativePool:
        said = self.store.annotations.statements
        others = (self.store.ids[row] for row in np.flatnonzero(self._fold != fold))
        return NegativePool(self.store.annotations, {identity(text) for ad in others for text in said.get(ad, ())})

    @cached_property
    def _whole_pool(self) -> NegativePool:
        return NegativePool(self.store.annotations, set())
