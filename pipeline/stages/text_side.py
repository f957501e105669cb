"""Gather the cheap side of a store: labels, symbols and word vectors. What is not given stays as it was."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from ...data.codes.codebooks import zero_shot_symbols
from ...data.codes.symbols import (
    DEFAULT_SYMBOLS,
    SYMBOL_RECIPE,
    Symbol,
    are_standard,
    read_symbols,
    with_cluster_words,
)
from ...data.errors import CoattError
from ...data.files import checksum
from ...data.labels.annotations import Annotations
from ...data.labels.history import LabelHistory
from ...data.shipped.sentences import ShippedFirst
from ...data.shipped.weights import shipped_for
from ...data.store.index import TextSide
from ...data.store.networks import Networks
from ...data.store.records import Place, TextSettings
from ...data.store.writing import Earlier
from ...data.text.spaces import unit
from ...data.text.word_vectors import WordVectors, load_word_vectors
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...extract.presets import DETECTORS, NetworkChoice, glove_file

FORGETTABLE = ("annotations", "symbols", "word-vectors")


@dataclass(frozen=True)
class TextChoice:
    """What this run was given."""

    annotations: Path | None = None
    symbols: Path | None = None
    word_vectors: Path | None = None
    forget: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in self.forget:
            if getattr(self, name.replace("-", "_")):
                raise CoattError(f"Give --{name} or --forget {name}, not both.")


class Labels(NamedTuple):
    annotations: Annotations
    history: LabelHistory
    files: list[str]  # that this run read
    named: bool = False  # by --annotations, in this run or an earlier one
    place: Place | None = None  # of those


class TextSources(NamedTuple):
    """Read before any image is extracted, so that a mistake in them costs no waiting."""

    settings: TextSettings
    labels: Labels
    word_vectors: WordVectors | None
    symbol_vectors: np.ndarray | None

    def embedded(self, networks: Networks) -> TextSide:
        embedder, symbols = ShippedFirst(shipped_for(networks), SentenceEmbedder(networks)), self.settings.symbols
        vectors = self.symbol_vectors
        if vectors is None:  # uncentred, these have a mean cosine near 0.9
            standard = embedder.in_picture_space([symbol.name for symbol in DEFAULT_SYMBOLS]).astype(np.float32)
            vectors = unit(embedder.in_picture_space([symbol.name for symbol in symbols]) - standard.mean(0))
        coder = zero_shot_symbols(symbols, embedder)
        return TextSide(self.settings, self.labels.annotations, self.labels.history, coder, vectors, self.word_vectors)


def gather(choice: TextChoice, labels: Labels, networks: NetworkChoice, out: Path, earlier: Earlier) -> TextSources:
    symbols = with_cluster_words(_symbols(choice, earlier.text), labels.annotations.clusters)
    table, place = _word_vectors(choice, networks.preset, out, earlier)
    settings = TextSettings(
        symbols,
        annotations=checksum(labels.annotations.to_json().encode() + msgspec.json.encode(labels.history)),
        annotation_files=list(labels.history.files),
        annotations_named=labels.named,
        annotations_place=labels.place,
        word_vectors=table.checksum() if table else None,
        word_vectors_place=place,
        symbol_recipe=SYMBOL_RECIPE,
    )
    vectors = table.phrases([(name, *synonyms) for name, synonyms in symbols]) if table else None
    return TextSources(settings, labels, table, vectors)


def _symbols(choice: TextChoice, earlier: TextSettings | None) -> Sequence[Symbol]:
    if choice.symbols:
        return read_symbols(choice.symbols)
    if earlier and "symbols" not in choice.forget and not are_standard(earlier.symbols):
        return earlier.symbols
    return DEFAULT_SYMBOLS


def _word_vectors(
    choice: TextChoice, preset: str | None, out: Path, earlier: Earlier
) -> tuple[WordVectors | None, Place | None]:
    if "word-vectors" in choice.forget:
        return None, None
    if not choice.word_vectors and earlier.text and earlier.text.word_vectors:
        place = earlier.text.word_vectors_place
        if earlier.store and earlier.store.text_settings.word_vectors == earlier.text.word_vectors:
            return earlier.store.word_vectors, place
        return _read_again(earlier.text, out), place
    path = choice.word_vectors or (glove_file() if _wants_glove(preset, earlier) else None)
    return (load_word_vectors(path), Place.of(path, out)) if path else (None, None)


def _wants_glove(preset: str | None, earlier: Earlier) -> bool:
    if preset or earlier.text:
        return preset == "default"
    detector = earlier.origin.networks.detector if earlier.origin else None
    return not detector or detector.name not in (DETECTORS["small"], DETECTORS["light"])


def _read_again(settings: TextSettings, out: Path) -> WordVectors:
    """For an index that is being rebuilt, or does not have them yet."""
    place = settings.word_vectors_place
    path = place.find(out) if place else None
    if path and (table := load_word_vectors(path)).checksum() == settings.word_vectors:
        return table
    raise CoattError(
        f"{out} had word vectors from {place.absolute if place else 'a file'}, which is gone or has changed. "
        "Give --word-vectors, or --forget word-vectors."
    )
