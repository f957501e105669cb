"""What questions are answered with: a store, a model and networks, each loaded when it is first needed."""

import logging
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from ...data.codes.codebooks import SYMBOLS, symbol_coder
from ...data.codes.coder import Coder
from ...data.errors import CoattError
from ...data.labels.metadata import Metadata
from ...data.notes import noted
from ...data.shipped.weights import Shipped, shipped_for
from ...data.store.networks import CHOSEN_ROLES, Networks
from ...data.store.parts import Method, current_recipes
from ...data.store.reader import Store
from ...data.tables import Source
from ...data.writing.catalogue import Catalogue
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...extract.presets import NetworkChoice
from ...train.models.searcher import Searcher
from ..opening import model_networks, open_model, open_store

if TYPE_CHECKING:
    from ...data.text.print_index import PrintIndex
    from ...train.model import Model
    from .describe import Describer

log = logging.getLogger(__name__)


class Resources:
    def __init__(
        self, feats: Path | None, model: Path | None, choice: NetworkChoice, metadata: Source | None = None
    ) -> None:
        if metadata and not feats:
            raise CoattError("--metadata tells about a store's ads. Give --feats too, or leave it out.")
        self._choice, self._model_folder, self._metadata = choice, model.absolute() if model else None, metadata
        self.store = open_store(feats) if feats else None
        self._start()
        self._meet_ads()
        self._metadata = metadata.absolute() if isinstance(metadata, Path) else metadata  # for a later refresh

    def _meet_ads(self) -> None:
        """What depends on which ads the store has."""
        self._print_index: PrintIndex | None = None
        self._first_copies: np.ndarray | None = None
        self.metadata = Metadata(self._metadata, self.store) if self._metadata and self.store else None

    def _start(self) -> None:
        self._networks: Networks | None = None
        self._embedder: SentenceEmbedder | None = None
        self._untrained: Model | None = None
        self._untrained_coder: Coder | None = None
        self._shipped: Shipped | None = None
        self._describer: Describer | None = None
        self._searcher: Searcher | None = None
        if self.store:  # its record of where the networks lie may be newer than the model's
            self._networks = self._as_chosen(self.store.networks, self.store.name)
        elif self._model_folder:
            self._networks = self._as_chosen(model_networks(self._model_folder), "The model")
        self.trained = open_model(self._model_folder, self.embedder, self.store) if self._model_folder else None

    def _as_chosen(self, recorded: Networks, owner: str) -> Networks:
        """A choice of networks may say where the recorded ones now lie, but cannot replace them."""
        choice, networks = self._choice, recorded
        if not (difference := choice.other_than(recorded)) and any(getattr(choice, role) for role in CHOSEN_ROLES):
            found = choice.resolve(recorded, with_detector=bool(choice.detector))
            networks = msgspec.structs.replace(found, detector=found.detector or recorded.detector, ocr=recorded.ocr)
            difference = recorded.difference(networks)
        if difference:
            raise CoattError(f"{owner} was made with {difference}, and uses its own networks. Leave out --preset.")
        return networks

    def refresh(self) -> None:
        """Take up what an extraction has finished since the last question."""
        if not self.store or not self.store.is_superseded():
            return
        earlier, store = self.store, open_store(self.store.path)
        if self.trained:
            self.trained.require_features(store)
        self.store, self._untrained, self._untrained_coder = store, None, None
        store.name, store.shard_reader.verified = earlier.name, earlier.shard_reader.verified
        if store.networks != earlier.networks:
            self._start()
        self._meet_ads()

    def require_store(self) -> Store:
        if not self.store:
            raise CoattError("This needs a store or an image file. Give --feats feats.h5, or name an image.")
        return self.store

    def networks(self, with_detector: bool = False) -> Networks:
        """With neither store nor model, the detector is not even downloaded until it is asked for."""
        if not self._networks or (with_detector and not self._networks.detector):
            self._networks = self._choice.resolve(with_detector=with_detector)
        return self._networks

    @property
    def embedder(self) -> SentenceEmbedder:
        self._embedder = self._embedder or SentenceEmbedder(self.networks())
        return self._embedder

    @property
    def shipped(self) -> Shipped:
        self._shipped = self._shipped or shipped_for(self.networks())
        return self._shipped

    @property
    def print_index(self) -> "PrintIndex":
        from ...data.text.print_index import PrintIndex

        store = self.require_store()
        self._print_index = self._print_index or PrintIndex(list(map(store.printed, range(len(store)))))
        return self._print_index

    @property
    def first_copies(self) -> np.ndarray:
        """For each stored ad, the row of the first that shows the same creative."""
        if self._first_copies is None:
            if "thumbnails" not in (store := self.require_store()):
                log.warning(
                    "%s has no thumbnails, so cropped copies and most variants are missed. "
                    "extract-features --out %s adds them.",
                    *[store.name] * 2,
                )
            self._first_copies = _noted_copies(store)
        return self._first_copies

    def describer(self, catalogue: Catalogue) -> "Describer":
        from .describe import Describer

        if not self._describer or self._describer.catalogue != catalogue:
            self._describer = Describer(catalogue, self.shipped, self.embedder)
        return self._describer

    @property
    def coder(self) -> Coder:
        """Of symbols: the model's; else the store's; else the standard ones."""
        return self.trained.coder if self.trained else self._shipped_coder()

    def _shipped_coder(self) -> Coder:
        if not self._untrained_coder and self.store:
            self._untrained_coder = symbol_coder(self.store.text_settings.symbols, self.store.coder, self.shipped)
        self._untrained_coder = self._untrained_coder or SYMBOLS.coder(self.shipped, self.embedder)
        return self._untrained_coder

    @property
    def untrained_searcher(self) -> Searcher:
        self._searcher = self._searcher or Searcher.untrained(self.shipped, self.embedder)
        return self._searcher

    @property
    def model(self) -> "Model":
        return self.trained or self.untrained

    @property
    def untrained(self) -> "Model":
        from ...train.model import Model

        method = self.store.origin.method if self.store else Method(self.networks(), current_recipes())
        self._untrained = self._untrained or Model.untrained(self._shipped_coder(), self.shipped, self.embedder, method)
        return self._untrained


def _noted_copies(store: Store) -> np.ndarray:
    """Finding them among 200,000 ads takes about a minute, and several commands need them."""

    def find() -> bytes:
        from ...data.pictures.copies import first_copies

        return first_copies(store, np.arange(len(store))).astype("<i8").tobytes()

    return np.frombuffer(noted("copies", store.path, (store.header, version("coatt")), find), "<i8")
