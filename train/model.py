"""A whole model: a ranker of statements, a coder of symbols, and a grounder that places them."""

import logging
from dataclasses import dataclass

import numpy as np

from ..data.codes.codebooks import symbol_coder
from ..data.codes.coder import Coder
from ..data.errors import CoattError
from ..data.pictures.lookalikes import HASH_BYTES, first_lookalikes
from ..data.shipped.weights import Shipped, shipped_for
from ..data.store.parts import Method
from ..data.store.reader import Store
from ..data.text.spaces import Embedder
from .description import Experience
from .heads.first_grounding import FirstGrounder
from .heads.grounding import Grounder
from .models.plus import Plus
from .models.ranker import Ranker

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    ranker: Ranker
    coder: Coder
    grounder: Grounder | FirstGrounder
    method: Method  # of the features that it was made for
    experience: Experience | None = None  # None if it was never saved

    @classmethod
    def untrained(cls, coder: Coder, shipped: Shipped, embedder: Embedder, method: Method) -> "Model":
        return cls(Plus.untrained(coder.zero_shot, shipped, embedder), coder, Grounder(shipped), method)

    @classmethod
    def for_store(cls, store: Store, embedder: Embedder) -> "Model":
        """The untrained one, with the store's symbols."""
        shipped = shipped_for(store.networks)
        coder = symbol_coder(store.text_settings.symbols, store.coder, shipped)
        return cls.untrained(coder, shipped, embedder, store.origin.method)

    @property
    def is_trained(self) -> bool:
        return bool(self.experience and self.experience.seen_ads)

    @property
    def title(self) -> str:
        settings = self.ranker.settings
        remark = ", given the annotators' symbols" if settings.symbols_from == "annotators" else ""
        return settings.title + (remark if self.is_trained else ", untrained")

    def require_features(self, store: Store) -> None:
        if changed := self.method.networks.binding().difference(store.networks):
            raise CoattError(
                f"The model was trained with {changed} as in {store.name}. "
                "Extract with the model's networks, or train again."
            )
        self.warn_of_other_recipes(store.origin.method, store.name)

    def warn_of_other_recipes(self, method: Method, source: str) -> None:
        if parts := self.method.disagreements(method, [part for part in self.ranker.parts if part in method.recipes]):
            log.warning(
                "The %s of %s are made by another recipe than the model was trained on. Train again for its best.",
                " and ".join(parts),
                source,
            )

    def has_seen(self, store: Store) -> np.ndarray:
        """For each of the store's ads, whether the model learned from it, by name, content or looks."""
        if not self.experience or not self.is_trained:
            return np.zeros(len(store), bool)
        seen = self.experience.seen_ads
        checksums, looks = zip(*seen.values(), strict=True)
        hashes = np.frombuffer(bytes.fromhex("".join(looks)), np.uint8).reshape(-1, HASH_BYTES)
        alike = first_lookalikes(np.vstack([hashes, store.whole("look_hashes")]))[len(seen) :] < len(seen)
        contents = set(checksums)
        return alike | [ad in seen or key in contents for ad, key in zip(store.ids, store.image_checksums, strict=True)]
