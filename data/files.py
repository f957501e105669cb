"""Checksums, locks and publishing by rename: what keeps files whole."""

import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import filelock
import platformdirs
import xxhash

from .errors import CoattError

DRAFT_SUFFIX = ".coatt-draft"


def cache_folder() -> Path:
    """Where downloads and sentence embeddings are kept. All of it can be made again."""
    return Path(os.environ.get("COATT_CACHE") or platformdirs.user_cache_path("coatt")).absolute()


def checksum(content: bytes | memoryview) -> str:
    return xxhash.xxh3_128_hexdigest(content)


def stream_checksum(stream: BinaryIO) -> str:
    """The checksum of what is left to read."""
    return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()  # type: ignore[call-overload]


def file_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return stream_checksum(stream)


def source_checksum(folder: Path) -> str:
    """Of the code and constants below a folder, and not of what Python compiles from them."""
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".json", ".html"))
    return checksum("".join(f"{path.relative_to(folder)} {file_checksum(path)}\n" for path in paths).encode())


@contextmanager
def publishing(path: Path) -> Iterator[Path]:
    """Yield a draft to write; it replaces `path` only if the block ends well."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{DRAFT_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb+") as stream:
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise CoattError(f"Cannot write {path}: {reason}. Any earlier version is unchanged.") from error
    finally:
        with suppress(OSError):  # there is none, or no folder for one
            draft.unlink()


def publish(path: Path, content: bytes | memoryview | str) -> None:
    with publishing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def remove_drafts(folder: Path, name: str = "") -> None:
    """Delete what a killed writer left of files called `name`..., whose lock the caller holds."""
    for path in folder.iterdir():
        if path.name.startswith(f".{name}") and path.name.endswith(DRAFT_SUFFIX):
            path.unlink()


@contextmanager
def sole_writer(folder: Path, job: str) -> Iterator[None]:
    """Hold `folder` for writing. The lock ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(require_inside(folder / ".lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise CoattError(f"Another {job} is writing to {folder}. Wait, or choose another --out.") from None
    try:
        remove_drafts(folder)
        yield
    finally:
        if os.listdir(folder) == [".lock"]:  # a run that wrote nothing leaves nothing
            (folder / ".lock").unlink()
            folder.rmdir()
        lock.release()


def require_inside(path: Path) -> Path:
    """Refuse a link, by which someone else's store or model could reach any file."""
    if path.is_symlink():
        raise CoattError(f"{path} is a link, and may lead outside its folder. Put the file itself there.")
    return path


def reserve(draft: Path, size: int) -> None:
    """Fail now, as a write would, unless `size` bytes fit. For writers that crash on a full disk."""
    if shutil.disk_usage(draft.parent).free < size:
        raise OSError(errno.ENOSPC, "")
    with draft.open("wb") as stream:
        stream.truncate(size)
