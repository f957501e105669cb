"""Fit a whole model to a split of a store. Nothing of the test ads is read."""

from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np
import torch

from ..data.codes.coder import Coder
from ..data.files import checksum, source_checksum
from ..data.labels.splits import Split
from ..data.store.reader import Store
from ..data.text.spaces import Embedder, joined
from .description import Experience, Training
from .folds import Folds, TooFewAds
from .heads.coder_fitting import fit_to_ads, fit_to_statements, out_of_fold_scores, text_only_ads
from .heads.grounding import Grounder
from .loop import Trainer
from .model import Model
from .models.plus import Plus
from .models.ranker import Ranker
from .models.vse import Vse
from .seeding import seeded
from .settings import ModelSettings, PlusSettings


def run_id(store: Store, *settings: object) -> str:
    """Changes with anything that could change a model: the data, their recipes, the settings and the trainer's code."""
    arrays = store.whole("image_checksums"), store.whole("symbol_vectors"), joined(store.coder.directions)
    networks = [store.networks.identity(role) for role in ("detector", "encoder", "text_encoder", "ocr")]
    facts = [
        store.ids,
        [checksum(array.tobytes()) for array in arrays],
        networks,
        store.origin.recipes,
        store.text_settings.word_vectors,
        store.annotations.to_json(),
        settings,
        source_checksum(Path(str(files(__package__)))),
    ]
    return checksum(msgspec.json.encode(facts, order="sorted"))


def new_ranker(settings: ModelSettings, store: Store, split: Split, coder: Coder, embedder: Embedder) -> Ranker:
    """Ready to be trained. Its vocabulary and statistics come from the training ads alone."""
    with seeded(settings.seed):
        ranker: Ranker
        if isinstance(settings, PlusSettings):
            ranker = Plus.for_training(settings, store, split.train, coder, embedder)
        else:
            ranker = Vse.for_training(settings, store, split.train, coder)
    ranker.remember_symbol_scores(store, np.union1d(split.train, split.validation))
    return ranker.ready()


@torch.inference_mode(False)
@torch.enable_grad()
def fit(
    folds: Folds, fold: int | None, settings: ModelSettings, embedder: Embedder, resume: Path | None = None
) -> Model:
    store, split = folds.store, folds.statement_split(fold, settings)
    seen = np.union1d(split.train, split.validation)
    coded = _ads_that_teach_symbols(folds, fold, seen, settings)
    seen = np.union1d(seen, coded)
    coder, grounder, text_only = store.coder, Grounder(), []
    if len(coded):
        coder = fit_to_ads(coder, store, coded)
    if len(coded) and isinstance(settings, PlusSettings):
        grounder, text_only = Grounder.fitted(coder, store, coded), text_only_ads(coder, store)
        coder = fit_to_statements(coder, store, text_only, seen, embedder)

    ranker = new_ranker(settings, store, split, coder, embedder)
    if settings.symbols_from == "classifier":
        ranker.training_symbol_scores |= out_of_fold_scores(coder, store, coded, folds.buckets[coded])
    identifier = run_id(store, settings, split.train.tolist(), split.validation.tolist()) if resume else ""
    state = Trainer(ranker, store, split, resume, identifier).run()
    ranker.training_symbol_scores.clear()

    looks = store.whole("look_hashes")
    experience = Experience(
        seen_ads={store.ids[row]: (store.image_checksums[row], looks[row].tobytes().hex()) for row in seen},
        text_only_ads=text_only,
        bank=_statements(store, split.train),
        validation_statements=_statements(store, split.validation),
        training=Training(len(split.train), len(split.validation), state.best_epoch, state.history),
    )
    return Model(ranker, grounder, store.origin.method, experience)


def _ads_that_teach_symbols(folds: Folds, fold: int | None, seen: np.ndarray, settings: ModelSettings) -> np.ndarray:
    """Symbols are learned also from ads that have no statements. Empty for a model that learns none."""
    rows = seen if settings.max_ads is not None else np.union1d(*folds.split(fold)[:2])
    rows = rows[folds.has_known_symbol[rows]]
    if settings.symbols_from != "zero-shot" and not len(rows):
        raise TooFewAds(f"--symbol-source {settings.symbols_from} needs annotated symbols, as in Pitt's Symbols.json.")
    return rows if isinstance(settings, PlusSettings) or settings.symbols_from == "classifier" else rows[:0]


def _statements(store: Store, rows: np.ndarray) -> list[str]:
    return sorted({text for row in rows for text in store.annotations.statements[store.ids[row]]})
