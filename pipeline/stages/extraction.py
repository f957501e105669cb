"""Stage one: bring a store up to date with a folder of ads."""

import contextlib
import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...data.errors import CoattError
from ...data.files import remove_drafts, require_inside, sole_writer
from ...data.pictures.decoding import is_image_name, walk
from ...data.store.index import Entry, write_index
from ...data.store.inventory import ImageFile, identify_images, remove_unused, sound_shards
from ...data.store.networks import difference
from ...data.store.reader import DamagedIndex, Store
from ...data.store.shards import shard_folder
from ...extract.jobs.shard_job import Job, run_here
from ...extract.presets import NetworkChoice
from .text_side import choose_annotations, gather

log = logging.getLogger(__name__)
_BYTES_PER_AD = 410_000
_GRID_BYTES_PER_AD = 201_000
Places = dict[str, tuple[str, int]]  # the shard and row for each image's checksum


@dataclass(frozen=True)
class Extraction:
    """Every image is counted once: as stored, reused or skipped."""

    stored: int
    reused: int
    skipped: dict[str, str]  # with the reason
    with_statements: int
    without_annotations: int
    annotations_without_image: int


def extract_features(
    images: Path | str,
    out: Path | str,
    networks: NetworkChoice | None = None,
    *,
    annotations: Path | str | None = None,
    symbols: Path | str | None = None,
    word_vectors: Path | str | None = None,
    ray: str | None = None,
    overwrite: bool = False,
) -> Extraction:
    """Make or update the store `out` from a folder of images, or one image. Only new images cost time."""
    images, out, networks = Path(images), Path(out), networks or NetworkChoice()
    if not images.exists():
        raise CoattError(f"There is no folder or file {images}. Check --images.")
    root, files = (images, list(walk(images))) if images.is_dir() else (images.parent, [images.name])
    ids = sorted(filter(is_image_name, files))
    if not ids:
        raise CoattError(f"There is no image in {images}. coatt reads JPEG, PNG, WebP, AVIF, TIFF, BMP and GIF.")
    with _holding(out) as (folder, previous):
        chosen = choose_annotations(_path(annotations), root, files, ids, previous)
        origin: dict[str, Any] = {"networks": networks.resolve(), **_place(images, out)}
        text = gather(chosen, _path(symbols), networks.word_vectors(_path(word_vectors)))
        places = _finished_work(out, previous, origin, overwrite)
        found, skipped = identify_images(root, ids, previous)
        reused = sum(file.checksum in places for file in found.values())
        unreadable = _extract_missing(root, found, places, Job([], folder.resolve(), origin), ray)
        skipped |= {ad: unreadable[file.checksum] for ad, file in found.items() if file.checksum not in places}
        entries = [Entry(ad, file.stamp, *places[file.checksum]) for ad, file in found.items() if ad not in skipped]
        if not entries:
            raise CoattError("No image in {} can be read. {}: {}.".format(images, *min(skipped.items())))
        if previous and _is_current(previous, entries, origin, text.settings(), skipped):
            os.utime(out)  # its shards have been checked as of now
        else:
            write_index(out, entries, origin, text.embedded(origin["networks"]), skipped)
        remove_unused(folder, {entry.shard for entry in entries})
    stored, annotated = {entry.id for entry in entries}, text.annotations.annotated()
    counts = len(stored & text.annotations.statements.keys()), len(stored - annotated), len(annotated - stored)
    return Extraction(len(entries) - reused, reused, dict(sorted(skipped.items())), *counts)


def _path(name: Path | str | None) -> Path | None:
    return Path(name) if name else None


def _place(images: Path, out: Path) -> dict[str, str]:
    """Both forms, so that the store may move with the images or without them."""
    return {
        "images": str(images.resolve()),
        "images_from_store": os.path.relpath(images.resolve(), out.parent.resolve()),
    }


@contextlib.contextmanager
def _holding(out: Path) -> Iterator[tuple[Path, Store | None]]:
    """Lock the store. Gives its shard folder and its present index, if that is readable."""
    if out.suffix not in (".h5", ".hdf5") or out.is_dir():
        raise CoattError(f"--out must name a file that ends in .h5, not {out}.")
    folder = require_inside(shard_folder(out))
    if out.with_suffix(".hdf5" if out.suffix == ".h5" else ".h5").exists() and folder.exists():
        raise CoattError(f"{folder} belongs to another store than {out}. Choose another --out.")
    with sole_writer(folder, "extraction"):
        remove_drafts(out.parent, out.name)
        try:
            previous = Store(out, check_shards=False) if out.exists() else None
        except DamagedIndex:
            log.warning("%s is damaged, and will be rebuilt from its shards.", out)
            previous = None
        yield folder, previous


def _finished_work(out: Path, previous: Store | None, origin: Mapping[str, Any], overwrite: bool) -> Places:
    shards = sound_shards(shard_folder(out), previous)
    earlier = previous.origin if previous else next((shard.origin for shard in shards.values()), origin)
    changed = difference(earlier["networks"], origin["networks"])
    if not changed and all(earlier[key] != origin[key] for key in ("images", "images_from_store")):
        changed = f"the images in {earlier['images']}, not {origin['images']}"
    if changed and not overwrite:
        raise CoattError(f"{out} was made with {changed}. Choose another --out, or replace it with --overwrite.")
    return {
        key: (name, row)
        for name, shard in shards.items()
        if not difference(shard.origin["networks"], origin["networks"])
        for row, key in enumerate(shard.checksums)
    }


def _extract_missing(
    root: Path, found: Mapping[str, ImageFile], places: Places, job: Job, ray: str | None
) -> dict[str, str]:
    """Add to `places`. Gives the reason for each checksum that could not be added."""
    missing, root = {file.checksum: ad for ad, file in found.items() if file.checksum not in places}, root.resolve()
    if not missing:
        return {}
    job = job._replace(files=[(root / ad, key) for key, ad in missing.items()])
    needed = len(missing) * (_BYTES_PER_AD + _GRID_BYTES_PER_AD * job.origin["networks"]["grid"]["stored"])
    free = shutil.disk_usage(job.folder).free
    space = f"{tqdm.format_sizeof(needed, 'B')} of disk, and {tqdm.format_sizeof(free, 'B')} is free"
    if needed > free:
        raise CoattError(f"Not enough space: the new images need {space}. Make room, or choose another --out.")
    log.info("Images to extract: %d. They need about %s.", len(missing), space)
    if ray:
        from ...extract.jobs.cluster import run_on_cluster
    unreadable: dict[str, str] = {}
    with tqdm(desc="Extracting", total=len(missing), unit=" ads", smoothing=0.05, mininterval=1) as bar:
        for progress in run_on_cluster(job, ray) if ray else run_here(job):
            bar.update(progress.done)
            if progress.shard:
                name, keys = progress.shard
                places.update((key, (name, row)) for row, key in enumerate(keys))
            if progress.unreadable:
                unreadable.update([progress.unreadable])
    return unreadable


def _is_current(store: Store, entries: list[Entry], *settings: Mapping[str, Any]) -> bool:
    names = [shard.name for shard in store.shards]
    stored = zip(store.ids, store.whole("image_stamps").tolist(), store.whole("locations").tolist(), strict=True)
    same_ads = [Entry(ad, tuple(stamp), names[shard], row) for ad, stamp, (shard, row) in stored] == entries
    return same_ads and (store.origin, store.text_settings, store.skipped) == settings
