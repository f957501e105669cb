"""Sentence embeddings on disk, keyed by encoder and text, so that each is computed once.

A cache never stops or spoils an answer. Each vector is stored with its checksum, a damaged file is
begun anew, and where nothing can be written the vectors are kept in memory.
"""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from ..errors import CoattError
from ..files import cache_folder, checksum

log = logging.getLogger(__name__)
Encode = Callable[[list[str]], Iterable[tuple[Sequence[str], np.ndarray]]]  # yields batches
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_WAIT_SECONDS = 5  # for another process that is writing
_KEYS_AT_ONCE = 900  # an older SQLite takes no more than 999 parameters


class SentenceCache:
    def __init__(self, encoder: str) -> None:
        """`encoder` must change with anything that changes a vector."""
        self.encoder = encoder
        self.path = cache_folder() / "sentence-vectors.sqlite"
        self._unsaved: dict[str, bytes] = {}

    def embeddings(self, texts: Sequence[str], encode: Encode) -> np.ndarray:
        """One float16 row for each of `texts`. Only checksums of the texts are written down."""
        keys = {text: checksum(f"{self.encoder}\n{text}".encode()) for text in texts}
        found = self._load(keys.values())
        if missing := [text for text, key in keys.items() if key not in found]:
            for batch, vectors in encode(missing):
                if not np.isfinite(vectors).all():
                    raise CoattError("A sentence encoder gave NaN. Check its weights, or set COATT_FP32=1.")
                new = {keys[text]: row.tobytes() for text, row in zip(batch, vectors.astype(np.float16), strict=True)}
                self._save(new)
                found |= new
        joined = bytearray().join(found[keys[text]] for text in texts)
        return np.frombuffer(joined, np.float16).reshape(len(texts), -1)

    def _load(self, keys: Iterable[str]) -> dict[str, bytes]:
        keys = list(keys)
        found = {key: self._unsaved[key] for key in keys if key in self._unsaved}
        with suppress(sqlite3.Error, OSError), _opened(self.path) as database:
            for start in range(0, len(keys), _KEYS_AT_ONCE):  # each query locks the file anew
                some = keys[start : start + _KEYS_AT_ONCE]
                query = f"SELECT key, vector, checksum FROM vectors WHERE key IN ({','.join('?' * len(some))})"
                for key, vector, expected in database.execute(query, some):
                    if isinstance(vector, bytes) and checksum(vector) == expected:
                        found[key] = vector
        return found

    def _save(self, vectors: Mapping[str, bytes]) -> None:
        if not self._unsaved:  # after one failure, it is not worth waiting for another
            try:
                with _opened(self.path) as database, database:
                    rows = [(key, vector, checksum(vector)) for key, vector in vectors.items()]
                    database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
                return
            except (sqlite3.Error, OSError) as error:
                log.warning("Going on without the cache %s (%s). COATT_CACHE names another folder.", self.path, error)
        self._unsaved |= vectors


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database:
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB, checksum TEXT)")
            yield database
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) in _DAMAGE:
            path.unlink()
        raise
