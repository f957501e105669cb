"""GloVe word vectors (Pennington et al., 2014), from a text file or an archive."""

import gzip
import io
import itertools
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from ..errors import CoattError
from ..files import cache_folder, checksum, file_checksum, publishing
from ..labels.statements import words

MAX_WORDS = 400_000  # GloVe files list the commonest words first
_PAPER_SIZE = "200d"


class WordVectors(NamedTuple):
    words: Sequence[str]
    vectors: np.ndarray  # words x D, float16

    @classmethod
    def from_arrays(cls, word_bytes: np.ndarray, vectors: np.ndarray) -> "WordVectors":
        return cls(word_bytes.tobytes().decode().split("\n"), vectors)

    def word_bytes(self) -> np.ndarray:
        """The words as they are stored: UTF-8, one a line."""
        return np.frombuffer("\n".join(self.words).encode(), np.uint8)

    def checksum(self) -> str:
        return checksum(self.vectors.data.cast("B")) + checksum(" ".join(self.words).encode())

    def phrases(self, phrases: Sequence[Sequence[str]]) -> np.ndarray:
        """For each list of alternatives, the mean vector of the first one that has a known word."""
        row = {word: at for at, word in enumerate(self.words)}
        found = []
        for alternatives in phrases:
            known = ([row[word] for word in words(text) if word in row] for text in alternatives)
            if not (rows := next(filter(None, known), None)):
                raise CoattError(f"The word vectors lack the symbol {alternatives[0]!r}. Give it a common synonym.")
            found.append(self.vectors[rows].astype(np.float32).mean(0))
        return np.stack(found)


def load_word_vectors(path: Path) -> WordVectors:
    """Parsed once, then kept in the cache. A cache that cannot be read or written is passed over."""
    cached = cache_folder() / f"word-vectors-{file_checksum(path)}.npz"
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(cached) as arrays:
        return WordVectors.from_arrays(arrays["words"], arrays["vectors"])
    table = _parse(path)
    with suppress(CoattError), publishing(cached) as draft, draft.open("wb") as stream:
        np.savez(stream, words=table.word_bytes(), vectors=table.vectors)
    return table


def _open(path: Path, stack: ExitStack) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return stack.enter_context(gzip.open(path, "rt", encoding="utf-8-sig"))
    if path.suffix.lower() != ".zip":
        return stack.enter_context(path.open(encoding="utf-8-sig"))
    archive = stack.enter_context(zipfile.ZipFile(path))
    members = [name for name in archive.namelist() if name.endswith(".txt") and "__MACOSX" not in name]
    members = [name for name in members if _PAPER_SIZE in name] or members
    if len(members) != 1:
        raise CoattError(f"{path} must hold one .txt file, or one with {_PAPER_SIZE} in its name. Unpack yours.")
    return io.TextIOWrapper(archive.open(members[0]), encoding="utf-8-sig")


def _entries(lines: IO[str], path: Path) -> Iterator[tuple[str, np.ndarray]]:
    size = 0
    for number, line in enumerate(lines, 1):
        fields = line.replace("\t", " ").rstrip().split(" ")
        if fields == [""] or (number == 1 and len(fields) == 2 and fields[0].isdigit()):  # word2vec's header
            continue
        size = size or len(fields) - 1
        if len(fields) <= size or not size:
            raise CoattError(f"{path}, line {number} is not a word and {size or 'its'} numbers. Is the file cut short?")
        word = " ".join(fields[:-size])  # some releases have words with spaces in them
        if words(word) == (word,):
            yield word, np.array(fields[-size:], dtype=np.float32).astype(np.float16)


def _parse(path: Path) -> WordVectors:
    try:
        with ExitStack() as stack:
            table = dict(itertools.islice(_entries(_open(path, stack), path), MAX_WORDS))
    except (ValueError, EOFError, zipfile.BadZipFile, gzip.BadGzipFile) as error:
        raise CoattError(f"{path} is not a GloVe file (UTF-8, a word and its numbers on each line): {error}.") from None
    if not table or not np.isfinite(vectors := np.stack(list(table.values()))).all():
        raise CoattError(f"{path} holds no lower-case words, or numbers that are not finite.")
    return WordVectors(list(table), vectors)
