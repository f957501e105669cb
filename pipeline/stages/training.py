"""Stage two: train one model on a store, and save it."""

from pathlib import Path
from typing import Any

from ...data.errors import CoattError
from ...data.files import publish, sole_writer
from ...data.store.reader import Store
from ...extract.encoders.sentence_embedder import Sentences
from ...train.checkpoint import DESCRIPTION, read_description, save_model
from ...train.fitting import Folds, fit
from ...train.settings import TrainSettings
from .store_labels import labels_for

_RESUME = "resume.safetensors"


def open_store(feats: Path | str, annotations: Path | str | None) -> Store:
    """With `annotations`, those replace the stored ones, for this run alone."""
    store = Store(feats)
    if annotations:
        store.annotations = labels_for(store, Path(annotations))
    return store


def train(
    feats: Path | str,
    out: Path | str = "model",
    settings: TrainSettings | None = None,
    *,
    annotations: Path | str | None = None,
) -> dict[str, Any]:
    """Train on four fifths of the labelled ads, pick the best epoch on the rest, and save it in `out`.

    A model that is already there stays whole until the new one replaces it. Gives a summary.
    """
    store, out, settings = open_store(feats, annotations), Path(out), settings or TrainSettings()
    if out.is_file():
        raise CoattError(f"{out} is a file. Give --out a folder.")
    if (out / DESCRIPTION).exists() and b'"format_version"' not in (out / DESCRIPTION).read_bytes():
        read_description(out)  # refuses: it is another program's file
    with sole_writer(out, "training"):
        trained = fit(Folds(store), None, settings, Sentences(store.networks), out / _RESUME)
        save_model(trained, out)
        history = [
            f"{entry['epoch']},{entry['loss']},{entry['validation']}\n" for entry in trained.training["history"][1:]
        ]
        publish(out / "training-history.csv", "".join(["epoch,loss,validation\n", *history]))
        (out / _RESUME).unlink(missing_ok=True)
    return {"model": str(out), "variant": settings.title} | trained.training
