"""Shards: the immutable files that hold the costly, image side of a store.

A shard is named by its own checksum, and its rows by the checksums of the image files. So a shard
can be checked with nothing else at hand, and a renamed or copied image needs no new work.
"""

import contextlib
import io
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..errors import CoattError
from ..files import checksum, file_checksum, publish, require_inside

FORMAT_VERSION = 1
BOXES = 70
MAX_LINES = 48  # of printed text for each ad
# Small enough to be copied into the index. Every other array is a virtual dataset there.
SUMMARY = ("image_checksums", "look_hashes", "embedding", "printed_text", "printed_embedding")
SHARD_NAME = re.compile(r"[0-9a-f]{32}\.h5")

Record = dict[str, np.ndarray]  # one ad's arrays, by the names of their datasets


class DamagedShard(CoattError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"The shard {path} {problem}. Restore it, or run extract-features again to repair it.")
        with contextlib.suppress(OSError):  # extraction checks the shards that changed after the index
            os.utime(path, follow_symlinks=False)


def shard_folder(index: Path) -> Path:
    return index.with_suffix(".shards")


def write_shard(folder: Path, records: Sequence[Record], origin: Mapping[str, Any]) -> str:
    """Publish a shard, and return its name. `origin` says which networks and images it comes from."""
    buffer = io.BytesIO()  # HDF5 does not survive a full disk, so Python does the writing
    with h5py.File(buffer, "w") as shard:
        shard.attrs["format_version"] = FORMAT_VERSION
        shard.attrs["origin"] = json.dumps(origin, sort_keys=True)
        for name in records[0]:
            array = np.stack([record[name] for record in records])
            shard.create_dataset(name, data=array, fletcher32=name in SUMMARY)
    name = f"{checksum(buffer.getbuffer())}.h5"
    publish(folder / name, buffer.getbuffer())
    return name


def verify_shard(path: Path) -> None:
    if not require_inside(path).is_file():
        raise DamagedShard(path, "is missing")
    if file_checksum(path) != path.stem:
        raise DamagedShard(path, "is damaged")


@contextlib.contextmanager
def open_shard(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(require_inside(path), "r", locking=False) as shard:
            yield shard
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise DamagedShard(path, "cannot be read") from error


def own_dataset(file: h5py.File, name: str, path: Path) -> h5py.Dataset:
    """A dataset whose bytes lie in `file` itself. HDF5's links and plug-ins could reach any file."""
    if isinstance(file.get(name, getlink=True), h5py.HardLink):
        dataset = file[name]
        layout = dataset.id.get_create_plist()
        filters = {layout.get_filter(at)[0] for at in range(layout.get_nfilters())}
        if not dataset.is_virtual and not dataset.external and filters <= {h5py.h5z.FILTER_FLETCHER32}:
            return dataset
    raise CoattError(f"{path} does not hold {name} itself, so coatt did not write it. Extract the ads again.")
