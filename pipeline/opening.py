"""Open a store or a model for the stages and questions that read them."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from ..data.labels.annotation_files import read_sources
from ..data.labels.combining import combine
from ..data.store.networks import Networks
from ..data.store.reader import Store
from ..extract.encoders.sentence_embedder import SentenceEmbedder
from ..train.description import read_description
from .arguments import as_path, optional_path

if TYPE_CHECKING:
    from ..train.model import Model

log = logging.getLogger(__name__)


def open_store(feats: Path | str, annotations: Path | str | None = None) -> Store:
    """With `annotations`, those replace the stored ones, for this run alone."""
    store = Store(as_path(feats, "feats"))
    if store.pending:
        log.warning("%s holds the %d ads that are extracted so far; %d are not yet.", feats, len(store), store.pending)
    if path := optional_path(annotations, "annotations"):
        store.use_annotations(combine(read_sources(path), store.matcher()))
    return store


def model_networks(folder: Path) -> Networks:
    return read_description(folder).networks


def open_model(folder: Path, embedder: SentenceEmbedder, store: Store | None) -> "Model":
    from ..train.checkpoint import load_model

    model = load_model(folder, read_description(folder), embedder)
    if store:
        model.require_features(store)
    return model
