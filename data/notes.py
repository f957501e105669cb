"""Costly results, noted in the cache. A note that is damaged, outdated or cannot be written costs only time."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from .files import cache_folder, checksum


def noted(kind: str, subject: Path, inputs: object, compute: Callable[[], bytes]) -> bytes:
    """Each file or folder has one note of a `kind`, which holds as long as `inputs` is spelt the same."""
    path = cache_folder() / kind / checksum(os.fsencode(subject.absolute()))

    def seal(content: bytes) -> bytes:
        return checksum(ascii(inputs).encode() + content).encode()

    with suppress(OSError):
        found, _, content = path.read_bytes().partition(b" ")
        if found == seal(content):
            return content
    content = compute()
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(seal(content) + b" " + content)
    return content
