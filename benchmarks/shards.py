"""Time extraction in this process, from files to published shards."""

from collections.abc import Sequence
from pathlib import Path

from coatt.data.files import file_checksum
from coatt.data.pictures.decoding import file_stamp
from coatt.data.store.parts import current_recipes
from coatt.data.store.records import Origin
from coatt.extract.extractor import Extractor
from coatt.extract.jobs.shard_job import Job, Task, run_job

from .timing import ROUNDS, seconds_each


def seconds_per_ad(extractor: Extractor, paths: Sequence[Path], folder: Path) -> float:
    tasks = [Task(path, file_checksum(path), file_stamp(path), {}) for path in paths]
    job = Job([], list(current_recipes()), folder, Origin(extractor.networks, current_recipes(), "", ""))
    count = len(tasks) // (ROUNDS + 1)
    return seconds_each(lambda part: list(run_job(job._replace(tasks=part), lambda: extractor)), tasks, count)
