"""Fit a whole model to a split of a store. Nothing of the test ads is read."""

from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np
import torch

from ..data.errors import CoattError
from ..data.files import checksum
from ..data.labels.splits import Split, buckets, split
from ..data.store.reader import Store
from .checkpoint import Trained, model_class
from .loop import Trainer
from .models.ranker import SentenceSource
from .settings import PLUS, TrainSettings

LEAST_TRAINING_ADS, LEAST_VALIDATION_ADS = 6, 2
_WITHOUT_TRAINING = "rank, symbols, search and explain work with no training."


class TooFewAds(CoattError):
    pass


class Folds:
    """The ads of a store that have any annotation, each in one of ADVISE's ten buckets."""

    def __init__(self, store: Store, only_with_symbols: bool = False) -> None:
        self.store, notes = store, store.annotations
        self.rows = np.array(
            [row for row, ad in enumerate(store.ids) if ad in notes.statements or ad in notes.symbol_boxes], int
        )
        self.buckets = buckets(store.ids, store.whole("look_hashes"))
        self.has_symbols = np.array([bool(notes.symbols(ad)) for ad in store.ids])
        self.has_statements = np.array([ad in notes.statements for ad in store.ids])
        if only_with_symbols:
            self.has_statements &= self.has_symbols

    def split(self, fold: int | None) -> Split:
        return split(self.rows, self.buckets[self.rows], fold)

    def with_statements(self, rows: np.ndarray) -> np.ndarray:
        return rows[self.has_statements[rows]]


def _statement_split(folds: Folds, whole: Split, settings: TrainSettings) -> Split:
    train, validation = folds.with_statements(whole.train), folds.with_statements(whole.validation)
    if settings.max_ads is not None:
        rng, held = np.random.default_rng(settings.seed), settings.max_ads // 4
        train, validation = (
            np.sort(rng.permutation(train)[: settings.max_ads - held]),
            np.sort(rng.permutation(validation)[:held]),
        )
    if len(train) < LEAST_TRAINING_ADS or len(validation) < LEAST_VALIDATION_ADS:
        raise TooFewAds(
            f"Too few ads have statements: {len(train)} for training and {len(validation)} for validation. Give "
            f"--annotations a table with the columns image and statement, for 30 ads or more. {_WITHOUT_TRAINING}"
        )
    return Split(train, validation, whole.test[:0])


def run_id(store: Store, settings: TrainSettings, *more: object) -> str:
    """Changes with anything that could change a model."""
    content = [
        checksum(store.whole(name).tobytes()) for name in ("image_checksums", "symbol_vectors", "symbol_directions")
    ]
    facts = [
        store.ids,
        store.origin.method,
        store.text_settings.word_vectors,
        store.annotations.to_json(),
        asdict(settings),
        content,
        more,
    ]
    return checksum(msgspec.json.encode(facts, order="sorted"))


@torch.enable_grad()
def fit(
    folds: Folds, fold: int | None, settings: TrainSettings, sentences: SentenceSource, resume: Path | None = None
) -> Trained:
    store, whole = folds.store, folds.split(fold)
    used = _statement_split(folds, whole, settings)
    torch.manual_seed(settings.seed)
    model = model_class(settings).for_training(settings, store, used.train, sentences)
    model.symbols.start_from(store.symbols)

    # Symbols are learned also from ads that have no statements.
    seen = np.union1d(used.train, used.validation)
    teachers = seen if settings.max_ads is not None else np.union1d(whole.train, whole.validation)
    teachers = teachers[folds.has_symbols[teachers]]
    classifier, text_teachers = settings.symbol_source == "classifier", []
    if settings.symbol_source != "zero-shot" and not len(teachers):
        raise TooFewAds(f"--symbol-source {settings.symbol_source} needs annotated symbols, as in Pitt's Symbols.json.")
    if len(teachers) and (classifier or settings.variant == PLUS):
        seen = np.union1d(seen, teachers)
        model.symbols.fit_classifier(store, teachers, folds.buckets[teachers], keep_out_of_fold=classifier)
        if settings.variant == PLUS:
            model.symbols.fit_grounding(store, teachers)
            text_teachers = model.symbols.learn_from_text(store, seen, sentences)

    identifier = run_id(store, settings, fold, len(used.train)) if resume else ""
    state = Trainer(model.to(model.device.place), store, used, resume, identifier).run()
    model.symbols.out_of_fold.clear()
    return Trained(
        model,
        networks=store.networks,
        seen_ads={
            store.ids[row]: [key, look.tobytes().hex()]
            for row, key, look in zip(
                seen, [store.image_checksums[row] for row in seen], store.read("look_hashes", seen), strict=True
            )
        },
        symbol_teachers=text_teachers,
        bank=_statements(store, used.train),
        validation_statements=_statements(store, used.validation),
        training={
            "ads": len(used.train),
            "validation_ads": len(used.validation),
            "best_epoch": state.best_epoch,
            "history": state.history,
        },
    )


def _statements(store: Store, rows: np.ndarray) -> list[str]:
    return sorted({text for row in rows for text in store.annotations.statements[store.ids[row]]})
