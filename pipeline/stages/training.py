"""Stage two: train one model on a store, and save it."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

import msgspec

from ...data.device import pick_device
from ...data.files import sole_writer
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...train.checkpoint import require_model_folder, save_model
from ...train.description import NO_EXPERIENCE
from ...train.fitting import fit
from ...train.folds import Folds, TooFewAds
from ...train.loop import RESUME_FILE
from ...train.model import Model
from ...train.settings import TrainSettings
from ..arguments import as_flag, as_path, public, require_kind
from ..opening import open_store

log = logging.getLogger(__name__)


class TrainingSummary(TypedDict):
    model: str  # its folder
    variant: str
    ads: int
    validation_ads: int
    best_epoch: int
    history: list[dict[str, float]]  # epoch, validation and, after epoch 0, loss
    earlier_model: str | None  # where the model that was in the folder is kept


@public
def train(
    feats: Path | str,
    out: Path | str = "model",
    settings: TrainSettings | None = None,
    *,
    annotations: Path | str | None = None,
    overwrite: bool = False,
    if_labelled: bool = False,
) -> TrainingSummary:
    """Train on four fifths of the labelled ads, pick the best epoch on the rest, and save it in `out`.

    A model that is already there stays whole until the new one is. It is then kept in `earlier/`, or with
    `overwrite` deleted. With `if_labelled`, too few labels are no error: the untrained model is saved.
    """
    complete = (require_kind(settings, TrainSettings, "settings") or TrainSettings()).complete()
    store, out = open_store(feats, annotations), as_path(out, "out")
    keep_earlier = not as_flag(overwrite, "overwrite")
    embedder, if_labelled = SentenceEmbedder(store.networks), as_flag(if_labelled, "if_labelled")
    require_model_folder(out)
    with sole_writer(out, "training"):
        log.info("Training on %s.", pick_device().name)
        try:
            model = fit(Folds(store), None, complete, embedder, out / RESUME_FILE)
        except TooFewAds as error:
            if not if_labelled:
                raise
            log.warning("Saving the untrained model. %s", error)
            model = replace(Model.for_store(store, embedder), experience=NO_EXPERIENCE)
        kept = save_model(model, out, keep_earlier)
        (out / RESUME_FILE).unlink(missing_ok=True)
    assert model.experience
    training = model.experience.training
    return TrainingSummary(
        model=str(out),
        variant=model.ranker.settings.title,
        ads=training.ads,
        validation_ads=training.validation_ads,
        best_epoch=training.best_epoch,
        history=msgspec.to_builtins(training.history),
        earlier_model=str(kept) if kept else None,
    )
