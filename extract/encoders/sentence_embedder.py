"""Embed sentences when they are first needed, and from the cache ever after."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from tqdm import tqdm

from ...data.codes.coder import SymbolSpace, unit
from ...data.codes.symbols import DEFAULT_SYMBOLS, Symbol, prompts
from ...data.labels.statements import tidy
from ...data.store.networks import Networks
from ...data.text.sentence_cache import SentenceCache

_BATCH = {"encoder": 16, "text_encoder": 1024}


class Sentences:
    """Loads an encoder only for a sentence that the cache lacks."""

    def __init__(self, networks: Networks) -> None:
        self.networks = networks
        self._encoders: dict[str, Any] = {}
        self._caches: dict[str, SentenceCache] = {}

    def captions(self, texts: Sequence[str]) -> np.ndarray:
        """In the space of the ads' `embedding`."""
        return self._embed("encoder", texts)

    def meanings(self, texts: Sequence[str]) -> np.ndarray:
        """In the space of the ads' `printed_embedding`."""
        return self._embed("text_encoder", texts)

    @cached_property
    def word_frequency(self) -> Callable[[str], float]:
        from .word_frequency import word_frequency

        return word_frequency(self.networks.text_encoder)

    def symbol_space(self, symbols: Sequence[Symbol]) -> SymbolSpace:
        groups = [prompts(symbol) for symbol in (*symbols, *DEFAULT_SYMBOLS)]
        starts = np.cumsum([0, *map(len, groups[:-1])])
        texts = [text for group in groups for text in group]
        means = [
            unit(np.add.reduceat(embed(texts).astype(np.float32), starts)) for embed in (self.captions, self.meanings)
        ]
        own, standard = [rows[: len(symbols)] for rows in means], [rows[len(symbols) :] for rows in means]
        return SymbolSpace.from_prompts([symbol.name for symbol in symbols], own, standard)

    def _embed(self, part: str, texts: Sequence[str]) -> np.ndarray:
        def encode(missing: list[str]) -> Iterator[tuple[list[str], np.ndarray]]:
            encoder = self._encoder(part)
            with tqdm(desc="Embedding sentences", total=len(missing), unit=" sentences", delay=2, leave=False) as bar:
                for start in range(0, len(missing), _BATCH[part]):
                    batch = missing[start : start + _BATCH[part]]
                    yield batch, encoder(batch)
                    bar.update(len(batch))

        cache = self._caches.setdefault(part, SentenceCache(getattr(self.networks, part).checksum))
        return cache.embeddings([tidy(text) for text in texts], encode)

    def _encoder(self, part: str) -> Any:
        if part not in self._encoders:
            from ...data.device import pick_device
            from .minilm import MiniLM
            from .siglip import TextTower

            kind = TextTower if part == "encoder" else MiniLM
            self._encoders[part] = kind(getattr(self.networks, part), pick_device())
        return self._encoders[part]
