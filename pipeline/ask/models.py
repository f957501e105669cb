"""Open a saved model, or make the untrained one."""

from pathlib import Path

import msgspec

from ...data.codes.coder import SymbolSpace
from ...data.store.networks import Networks
from ...data.store.reader import Store
from ...extract.encoders.sentence_embedder import Sentences
from ...train.checkpoint import Trained, load_model, read_description
from ...train.models.plus import Plus


def open_model(folder: Path | str, store: Store | None) -> Trained:
    description = read_description(Path(folder))
    # The store's record of where the networks lie may be the newer one.
    trained = load_model(
        Path(folder),
        description,
        Sentences(store.networks if store else msgspec.convert(description["networks"], Networks)),
    )
    if store:
        trained.require_features(store)
    return trained


def untrained_model(symbols: SymbolSpace, sentences: Sentences) -> Trained:
    return Trained(Plus.untrained(symbols, sentences), sentences.networks)
