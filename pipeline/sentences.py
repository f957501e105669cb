"""The sentence encoders, for models of one's own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ..data.errors import CoattError
from ..data.labels.statements import checked
from ..data.store.reader import Store
from ..extract.encoders.sentence_embedder import SentenceEmbedder
from .arguments import as_list, as_path, public


class SentenceEncoders:
    """Those of a store. Each gives a float32 row of length 1 for each sentence, and caches it on the disk."""

    @public
    def __init__(self, feats: Path | str) -> None:
        self._networks = Store(as_path(feats, "feats")).networks
        self._embedder = SentenceEmbedder(self._networks)

    def __deepcopy__(self, _: object) -> Self:
        """They learn nothing, so every fold's model may share them."""
        return self

    def __getstate__(self) -> object:
        return {"_networks": self._networks, "_embedder": SentenceEmbedder(self._networks)}

    @public
    def in_picture_space(self, sentences: Sequence[str] | str) -> np.ndarray:
        """SigLIP's, in which `embedding`, `region_embeddings` and `cell_embeddings` lie."""
        return self._embedder.in_picture_space(_texts(sentences)).astype(np.float32)

    @public
    def in_text_space(self, sentences: Sequence[str] | str) -> np.ndarray:
        """MiniLM's, in which `printed_embedding` lies. It is many times quicker."""
        return self._embedder.in_text_space(_texts(sentences)).astype(np.float32)


def _texts(sentences: Sequence[str] | str) -> list[str]:
    if not (texts := [checked(text, f"Sentence {at}") for at, text in enumerate(as_list(sentences, "sentences"), 1)]):
        raise CoattError("There is no sentence to embed. Give one or more.")
    return texts
