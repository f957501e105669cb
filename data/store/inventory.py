"""The work that a store's shards already hold: for each image and part, where its row lies."""

import functools
import logging
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from .parts import PARTS
from .reader import Store
from .records import Origin
from .shards import DamagedShard, Shard, describe_shard, read_records, shard_files, verify_shard, write_shard

log = logging.getLogger(__name__)
_NOWHERE = -1


class Inventory:
    """It holds only rows that were made as `origin` says, so that two recipes are never mixed."""

    def __init__(self, folder: Path, origin: Origin, checksums: Iterable[str]) -> None:
        self.folder, self.origin, self.parts = folder, origin, list(origin.recipes)
        self._number = {key: at for at, key in enumerate(dict.fromkeys(checksums))}
        self._shards: list[Shard] = []
        self._locations = np.full((len(self._number), len(self.parts), 2), _NOWHERE, np.int32)

    def take_stock(self, previous: Store | None, is_as_before: Callable[[str], bool]) -> None:
        """Add the shards that can be trusted, whether or not an index lists them.

        A listed shard is read whole only if it has changed since the index was written. A reader that
        finds damage touches the file for that reason. `is_as_before` tells by an image's checksum whether
        an earlier decoding gave it the picture that it has now.
        """
        listed = {path.name for path in previous.shards} if previous else set()
        indexed_at = previous.path.stat().st_mtime_ns if previous else 0
        useful = []
        for path in shard_files(self.folder):
            try:
                if changed := path.lstat().st_ctime_ns >= indexed_at:
                    verify_shard(path)
                shard = describe_shard(path)
                if self._usable_columns(shard) and any(key in self._number for key in shard.checksums):
                    if not changed and path.name not in listed:
                        verify_shard(path)
                    useful.append(shard)
            except DamagedShard:
                log.warning("The shard %s is damaged, so it is passed over. --prune deletes it.", path)
        accepted, is_as_before = _accepted(previous, self.origin, useful), functools.cache(is_as_before)
        # Where two shards hold the same row, the fuller one wins, so that an ad's parts come from one pass.
        for shard in sorted(useful, key=lambda shard: (len(shard.parts), shard.name in listed)):
            self.add(self._still_right(shard, accepted, is_as_before))
        for column, name in enumerate(self.parts):  # what is made from a lacking part must be made again with it
            for source in PARTS[name].made_from:
                self._locations[self._lacking()[:, self.parts.index(source)], column] = _NOWHERE

    def _still_right(
        self, shard: Shard, accepted: Mapping[str, Container[int]], is_as_before: Callable[[str], bool]
    ) -> Shard:
        """Without the rows of pictures that are now decoded differently."""
        if shard.origin.decoding == self.origin.decoding:
            return shard
        known = accepted.get(shard.name, ())
        keys = [
            key if row in known or (key in self._number and is_as_before(key)) else ""
            for row, key in enumerate(shard.checksums)
        ]
        return shard._replace(checksums=keys)

    def add(self, shard: Shard) -> None:
        numbers = np.array([self._number.get(key, _NOWHERE) for key in shard.checksums])
        rows = np.flatnonzero(numbers != _NOWHERE)
        places = np.stack([np.full(len(rows), len(self._shards)), rows], axis=1)
        self._locations[numbers[rows, None], self._usable_columns(shard)] = places[:, None]
        self._shards.append(shard)

    def _usable_columns(self, shard: Shard) -> list[int]:
        ours, theirs = self.origin.method, shard.origin.method
        return [at for at, part in enumerate(self.parts) if part in shard.parts and ours.agrees_on(part, theirs)]

    def _lacking(self) -> np.ndarray:
        return self._locations[:, :, 0] == _NOWHERE

    def missing(self) -> dict[tuple[str, ...], list[str]]:
        """The checksums of the images that need work, grouped by the parts that they lack."""
        keys, lacking = list(self._number), self._lacking()
        groups = defaultdict(list)
        for number in np.flatnonzero(lacking.any(1)).tolist():
            groups[tuple(self.parts[column] for column in np.flatnonzero(lacking[number]))].append(keys[number])
        return dict(groups)

    def location(self, checksum: str, part: str) -> tuple[str, int]:
        """A shard's name, and a row."""
        shard, row = self._locations[self._number[checksum], self.parts.index(part)].tolist()
        return self._shards[shard].name, row

    def is_complete(self, checksums: Sequence[str]) -> np.ndarray:
        return np.asarray(~self._lacking()[[self._number[key] for key in checksums]].any(1))

    def locations(self, checksums: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """For complete images: the sorted names of their shards, and images x parts x (a place among those, a row)."""
        locations = self._locations[[self._number[key] for key in checksums]]
        used = np.unique(locations[:, :, 0])
        names, places = np.unique([self._shards[number].name for number in used], return_inverse=True)
        locations[:, :, 0] = places[np.searchsorted(used, locations[:, :, 0])]
        return names.tolist(), locations

    def compact(self) -> None:
        """Copy the rows in use out of every shard that also holds others, which can then be deleted."""
        complete = self.is_complete(list(self._number))
        for number, shard in enumerate(list(self._shards)):
            rows_by_parts = defaultdict(list)
            for row, key in enumerate(shard.checksums):
                if key in self._number and complete[self._number[key]]:
                    columns = np.flatnonzero(self._locations[self._number[key], :, 0] == number)
                    rows_by_parts[tuple(self.parts[column] for column in columns)].append(row)
            if len(rows_by_parts.get(tuple(shard.parts), ())) == len(shard.checksums):
                continue
            for parts, rows in rows_by_parts.items():
                if parts:
                    verify_shard(self.folder / shard.name)  # the copy gets a new checksum, which would hide damage
                    records = read_records(self.folder / shard.name, parts, rows)
                    keyed = dict(zip((shard.checksums[row] for row in rows), records, strict=True))
                    self.add(write_shard(self.folder, keyed, self.origin))


def _accepted(previous: Store | None, origin: Origin, shards: Sequence[Shard]) -> dict[str, set[int]]:
    """The rows of shards of an earlier decoding that a run with the present one has looked into, and used."""
    older = {shard.name for shard in shards if shard.origin.decoding != origin.decoding}
    if not older or not previous or previous.origin.decoding != origin.decoding:
        return {}
    accepted: dict[str, set[int]] = defaultdict(set)
    numbers = np.unique(previous.listing.locations.astype(np.int64) @ (2**32, 1))
    for shard, row in zip(*(part.tolist() for part in np.divmod(numbers, 2**32)), strict=True):
        accepted[previous.listing.shards[shard]].add(row)
    return accepted
