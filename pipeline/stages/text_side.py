"""Gather the cheap side of a store: annotations, symbols and word vectors."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data.codes.coder import unit
from ...data.codes.symbols import DEFAULT_SYMBOLS, Symbol, read_symbols, with_cluster_words
from ...data.files import checksum
from ...data.labels.annotation_files import find_annotations, read_annotations
from ...data.labels.annotations import Annotations
from ...data.store.index import TextSide
from ...data.store.networks import Networks
from ...data.store.reader import Store
from ...data.text.word_vectors import WordVectors
from ...extract.encoders.sentence_embedder import Sentences

log = logging.getLogger(__name__)


class TextSources(NamedTuple):
    """Read before any image is, so that a mistake in them costs no waiting."""

    annotations: Annotations
    annotations_named: bool  # by --annotations, now or earlier, instead of found among the images
    symbols: list[Symbol]
    word_vectors: WordVectors | None
    symbol_vectors: np.ndarray | None

    def settings(self) -> dict[str, object]:
        table = self.word_vectors
        return {
            "annotations": checksum(self.annotations.to_json().encode()),
            "annotations_named": self.annotations_named,
            "symbols": [[name, list(synonyms)] for name, synonyms in self.symbols],
            "word_vectors": checksum(table.vectors.data.cast("B")) + checksum(" ".join(table.words).encode())
            if table
            else None,
        }

    def embedded(self, networks: Networks) -> TextSide:
        sentences = Sentences(networks)
        vectors = self.symbol_vectors
        if vectors is None:  # uncentred, these have a mean cosine near 0.9
            standard = sentences.captions([symbol.name for symbol in DEFAULT_SYMBOLS]).astype(np.float32)
            vectors = unit(sentences.captions([symbol.name for symbol in self.symbols]) - standard.mean(0))
        return TextSide(
            self.settings(), self.annotations, sentences.symbol_space(self.symbols), vectors, self.word_vectors
        )


def choose_annotations(
    named: Path | None, root: Path, files: Sequence[str], ids: Sequence[str], previous: Store | None
) -> tuple[Annotations, bool]:
    """Those that were named, else those among the images, else those named in an earlier run."""
    found = read_annotations(named) if named else find_annotations(root, files)
    if not found.annotated() and previous and previous.text_settings["annotations_named"]:
        log.info("Keeping the annotations that an earlier run was given.")
        return previous.annotations.matched(ids, previous.path), True
    return found.matched(ids, named or root), named is not None


def gather(
    annotations: tuple[Annotations, bool], symbols: Path | None, word_vectors: WordVectors | None
) -> TextSources:
    listed = with_cluster_words(read_symbols(symbols) if symbols else DEFAULT_SYMBOLS, annotations[0].clusters)
    vectors = word_vectors.phrases([(name, *synonyms) for name, synonyms in listed]) if word_vectors else None
    return TextSources(*annotations, listed, word_vectors, vectors)
