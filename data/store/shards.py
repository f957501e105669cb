"""Shards: the immutable files that hold the costly, image side of a store.

A shard holds some parts of some ads. It is named by its own checksum, and its rows by the checksums
of the image files. So a shard can be checked with nothing else at hand, and a renamed or copied
image needs no new work.
"""

import contextlib
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import h5py
import msgspec
import numpy as np

from ..errors import CoattError
from ..files import checksum, file_checksum, publish, require_inside
from .migrations import FORMAT_VERSION, read_origin
from .parts import PARTS, Record, arrays_of, parts_in
from .records import Origin

SHARD_NAME = re.compile(r"[0-9a-f]{32}\.h5")
IMAGE_CHECKSUMS = "image_checksums"


class DamagedShard(CoattError):
    @classmethod
    def found(cls, path: Path, problem: str) -> "DamagedShard":
        """Also touches the file, since extraction checks the shards that changed after the index."""
        with contextlib.suppress(OSError):
            os.utime(path, follow_symlinks=False)
        return cls(f"The shard {path} {problem}. Restore it, or run extract-features again to repair it.")


class Shard(NamedTuple):
    """What a shard holds."""

    name: str
    origin: Origin
    parts: Sequence[str]
    checksums: Sequence[str]  # of each row's image


def shard_folder(index: Path) -> Path:
    return index.with_suffix(".shards")


def shard_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if SHARD_NAME.fullmatch(path.name))


def write_shard(folder: Path, records: Mapping[str, Record], origin: Origin) -> Shard:
    """Publish `records`, which are keyed by their images' checksums."""
    names = list(next(iter(records.values())))
    arrays = {name: np.stack([record[name] for record in records.values()]) for name in names}
    arrays[IMAGE_CHECKSUMS] = np.frombuffer(bytes.fromhex("".join(records)), np.uint8).reshape(len(records), -1)
    # These are read without the whole shard being verified, so HDF5 checks them.
    small = {IMAGE_CHECKSUMS, *(name for part in PARTS.values() for name in part.in_index)}
    buffer = io.BytesIO()  # HDF5 does not survive a full disk, so Python does the writing
    with h5py.File(buffer, "w") as shard:
        shard.attrs["format_version"] = FORMAT_VERSION
        shard.attrs["origin"] = msgspec.json.encode(origin, order="sorted").decode()
        for name, array in arrays.items():
            shard.create_dataset(name, data=array, fletcher32=name in small)
    name = f"{checksum(buffer.getbuffer())}.h5"
    publish(folder / name, buffer.getbuffer())
    return Shard(name, origin, parts_in(arrays), list(records))


def describe_shard(path: Path) -> Shard:
    with open_shard(path) as shard:
        checksums = [row.tobytes().hex() for row in own_dataset(shard, IMAGE_CHECKSUMS, path)[()]]
        return Shard(path.name, read_origin(shard, path), parts_in(shard), checksums)


def read_records(path: Path, parts: Iterable[str], rows: Iterable[int]) -> list[Record]:
    with open_shard(path) as shard:
        datasets = {name: own_dataset(shard, name, path) for part in parts for name in arrays_of(part, shard)}
        return [{name: np.asarray(dataset[row]) for name, dataset in datasets.items()} for row in rows]


def verify_shard(path: Path) -> None:
    if not require_inside(path).is_file():
        raise DamagedShard.found(path, "is missing")
    if file_checksum(path) != path.stem:
        raise DamagedShard.found(path, "is damaged")


@contextlib.contextmanager
def open_shard(path: Path) -> Iterator[h5py.File]:
    """By way of a Python file: given the path, HDF5 would insist on the flags of any other reader in this process."""
    try:
        with require_inside(path).open("rb") as stream, h5py.File(stream, "r") as shard:
            yield shard
    except PermissionError:
        raise  # the shard may be sound
    except (OSError, KeyError, RuntimeError, ValueError, OverflowError, msgspec.MsgspecError) as error:
        raise DamagedShard.found(path, "cannot be read") from error


def own_dataset(file: h5py.File, name: str, path: Path) -> h5py.Dataset:
    """A dataset whose bytes lie in `file` itself. HDF5's links and plug-ins could reach any file."""
    if isinstance(file.get(name, getlink=True), h5py.HardLink):
        dataset = file[name]
        layout = dataset.id.get_create_plist()
        filters = {layout.get_filter(at)[0] for at in range(layout.get_nfilters())}
        if not dataset.is_virtual and not dataset.external and filters <= {h5py.h5z.FILTER_FLETCHER32}:
            return dataset
    raise CoattError(f"{path} does not hold {name} itself, so coatt did not write it. Extract the ads again.")
