"""Embed sentences when they are first needed, and from the cache ever after."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from tqdm import tqdm

from ...data.labels.statements import tidy
from ...data.process import has_gpu_driver, one_thread_at_a_time
from ...data.store.networks import Networks
from ...data.text.sentence_cache import SentenceCache
from ..runtimes.choice import pick_runtime
from ..runtimes.maths import Runtime

_RECIPE = 1  # raise it with any change to how a sentence becomes a vector
_WORTH_A_GPU = 200  # sentences. The CPU has finished fewer before a GPU has started.
Encoder = Callable[[Sequence[str]], np.ndarray]


class _CachedEncoder:
    """Loads its network only for a sentence that the cache lacks."""

    def __init__(self, identity: object, load: Callable[[Runtime], Encoder], batch: int) -> None:
        self._cache, self._load, self._batch = SentenceCache(f"{_RECIPE} {identity}"), load, batch
        self._encoder: Encoder | None = None
        self._may_use_gpu = False

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return self._cache.embeddings([tidy(text) for text in texts], self._encode)

    def uncached(self, texts: Sequence[str]) -> np.ndarray:
        return self._loaded(len(texts))([tidy(text) for text in texts]).astype(np.float16)

    def _loaded(self, sentences: int) -> Encoder:
        with one_thread_at_a_time():
            moves_to_gpu = sentences >= _WORTH_A_GPU and not self._may_use_gpu and has_gpu_driver()
            if not self._encoder or moves_to_gpu:
                self._may_use_gpu = moves_to_gpu
                self._encoder = self._load(pick_runtime(for_one_caller=True, may_use_gpu=moves_to_gpu))
        return self._encoder

    def _encode(self, texts: list[str]) -> Iterator[tuple[list[str], np.ndarray]]:
        encoder = self._loaded(len(texts))
        with tqdm(desc="Embedding sentences", total=len(texts), unit=" sentences", delay=2, leave=False) as bar:
            for start in range(0, len(texts), self._batch):
                batch = texts[start : start + self._batch]
                yield batch, encoder(batch)
                bar.update(len(batch))


class SentenceEmbedder:
    def __init__(self, networks: Networks) -> None:
        self.networks = networks
        text_tower = {"checksum": networks.encoder.checksum}  # the size of pictures is nothing to it
        self._siglip = _CachedEncoder(text_tower, self._load_siglip, batch=16)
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

    def _load_siglip(self, runtime: Runtime) -> Encoder:
        from .siglip import TextTower

        return TextTower(self.networks.encoder, runtime)

    def _load_minilm(self, runtime: Runtime) -> Encoder:
        from .minilm import MiniLM

        return MiniLM(self.networks.text_encoder, runtime)
