"""Embed sentences when they are first needed, and from the cache ever after."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from tqdm import tqdm

from ...data.labels.statements import tidy
from ...data.process import one_thread_at_a_time
from ...data.store.networks import Networks
from ...data.text.sentence_cache import SentenceCache

_RECIPE = 1  # raise it with any change to how a sentence becomes a vector
Encoder = Callable[[Sequence[str]], np.ndarray]


class _CachedEncoder:
    """Loads its network only for a sentence that the cache lacks."""

    def __init__(self, identity: object, load: Callable[[], Encoder], batch: int) -> None:
        self._cache, self._load, self._batch = SentenceCache(f"{_RECIPE} {identity}"), load, batch
        self._encoder: Encoder | None = None

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return self._cache.embeddings([tidy(text) for text in texts], self._encode)

    def uncached(self, texts: Sequence[str]) -> np.ndarray:
        return self._loaded()([tidy(text) for text in texts]).astype(np.float16)

    def _loaded(self) -> Encoder:
        with one_thread_at_a_time():
            self._encoder = self._encoder or self._load()
        return self._encoder

    def _encode(self, texts: list[str]) -> Iterator[tuple[list[str], np.ndarray]]:
        encoder = self._loaded()
        with tqdm(desc="Embedding sentences", total=len(texts), unit=" sentences", delay=2, leave=False) as bar:
            for start in range(0, len(texts), self._batch):
                batch = texts[start : start + self._batch]
                yield batch, encoder(batch)
                bar.update(len(batch))


class SentenceEmbedder:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks
        self._siglip = _CachedEncoder(networks.identity("encoder"), self._load_siglip, batch=16)
        self._minilm = _CachedEncoder(networks.identity("text_encoder"), self._load_minilm, batch=1024)

    def in_picture_space(self, texts: Sequence[str]) -> np.ndarray:
        return self._siglip(texts)

    def in_text_space(self, texts: Sequence[str], keep: bool = True) -> np.ndarray:
        return self._minilm(texts) if keep else self._minilm.uncached(texts)

    def word_frequency(self, word: str) -> float:
        return self._word_frequency(word)

    @cached_property
    def _word_frequency(self) -> Callable[[str], float]:
        from .word_frequency import word_frequency

        return word_frequency(self.networks.text_encoder)

    def _load_siglip(self) -> Encoder:
        from ...data.device import pick_device
        from .siglip import TextTower

        return TextTower(self.networks.encoder, pick_device())

    def _load_minilm(self) -> Encoder:
        from ...data.device import pick_device
        from .minilm import MiniLM

        return MiniLM(self.networks.text_encoder, pick_device())
