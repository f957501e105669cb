"""Turn image files into shards, in this process or as one task of a cluster."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...data.files import file_checksum
from ...data.pictures.decoding import decode, file_and_page, file_stamp
from ...data.pictures.finding import page_checksum
from ...data.pictures.limits import UnreadableImage
from ...data.pictures.shown import Shown
from ...data.store.parts import Record
from ...data.store.records import Origin
from ...data.store.shards import Shard, read_records, write_shard

if TYPE_CHECKING:
    from ..extractor import Extractor

SHARD_ROWS = 256
SHARD_SECONDS = 45  # a kill loses no more work than this, and the images under way


class Task(NamedTuple):
    path: Path  # of a file or a page
    checksum: str  # that it had when it was listed
    stamp: tuple[int, ...]  # likewise
    sources: Mapping[str, tuple[str, int]]  # the shard and row of each stored part that the new ones are made from


class Job(NamedTuple):
    """Images that all lack the same parts."""

    tasks: Sequence[Task]
    parts: Sequence[str]
    folder: Path
    origin: Origin


class Progress(NamedTuple):
    done: int = 0  # images
    shard: Shard | None = None
    unreadable: tuple[str, str] | None = None  # an image's checksum, and the reason


def _open(task: Task) -> Shown | str:
    """What it shows, or the reason why it shows nothing."""
    try:
        path, page = file_and_page(task.path)
        shown = decode(path, page)
        is_unchanged = file_stamp(path) == task.stamp or page_checksum(file_checksum(path), page) == task.checksum
        return shown if is_unchanged else "changed during the run; run again"
    except UnreadableImage as error:
        return str(error)
    except OSError as error:
        return str(error.strerror)


def _known(folder: Path, task: Task) -> Record:
    records = (read_records(folder / shard, [part], [row])[0] for part, (shard, row) in task.sources.items())
    return {name: array for record in records for name, array in record.items()}


def _work(job: Job, extractor: "Extractor", task: Task, image: Shown | str | None) -> tuple[str, Record | str]:
    image = image or _open(task)
    return task.checksum, image if isinstance(image, str) else extractor(image, job.parts, _known(job.folder, task))


def run_job(job: Job, get_extractor: Callable[[], "Extractor"]) -> Iterator[Progress]:
    """The networks are loaded only once some image turns out to be readable."""
    for start, task in enumerate(job.tasks):  # noqa: B007 (the loop finds it)
        if not isinstance(first := _open(task), str):
            break
        yield Progress(1, unreadable=(task.checksum, first))
    else:
        return
    extractor = get_extractor()
    extractor.load(job.parts)
    opened = {id(task): first}  # a long video should not be decoded twice
    del first
    results = extractor.workers.map(
        job.tasks[start:], lambda task: _work(job, extractor, task, opened.pop(id(task), None))
    )
    waiting: dict[str, Record] = {}
    since = time.monotonic()
    try:
        for count, (key, result) in enumerate(results, start + 1):
            if isinstance(result, str):
                yield Progress(1, unreadable=(key, result))
            else:
                waiting[key] = result
                yield Progress(1)
            due = len(waiting) == SHARD_ROWS or time.monotonic() - since > SHARD_SECONDS or count == len(job.tasks)
            if waiting and due:  # the workers go on with the next images meanwhile
                yield Progress(shard=write_shard(job.folder, waiting, job.origin))
                waiting, since = {}, time.monotonic()
    except KeyboardInterrupt:
        if waiting:  # the next run finds it
            write_shard(job.folder, waiting, job.origin)
        raise
