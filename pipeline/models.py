"""Open a saved model, or make the untrained one."""

from pathlib import Path

from ..data.store import Store
from ..data.symbol_space import SymbolSpace
from ..train.checkpoint import Trained, load_model, read_description
from ..train.plus import Plus
from .sentences import Sentences


def open_model(folder: Path | str, store: Store | None) -> Trained:
    description = read_description(Path(folder))
    # The store's record of where the networks lie may be the newer one.
    trained = load_model(Path(folder), description, Sentences(store.networks if store else description["networks"]))
    if store:
        trained.require_features(store)
    return trained


def untrained_model(symbols: SymbolSpace, sentences: Sentences) -> Trained:
    return Trained(Plus.untrained(symbols, sentences), sentences.networks)
