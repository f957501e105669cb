"""Which of a store's ads a model trains on, is validated on and is tested on."""

import copy

import numpy as np

from ..data.errors import CoattError
from ..data.labels.splits import Split, buckets, split
from ..data.pictures.copies import first_copies
from ..data.pictures.lookalikes import first_lookalikes, firsts_of, merged
from ..data.store.reader import Store
from .settings import ModelSettings

LEAST_TRAINING_ADS, LEAST_VALIDATION_ADS = 6, 2
_ENOUGH_ADS = 30  # to be fairly sure of those, in every fold


class TooFewAds(CoattError):
    pass


def _first_alike(store: Store) -> np.ndarray:
    """For each ad, the first row among its lookalikes. Labelled ads count their crops and variants too."""
    first, annotated = first_lookalikes(store.whole("look_hashes")), store.annotations.annotated()
    if not len(rows := np.flatnonzero([ad in annotated for ad in store.ids])):
        return first
    return firsts_of(merged(first, rows, rows[first_copies(store, rows)]))


class Folds:
    """A store's ads, each in one of ADVISE's ten buckets. The masks have one value for each ad."""

    def __init__(self, store: Store) -> None:
        self.store, notes = store, store.annotations
        self.first_lookalike = _first_alike(store)
        self.buckets = buckets(store.ids, self.first_lookalike)
        self.has_statements = np.array([ad in notes.statements for ad in store.ids])
        self.has_symbol_label = np.array([bool(notes.symbol_boxes.get(ad)) for ad in store.ids])  # in any words
        self.has_known_symbol = np.array([bool(notes.symbols(ad)) for ad in store.ids])  # a label in some cluster
        self.eligible = np.ones(len(store), bool)  # for learning or ranking statements

    def restricted(self, only_with_symbols: bool, symbol_source: str | None) -> "Folds":
        """`only_with_symbols` is the paper's subset. A model that reads the annotators' symbols needs a known one."""
        folds = copy.copy(self)
        if symbol_source == "annotators":
            folds.eligible = self.has_known_symbol
        elif only_with_symbols:
            folds.eligible = self.has_symbol_label
        return folds

    def split(self, fold: int | None) -> Split:
        """Of all the ads, labelled or not."""
        return split(np.arange(len(self.store)), self.buckets, fold)

    def statement_split(self, fold: int | None, settings: ModelSettings) -> Split:
        """Of the ads whose statements a model learns from. It has no test ads."""
        usable = self.has_statements & self.eligible
        train, validation = (rows[usable[rows]] for rows in self.split(fold)[:2])
        if settings.max_ads is not None:
            rng, held = np.random.default_rng(settings.seed), settings.max_ads // 4
            train = np.sort(rng.permutation(train)[: settings.max_ads - held])
            validation = np.sort(rng.permutation(validation)[:held])
        if len(train) < LEAST_TRAINING_ADS or len(validation) < LEAST_VALIDATION_ADS:
            raise TooFewAds(
                f"Too few ads with statements: {len(train)} for training and {len(validation)} for validation, where "
                f"{LEAST_TRAINING_ADS} and {LEAST_VALIDATION_ADS} are needed. {self._way_out(usable, settings)} "
                "describe, rank, symbols, search and explain work with no training."
            )
        return Split(train, validation, train[:0])

    def _way_out(self, usable: np.ndarray, settings: ModelSettings) -> str:
        ads, groups = int(usable.sum()), len(set(self.first_lookalike[usable]))
        if settings.max_ads is not None and settings.max_ads < LEAST_TRAINING_ADS + LEAST_VALIDATION_ADS:
            return "Raise --max-ads."
        if groups < min(ads, _ENOUGH_ADS):
            return (
                f"The {ads} labelled ads are lookalikes of only {groups}, and lookalikes stay together in one split. "
                "Label ads that look different."
            )
        if ads < min(self.has_statements.sum(), _ENOUGH_ADS):
            return f"Only {ads} of the ads with statements have annotated symbols too."
        wanted = f"{_ENOUGH_ADS} ads or more" if ads < _ENOUGH_ADS else "a few more ads"
        return f"Give --annotations a table with the columns image and statement, for {wanted}."
