"""Sentence embeddings on disk, keyed by encoder and text, so that each is computed once."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

import numpy as np

from ..errors import CoattError
from ..files import cache_folder, checksum

Encode = Callable[[list[str]], Iterable[tuple[Sequence[str], np.ndarray]]]  # yields batches


def cached_embeddings(encoder: str, texts: Sequence[str], encode: Encode) -> np.ndarray:
    """One float16 row for each of `texts`. Only checksums of the texts are written down."""
    path = cache_folder() / "sentences.sqlite"
    keys = {text: checksum(f"{encoder}\n{text}".encode()) for text in texts}
    found: dict[str, bytes] = {}
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("CREATE TABLE IF NOT EXISTS embeddings (key TEXT PRIMARY KEY, vector BLOB)")
            for text, key in keys.items():
                if row := database.execute("SELECT vector FROM embeddings WHERE key = ?", (key,)).fetchone():
                    found[text] = row[0]
            missing = [text for text in keys if text not in found]
            for batch, vectors in encode(missing) if missing else ():
                found.update(zip(batch, map(np.ndarray.tobytes, vectors.astype(np.float16)), strict=True))
                with database:
                    rows = [(keys[text], found[text]) for text in batch]
                    database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)
    except sqlite3.Error as error:
        raise CoattError(f"Cannot use the cache {path}: {error}. Free some space, or delete that file.") from error
    return np.frombuffer(bytearray().join(found[text] for text in texts), np.float16).reshape(len(texts), -1)
