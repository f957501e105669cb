"""One run's work on a store: compute the parts that its images lack, and publish the index."""

import gc
import logging
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from ...data.errors import CoattError
from ...data.labels.history import Renames
from ...data.pictures.decoding import is_as_before
from ...data.pictures.finding import ImageFile
from ...data.store.index import Listing, TextSide, write_index
from ...data.store.inventory import Inventory
from ...data.store.migrations import FORMAT_VERSION
from ...data.store.parts import PARTS, bytes_per_ad
from ...data.store.records import Origin
from ...data.store.shards import shard_files, shard_folder
from ...data.store.writing import Earlier, delete_shards_but
from ...extract.jobs.shard_job import Job, Progress, Task, run_job
from .text_side import TextSources

if TYPE_CHECKING:
    from ...extract.extractor import Extractor

log = logging.getLogger(__name__)
# While a run goes on, it waits so long for each ad between two indexes. That keeps their cost to about 2%.
_INTERIM_SECONDS_PER_AD = 0.005
_LOADING_SECONDS = 3


class Update:
    def __init__(
        self,
        out: Path,
        earlier: Earlier,
        origin: Origin,
        text: TextSources,
        root: Path,
        images: Mapping[str, ImageFile],
        skipped: Mapping[str, str],
    ) -> None:
        self.out, self.previous, self.origin, self.text = out, earlier.store, origin, text
        self._known_ads = earlier.memory.ads if earlier.memory else {}
        self.images, self.skipped = images, dict(skipped)
        self.inventory = Inventory(shard_folder(out).resolve(), origin, (file.checksum for file in images.values()))
        self._root, self._name_of = root.resolve(), {file.checksum: ad for ad, file in images.items()}
        self.inventory.take_stock(earlier.store, lambda key: is_as_before(self._root / self._name_of[key]))
        self._checksums = [file.checksum for file in images.values()]
        self.reused = int(self.inventory.is_complete(self._checksums).sum())
        self.computed: Counter[str] = Counter()  # for each part, for how many images
        self._loaded: Extractor | None = None
        self._embedded: TextSide | None = None

    def compute(self, ray: str | None) -> None:
        """Make what is missing. Meanwhile, readers get an index of what is finished."""
        if not (jobs := self._jobs()):
            return
        self._announce(jobs, on_cluster=bool(ray))
        total, published_at = sum(len(job.tasks) for job in jobs), time.monotonic()
        unreadable: dict[str, str] = {}
        # Half an update must not take the place of a whole store.
        interim = not self.previous or self.previous.pending or self._keeps_previous_ads()
        done = 0
        with tqdm(desc="Extracting", total=total, unit=" ads", smoothing=0.05, mininterval=1) as bar:
            for progress in self._run(jobs, ray):
                bar.update(progress.done)
                done += progress.done  # a bar that TQDM_DISABLE has turned off does not count
                unreadable.update([progress.unreadable] if progress.unreadable else [])
                if progress.shard:
                    self.inventory.add(progress.shard)
                    self.computed.update(dict.fromkeys(progress.shard.parts, len(progress.shard.checksums)))
                    due = time.monotonic() - published_at >= _INTERIM_SECONDS_PER_AD * (self.reused + done)
                    if interim and due and done < total:
                        write_index(self.out, self.listing(), self.origin, self._text_side())
                        published_at = time.monotonic()
        self.skipped |= {
            ad: unreadable[file.checksum] for ad, file in self.images.items() if file.checksum in unreadable
        }

    def _keeps_previous_ads(self) -> bool:
        assert self.previous
        same_parts = self.previous.origin.recipes.keys() == self.origin.recipes.keys()
        same_method = same_parts and not self.origin.method.disagreements(self.previous.origin.method, PARTS)
        return same_method and self.origin.images_place.is_same(self.previous.origin.images_place)

    def _jobs(self) -> list[Job]:
        jobs = []
        for parts, checksums in self.inventory.missing().items():
            sources = {source for part in parts for source in PARTS[part].made_from} - set(parts)
            tasks = [self._task(key, sources) for key in checksums]
            jobs.append(Job(tasks, parts, self.inventory.folder, self.origin))
        return jobs

    def _task(self, key: str, sources: set[str]) -> Task:
        ad, locations = self._name_of[key], {part: self.inventory.location(key, part) for part in sources}
        return Task(self._root / ad, key, self.images[ad].stamp, locations)

    def _announce(self, jobs: Sequence[Job], on_cluster: bool) -> None:
        needed = sum(len(job.tasks) * bytes_per_ad(part, self.origin.networks) for job in jobs for part in job.parts)
        free = shutil.disk_usage(self.inventory.folder).free
        space = f"{tqdm.format_sizeof(needed, 'B')} of disk, and {tqdm.format_sizeof(free, 'B')} is free"
        if needed > free:
            raise CoattError(f"Not enough space: the new work needs {space}. Make room, or choose another --out.")
        log.info("Images to extract: %d. They need about %s.", sum(len(job.tasks) for job in jobs), space)
        for job in jobs:
            if len(job.parts) < len(self.origin.recipes):
                seconds = _LOADING_SECONDS + len(job.tasks) * self._extractor().seconds_per_ad(job.parts)
                log.info(
                    "For %d of them, only these parts are new or are now made differently: %s. That takes about %s%s.",
                    len(job.tasks),
                    ", ".join(job.parts),
                    _duration(seconds),
                    " on one machine like this" if on_cluster else "",
                )

    def _extractor(self) -> "Extractor":
        from ...extract.extractor import Extractor

        self._loaded = self._loaded or Extractor(self.origin.networks)
        return self._loaded

    def _extractor_after_text(self) -> "Extractor":
        """An interim index needs the text side. Made first, its network is not in memory together with the others."""
        self._text_side()
        gc.collect()
        log.info("Extracting on %s.", self._extractor().runtime.name)
        return self._extractor()

    def _run(self, jobs: Sequence[Job], ray: str | None) -> Iterator[Progress]:
        if ray:
            from ...extract.jobs.cluster import run_on_cluster

            yield from run_on_cluster(jobs, ray)
            return
        for job in jobs:
            yield from run_job(job, self._extractor_after_text)

    def _text_side(self) -> TextSide:
        self._embedded = self._embedded or self.text.embedded(self.origin.networks)
        return self._embedded

    def listing(self) -> Listing:
        complete = self.inventory.is_complete(self._checksums)
        listed = {ad: file for (ad, file), done in zip(self.images.items(), complete, strict=True) if done}
        shards, locations = self.inventory.locations([file.checksum for file in listed.values()])
        stamps = np.array([file.stamp for file in listed.values()], np.int64)
        pending = len(self.images.keys() - listed.keys() - self.skipped.keys())
        return Listing(
            list(listed), stamps, shards, locations, dict(sorted(self.skipped.items())), self._absent(), pending
        )

    def _absent(self) -> dict[str, str]:
        """Ads of earlier runs that cannot be seen or read now. One that was renamed is not among them."""
        seen = {ad: file.checksum for ad, file in self.images.items() if ad not in self.skipped}
        known, renames = self._known_ads, Renames(self._known_ads, seen)
        return {ad: known[ad] for ad in sorted(known.keys() - seen.keys()) if not renames.new_ids(known[ad])}

    def publish(self, prune: bool) -> Listing:
        if prune:
            bytes_before = self._bytes_of_shards()
            self.inventory.compact()
        listing = self.listing()
        if prune:
            listing.absent = {}
        if self._is_current(listing):
            os.utime(self.out)  # its shards have been checked as of now
        else:
            write_index(self.out, listing, self.origin, self._text_side())
        if prune:
            delete_shards_but(self.inventory.folder, set(listing.shards))
            log.info("Pruning freed %s.", tqdm.format_sizeof(max(bytes_before - self._bytes_of_shards(), 0), "B"))
        return listing

    def _bytes_of_shards(self) -> int:
        return sum(path.stat().st_size for path in shard_files(self.inventory.folder))

    def _is_current(self, listing: Listing) -> bool:
        store = self.previous
        if not store or store.format_version != FORMAT_VERSION or store.was_renamed or store.is_superseded():
            return False
        same_settings = (store.origin, store.text_settings) == (self.origin, self.text.settings)
        return same_settings and store.listing.equals(listing)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
