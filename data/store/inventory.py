"""What an extraction starts from: the images that are there, and the work that is already done."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from ..errors import CoattError
from ..files import file_checksum
from ..pictures.decoding import UnreadableImage, file_stamp
from .reader import Store
from .shards import FORMAT_VERSION, SHARD_NAME, DamagedShard, open_shard, own_dataset, verify_shard

log = logging.getLogger(__name__)


class ImageFile(NamedTuple):
    checksum: str
    stamp: tuple[int, int, int]


@dataclass
class Shard:
    origin: dict[str, Any]
    checksums: list[str] = field(default_factory=list)


def identify_images(
    root: Path, ids: Sequence[str], previous: Store | None
) -> tuple[dict[str, ImageFile], dict[str, str]]:
    """Each image's checksum, and the reason for each that has none. Untouched files are not read again."""
    known = {}
    if previous:
        stamps = map(tuple, previous.whole("image_stamps").tolist())
        known = dict(zip(previous.ids, map(ImageFile, previous.checksums(range(len(previous))), stamps), strict=True))
    found, skipped = {}, {}
    for ad in tqdm(ids, desc="Checking files", unit=" files", delay=2, leave=False):
        try:
            ad.encode()
            stamp = file_stamp(f"{root}/{ad}")
            found[ad] = (
                known[ad] if ad in known and known[ad].stamp == stamp else ImageFile(file_checksum(root / ad), stamp)
            )
        except UnicodeEncodeError:
            skipped[os.fsencode(ad).decode(errors="replace")] = "its name is not UTF-8"
        except UnreadableImage as error:
            skipped[ad] = str(error)
        except OSError as error:
            skipped[ad] = str(error.strerror)
    return found, skipped


def sound_shards(folder: Path, previous: Store | None) -> dict[str, Shard]:
    """The shards that can be trusted, whether or not an index lists them.

    A listed shard is read whole only if it has changed since the index was written. A reader that
    finds damage touches the file for that reason.
    """
    listed = {path.name for path in previous.shards} if previous else set()
    indexed_at = previous.path.stat().st_mtime_ns if previous else 0
    shards = {}
    for path in sorted(folder.iterdir()):
        if not SHARD_NAME.fullmatch(path.name):
            continue
        try:
            if path.name not in listed or path.lstat().st_ctime_ns >= indexed_at:
                verify_shard(path)
            with open_shard(path) as shard:
                if shard.attrs["format_version"] != FORMAT_VERSION:
                    raise CoattError(f"{path} was written by a later coatt. Upgrade coatt.")
                checksums = [row.tobytes().hex() for row in own_dataset(shard, "image_checksums", path)[()]]
                shards[path.name] = Shard(json.loads(shard.attrs["origin"]), checksums)
        except DamagedShard:
            log.warning("The shard %s is damaged. Its images will be extracted again.", path)
    return shards


def remove_unused(folder: Path, used: set[str]) -> None:
    for path in folder.iterdir():
        if SHARD_NAME.fullmatch(path.name) and path.name not in used:
            path.unlink()
