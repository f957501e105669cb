"""A codebook with its coded ads, and the coders that they make. N ads, M coded ads, K codes."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ...data.codes.coded_tables import Verdicts
from ...data.codes.coder import Coder, in_float32
from ...data.labels.splits import FOLDS
from ...data.store.ads import Ads, embeddings
from ...data.store.reader import Store


class Part(NamedTuple):
    """The codes that may overlap, or those of one choice."""

    places: list[int]  # in the codebook
    start: Coder


class Coding:
    def __init__(self, names: Sequence[str], parts: Sequence[Part], store: Store | None, verdicts: Verdicts) -> None:
        """`store` holds the coded ads, if there are any."""
        self.names, self.parts, self.store, self.verdicts = names, parts, store, verdicts

    @property
    def choices(self) -> list[list[int]]:
        """The places of each choice's codes."""
        return [part.places for part in self.parts if part.start.one_choice]

    def probabilities(self, ads: Ads, rows: np.ndarray) -> np.ndarray:
        """N x K, by the model alone."""
        found = np.empty((len(rows), len(self.names)), np.float32)
        for part, coder in zip(self.parts, self._coders, strict=True):
            found[:, part.places] = coder.score_rows(ads, rows)
        return found

    def by_coders(self, ads: Ads, rows: np.ndarray) -> np.ndarray:
        """N x K: the share of coders who gave the code; NaN where nobody said."""
        given = np.full((len(rows), len(self.names)), np.nan, np.float32)
        if self.store and len(self.verdicts.rows):
            stored = rows if ads is self.store else [self.store.row_of.get(ads.ids[row], -1) for row in rows]
            is_coded = np.isin(stored, self.verdicts.rows)
            given[is_coded] = self._shares[np.searchsorted(self.verdicts.rows, stored)[is_coded]]
        return given

    def cross_validated(self) -> np.ndarray:
        """M x K: each coded ad's probabilities by coders that saw neither it nor its copies."""
        from ...data.pictures.copies import first_copies
        from ...train.heads.coder_fitting import out_of_fold_scores

        assert self.store
        rows, found = self.verdicts.rows, np.empty(self.verdicts.yeses.shape, np.float32)
        creatives = np.unique(first_copies(self.store, rows), return_inverse=True)[1]
        folds = np.random.default_rng(0).permutation(creatives.max() + 1)[creatives] % FOLDS
        for part in self.parts:
            fit = partial(self._fitted, part)
            found[:, part.places] = out_of_fold_scores(part.start, self.store, rows, folds, fit)
        return found

    @cached_property
    def _shares(self) -> np.ndarray:
        return self.verdicts.shares

    @cached_property
    def _coders(self) -> list[Coder]:
        return [self._fitted(part, np.ones(len(self.verdicts.rows), bool)) for part in self.parts]

    def _fitted(self, part: Part, kept: np.ndarray) -> Coder:
        kept = kept & self.verdicts.answers[:, part.places].any(1)
        if not self.store or not kept.any():
            return part.start
        from ...train.heads.coder_fitting import centring_hint, fit_coder

        rows, coded = self.verdicts.rows[kept], self.verdicts.coded(part.places).take(kept)
        hint = centring_hint(part.start, in_float32(embeddings(self.store, rows)))
        return fit_coder(part.start, self.store, rows, coded, [hint], own_gains=True)
