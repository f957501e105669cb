"""Read a feature store.

The reader opens and checks shards itself, since HDF5 reads a missing virtual source as its fill
value. It keeps no shard open, so it works under a low limit on open files, and after a fork.
"""

import json
import mmap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from ..codes.coder import SymbolSpace
from ..errors import CoattError
from ..files import require_inside, stream_checksum
from ..labels.annotations import Annotations
from ..text.word_vectors import WordVectors
from .ads import Rows
from .index import HEADER_BYTES, MARK
from .shards import FORMAT_VERSION, SHARD_NAME, DamagedShard, open_shard, own_dataset, shard_folder, verify_shard

_TEXTS = ("image_ids", "shard_names", "symbol_names", "printed_text")


class DamagedIndex(CoattError):
    pass


class Store:
    """The ads of `feats.h5`, in the order of their sorted ids."""

    def __init__(self, path: Path | str, check_shards: bool = True) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise CoattError(f"There is no store at {path}. Make one with extract-features --images DIR --out {path}.")
        self._arrays: dict[str, np.ndarray] = {}
        self._sharded: dict[str, tuple[tuple[int, ...], np.dtype]] = {}
        self._offsets: dict[int, dict[str, int]] = {}
        with self.path.open("rb") as stream:
            self._check_header(stream)
            try:
                self._load(stream)
            except (OSError, KeyError, ValueError, TypeError) as error:
                raise DamagedIndex(f"{path} is incomplete. Run extract-features again to rebuild it.") from error
        if check_shards:
            for shard, size in zip(self.shards, self._arrays["shard_sizes"], strict=True):
                if not require_inside(shard).is_file():
                    raise DamagedShard(shard, f"is missing ({self.path.name} must move together with its shards)")
                if shard.stat().st_size != size:
                    raise DamagedShard(shard, "has the wrong size")

    def _check_header(self, stream: BinaryIO) -> None:
        header = stream.read(HEADER_BYTES)
        if not header.startswith(MARK):
            raise CoattError(f"{self.path} is not a coatt feature store. Name the file that extract-features wrote.")
        if header[len(MARK) :].rstrip(b"\0") != stream_checksum(stream).encode():
            raise DamagedIndex(f"{self.path} is damaged. Run extract-features again to rebuild it from its shards.")

    def _load(self, stream: BinaryIO) -> None:
        # The map outlives a later extraction's rename, so this reader keeps one consistent view.
        mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
        with h5py.File(stream, "r") as index:
            if (version := index.attrs["format_version"]) != FORMAT_VERSION:
                raise CoattError(f"{self.path} has format version {version}, not {FORMAT_VERSION}. Upgrade coatt.")
            self.origin: dict[str, Any] = json.loads(index.attrs["origin"])
            self.text_settings: dict[str, Any] = json.loads(index.attrs["text_settings"])
            self.skipped: dict[str, str] = json.loads(index.attrs["skipped"])
            texts = {name: own_dataset(index, name, self.path).asstr()[()].tolist() for name in _TEXTS}
            for name in index.keys() - set(_TEXTS):
                if isinstance(index.get(name, getlink=True), h5py.HardLink) and (found := index[name]).is_virtual:
                    self._sharded[name] = found.shape[1:], found.dtype
                else:
                    found = own_dataset(index, name, self.path)
                    flat = np.frombuffer(mapped, found.dtype, found.size, found.id.get_offset())
                    self._arrays[name] = flat.reshape(found.shape)
        self.ids: list[str] = texts["image_ids"]
        self.symbols = SymbolSpace(
            texts["symbol_names"],
            self.whole("symbol_directions"),
            self.whole("symbol_reference"),
            self.shape("embedding")[0],
        )
        self._printed: list[str] = texts["printed_text"]
        if not all(map(SHARD_NAME.fullmatch, texts["shard_names"])):
            raise CoattError(f"{self.path} names shards outside its own folder, so coatt did not write it.")
        folder = require_inside(shard_folder(self.path))
        self.shards = [folder / name for name in texts["shard_names"]]

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.path,)

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, name: str) -> bool:
        return name in self._arrays or name in self._sharded

    @property
    def networks(self) -> dict[str, Any]:
        return dict(self.origin["networks"])

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {ad: row for row, ad in enumerate(self.ids)}

    @cached_property
    def annotations(self) -> Annotations:
        return Annotations.from_json(self._arrays["annotations"].tobytes())

    @cached_property
    def word_vectors(self) -> WordVectors | None:
        if "words" not in self:
            return None
        return WordVectors(self._arrays["words"].tobytes().decode().split("\n"), self._arrays["word_vectors"])

    def printed(self, row: int) -> str:
        return self._printed[row]

    def checksums(self, rows: Rows) -> list[str]:
        """Of the image files."""
        return [value.tobytes().hex() for value in self.read("image_checksums", rows)]

    def shape(self, name: str) -> tuple[int, ...]:
        """Of one ad's part of a dataset."""
        return self._sharded[name][0] if name in self._sharded else self._arrays[name].shape[1:]

    def whole(self, name: str) -> np.ndarray:
        """One of the small datasets, which the index holds itself."""
        return self._arrays[name]

    def read(self, name: str, rows: Rows) -> np.ndarray:
        """The given rows of a dataset, in a new array."""
        if name in self._arrays:
            return self._arrays[name][np.asarray(rows, int)]
        shape, dtype = self._sharded[name]
        out = np.empty((len(rows), *shape), dtype)
        for target, (shard, row) in zip(out, self._arrays["locations"][np.asarray(rows, int)].tolist(), strict=True):
            start = self._checked_offsets(shard)[name] + row * target.nbytes
            try:
                with open(self.shards[shard], "rb", buffering=0) as stream:
                    stream.seek(start)
                    if stream.readinto(target.data.cast("B")) != target.nbytes:
                        raise DamagedShard(self.shards[shard], "is cut short")
            except FileNotFoundError:
                raise DamagedShard(self.shards[shard], "is missing") from None
        return out

    def _checked_offsets(self, number: int) -> dict[str, int]:
        if number not in self._offsets:
            path = self.shards[number]
            verify_shard(path)
            with open_shard(path) as shard:
                self._offsets[number] = {name: own_dataset(shard, name, path).id.get_offset() for name in self._sharded}
        return self._offsets[number]

    def damage(self) -> Iterator[str]:
        """Read every shard whole, and describe each that is not as it was written."""
        for shard in self.shards:
            try:
                verify_shard(shard)
            except CoattError as error:
                yield str(error)
