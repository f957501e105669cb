"""What a question is answered with: a store, a model and networks, each loaded when first needed."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ...data.codes.symbols import DEFAULT_SYMBOLS, Symbol, named_symbols
from ...data.errors import CoattError
from ...data.labels.statements import tidy
from ...data.store.reader import Store
from ...extract.encoders.sentence_embedder import Sentences
from ...extract.presets import NetworkChoice
from .ad_source import Chosen, ImageFiles, Names, as_list, open_image, stored_picture

if TYPE_CHECKING:
    from ...train.checkpoint import Trained

_CHUNK = 8192


class Context:
    def __init__(
        self,
        feats: Path | str | None = None,
        model: Path | str | None = None,
        networks: NetworkChoice | None = None,
        *,
        images: Path | str | None = None,
    ) -> None:
        self.store = Store(feats) if feats else None
        self.is_trained = bool(model)
        self._choice, self._folder, self._files = (
            networks or NetworkChoice(),
            Path(images) if images else None,
            ImageFiles(),
        )
        if model:
            from .models import open_model

            self.trained = open_model(model, self.store)

    def require_store(self) -> Store:
        if not self.store:
            raise CoattError("This needs a store or an image file. Give --feats feats.h5, or name an image.")
        return self.store

    @cached_property
    def _networks(self) -> Any:
        if self.store or self.is_trained:
            return self.store.networks if self.store else self.trained.networks
        return self._choice.resolve(with_detector=False)

    @cached_property
    def _sentences(self) -> Any:
        return self.trained.model.sentences if self.is_trained else Sentences(self._networks)

    @cached_property
    def trained(self) -> "Trained":
        return self.untrained()

    def untrained(self) -> "Trained":
        from .models import untrained_model

        return untrained_model(
            self.store.symbols if self.store else self._sentences.symbol_space(DEFAULT_SYMBOLS), self._sentences
        )

    def choose(self, images: Names, regions: bool = True) -> Chosen:
        if images is None:
            return Chosen(self.require_store(), np.arange(len(self.require_store())))
        names = list(dict.fromkeys(as_list(images)))
        if self.store and all(name in self.store.row_of and not Path(name).is_file() for name in names):
            return Chosen(self.store, np.array([self.store.row_of[name] for name in names], int))
        open_image(names[0])  # a mistyped name should not wait for the networks
        if regions and not self._networks.detector:
            self._networks = self._choice.resolve()
        return Chosen(self._files.extract(names, self._networks, regions), np.arange(len(names)))

    def symbol_scores(self, ads: Chosen, wanted: Sequence[Symbol] | None = None) -> tuple[list[str], np.ndarray]:
        """Names, and ads x symbols. A word that is not among the known symbols is scored zero-shot."""
        parts = np.array_split(ads.rows, -(-len(ads.rows) // _CHUNK))
        if ads.ads is self.store and not self.is_trained:  # as stored, which spares importing torch
            names, scores = list(self.store.symbols.names), self.store.read("symbol_scores", ads.rows)
        else:
            head = self.trained.model.symbols
            names, scores = head.names, np.vstack([head.scores(ads.ads, rows) for rows in parts])
        if wanted is None:
            return names, scores
        plain = {tidy(symbol.name) for symbol in wanted if not symbol.synonyms or symbol in DEFAULT_SYMBOLS} & set(
            names
        )
        wanted = named_symbols(wanted, "--symbol")
        columns = {name: scores[:, names.index(name)] for name in plain}
        if new := [symbol for symbol in wanted if symbol.name not in plain]:
            space = self._sentences.symbol_space(new)
            found = np.vstack(
                [
                    space.scores(ads.ads.read("embedding", rows), ads.ads.read("printed_embedding", rows))
                    for rows in parts
                ]
            )
            columns.update(zip(space.names, found.T, strict=True))
        return [symbol.name for symbol in wanted], np.stack([columns[symbol.name] for symbol in wanted], axis=1)

    def picture(self, ads: Any, row: int) -> Image.Image | None:
        return stored_picture(ads, row, self._folder) if isinstance(ads, Store) else open_image(ads.ids[row])
