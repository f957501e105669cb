"""Fit a whole model to a split of a store. Nothing of the test ads is read."""

from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np
import torch

from ..data.codes.codebooks import SYMBOLS, calibrated, symbol_coder
from ..data.codes.coder import Coder
from ..data.codes.votes import Coded, symbol_marks
from ..data.files import checksum, source_checksum
from ..data.labels.splits import FOLDS, Split
from ..data.shipped.fits import UNSEEN
from ..data.shipped.weights import Shipped, shipped_for
from ..data.store.reader import Store
from ..data.text.spaces import Embedder, joined
from .description import Experience, PlusFacts, Training
from .folds import Folds, TooFewAds
from .heads.coder_fitting import fit_coder, out_of_fold_scores
from .heads.grounding import Grounder
from .loop import Trainer
from .model import Model
from .models.plus import Plus
from .models.ranker import Learner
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


def new_ranker(
    settings: ModelSettings, store: Store, split: Split, coder: Coder, shipped: Shipped, embedder: Embedder
) -> Learner:
    """Ready to be trained. Its vocabulary and statistics come from the training ads alone."""
    with seeded(settings.seed):
        ranker: Learner
        if isinstance(settings, PlusSettings):
            ranker = Plus(settings, PlusFacts(len(split.train)), coder, shipped, embedder)
        else:
            ranker = Vse.for_training(settings, store, split.train, coder, embedder)
    ranker.remember_symbol_scores(store, np.union1d(split.train, split.validation))
    return ranker.ready()


@torch.inference_mode(False)
@torch.enable_grad()
def fit(
    folds: Folds, fold: int | None, settings: ModelSettings, embedder: Embedder, resume: Path | None = None
) -> Model:
    store, split = folds.store, folds.statement_split(fold, settings)
    shipped = shipped_for(store.networks)
    shipped = shipped.with_fits(shipped.fits.blind_to(store, folds.split(fold).test))
    seen = np.union1d(split.train, split.validation)
    coded = _ads_that_teach_symbols(folds, fold, seen, settings)
    seen = np.union1d(seen, coded)
    coder = symbol_coder(store.text_settings.symbols, store.coder, shipped)
    grounder = Grounder(shipped, settings.hops_for_places)
    if isinstance(settings, PlusSettings):
        if len(new := _new_to(shipped, store, coded)):
            coder, grounder = fit_coder(coder, store, new, _marks(store, new)), grounder.fitted(coder, store, new)
        ranker = new_ranker(settings, store, split, coder.zero_shot, shipped, embedder)
    elif settings.symbols_from == "classifier":  # as in the paper, it learns from the training ads alone
        start, marks = calibrated(store.coder, shipped), _marks(store, coded)
        ranker = new_ranker(settings, store, split, fit_coder(start, store, coded, marks), shipped, embedder)
        unseen = out_of_fold_scores(
            start,
            store,
            coded,
            folds.buckets[coded] % FOLDS,
            lambda kept: fit_coder(start, store, coded[kept], marks.take(kept)),
        )
        ranker.training_symbol_scores.update(zip(coded.tolist(), unseen, strict=True))
    else:
        ranker = new_ranker(settings, store, split, store.coder, shipped, embedder)
    identifier = run_id(store, settings, split.train.tolist(), split.validation.tolist()) if resume else ""
    state = Trainer(ranker, store, split, resume, identifier).run()
    ranker.training_symbol_scores.clear()

    looks = store.whole("look_hashes")
    experience = Experience(
        seen_ads={store.ids[row]: (store.image_checksums[row], looks[row].tobytes().hex()) for row in seen},
        bank=_statements(store, split.train),
        validation_statements=_statements(store, split.validation),
        training=Training(len(split.train), len(split.validation), state.best_epoch, state.history),
    )
    return Model(ranker, coder, grounder, store.origin.method, experience)


def _ads_that_teach_symbols(folds: Folds, fold: int | None, seen: np.ndarray, settings: ModelSettings) -> np.ndarray:
    """Symbols are learned also from ads that have no statements. Empty for a model that learns none."""
    rows = seen if settings.max_ads is not None else np.union1d(*folds.split(fold)[:2])
    rows = rows[folds.has_known_symbol[rows]]
    if settings.symbols_from != "zero-shot" and not len(rows):
        raise TooFewAds(f"--symbol-source {settings.symbols_from} needs annotated symbols, as in Pitt's Symbols.json.")
    return rows if isinstance(settings, PlusSettings) or settings.symbols_from == "classifier" else rows[:0]


def _new_to(shipped: Shipped, store: Store, rows: np.ndarray) -> np.ndarray:
    """Those with one of the store's symbols, unless the shipped weights have learned from them already."""
    rows = rows[_marks(store, rows).marks.any(1)]
    return rows[shipped.fits.by_picture(store, rows) == UNSEEN] if shipped.arrays(SYMBOLS.name) else rows


def _marks(store: Store, rows: np.ndarray) -> Coded:
    return symbol_marks(store.annotations, [store.ids[row] for row in rows], store.coder.names)


def _statements(store: Store, rows: np.ndarray) -> list[str]:
    return sorted({text for row in rows for text in store.annotations.statements[store.ids[row]]})
