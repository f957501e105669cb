"""Turn image files into shards, in this process or as one task of a cluster."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ...data.files import checksum
from ...data.pictures.decoding import UnreadableImage, decode, read_bytes
from ...data.store.shards import Record, write_shard

SHARD_ROWS = 256
SHARD_SECONDS = 45  # a kill loses no more work than this, and the images under way


class Job(NamedTuple):
    files: Sequence[tuple[Path, str]]  # with the checksum that each had when it was listed
    folder: Path
    origin: dict[str, Any]


class Progress(NamedTuple):
    """What has become of some images, by their checksums."""

    done: int = 0
    shard: tuple[str, list[str]] | None = None
    unreadable: tuple[str, str] | None = None  # with the reason


def _open(path: Path, expected: str) -> Image.Image | str:
    try:
        content = read_bytes(path)
        return decode(content) if checksum(content) == expected else "changed during the run"
    except UnreadableImage as error:
        return str(error)


def run_job(job: Job, load_extractor: Callable[[], Any]) -> Iterator[Progress]:
    """The networks are loaded only once some image turns out to be readable."""
    start = 0
    while start < len(job.files) and isinstance(reason := _open(*job.files[start]), str):
        yield Progress(1, unreadable=(job.files[start][1], reason))
        start += 1
    if start == len(job.files):
        return
    extractor = load_extractor()

    def work(batch: list[tuple[Path, str]]) -> list[tuple[str, Record | str]]:
        opened = [_open(*file) for file in batch]
        records = iter(extractor([image for image in opened if not isinstance(image, str)]))
        return [
            (key, image if isinstance(image, str) else next(records))
            for (_, key), image in zip(batch, opened, strict=True)
        ]

    waiting: dict[str, Record] = {}
    since = time.monotonic()
    for count, (key, result) in enumerate(extractor.workers.map(job.files[start:], work), start + 1):
        if isinstance(result, str):
            yield Progress(1, unreadable=(key, result))
        else:
            waiting[key] = result | {"image_checksums": np.frombuffer(bytes.fromhex(key), np.uint8)}
            yield Progress(1)
        due = len(waiting) == SHARD_ROWS or time.monotonic() - since > SHARD_SECONDS or count == len(job.files)
        if waiting and due:  # the workers go on with the next images meanwhile
            yield Progress(shard=(write_shard(job.folder, list(waiting.values()), job.origin), list(waiting)))
            waiting, since = {}, time.monotonic()


def run_here(job: Job) -> Iterator[Progress]:
    def load_extractor() -> Any:
        from ..extractor import Extractor

        return Extractor(job.origin["networks"])

    return run_job(job, load_extractor)
