"""Read rows of the large arrays straight from their shards.

HDF5 would read a missing virtual source as its fill value, and keep every shard open. This checks
each shard on first use and keeps none open, so it works under a low limit on open files, and after
a fork.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from ..errors import CoattError
from .records import Layout
from .shards import DamagedShard, open_shard, own_dataset, verify_shard


class ShardNames(Protocol):
    def __contains__(self, name: str, /) -> bool: ...
    def add(self, name: str, /) -> None: ...


class ShardReader:
    def __init__(self, paths: Sequence[Path], layouts: Mapping[str, Layout]) -> None:
        self.paths, self.layouts = paths, layouts
        self.verified: ShardNames = set[str]()  # those that have been read against their checksums
        self._offsets: dict[int, dict[str, int]] = {}

    def read(self, name: str, locations: np.ndarray) -> np.ndarray:
        """Each of the `locations` is a place in `paths`, and a row of that shard."""
        if np.dtype(self.layouts[name].dtype).hasobject:
            raise CoattError(f"{name} is not an array of numbers, so coatt did not write this store.")
        out = np.empty((len(locations), *self.layouts[name].shape), self.layouts[name].dtype)
        for target, (shard, row) in zip(out, locations.tolist(), strict=True):
            try:
                start = self._checked_offsets(shard)[name] + row * target.nbytes
                with open(self.paths[shard], "rb", buffering=0) as stream:
                    stream.seek(start)
                    if stream.readinto(target.data.cast("B")) != target.nbytes:
                        raise DamagedShard.found(self.paths[shard], "is cut short")
            except FileNotFoundError:
                raise DamagedShard.found(self.paths[shard], "is missing") from None
        return out

    def _checked_offsets(self, number: int) -> dict[str, int]:
        if number not in self._offsets:
            path = self.paths[number]
            if path.name not in self.verified:
                verify_shard(path)
                self.verified.add(path.name)
            with open_shard(path) as shard:
                held = (name for name in self.layouts if name in shard)
                self._offsets[number] = {name: own_dataset(shard, name, path).id.get_offset() for name in held}
        return self._offsets[number]
