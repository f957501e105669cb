"""HDF5 virtual datasets over the shards, by which plain h5py reads a store as one file.

HDF5 slows down badly as mappings grow in number. So one mapping covers as many of a shard's rows
as it can, however they are interleaved with those of other shards.
"""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

import h5py
import numpy as np
from h5py import h5d, h5p, h5s, h5t


class Source(NamedTuple):
    """Rows of a shard, and the rows of the index that they are. Both ascend, as HDF5 pairs them in that order."""

    file: str  # relative to the index
    length: int
    shard_rows: np.ndarray
    index_rows: np.ndarray


def sources(file: str, length: int, shard_rows: np.ndarray, index_rows: np.ndarray) -> list[Source]:
    """As few as will do, given ascending `index_rows`. Renamed and copied images make more than one."""
    chains: list[list[int]] = []
    negated_ends: list[int] = []  # each chain's last shard row, negated so that the list ascends
    for at, row in enumerate(shard_rows.tolist()):
        fitting = bisect.bisect_right(negated_ends, -row)
        if fitting == len(chains):
            chains.append([])
            negated_ends.append(0)
        chains[fitting].append(at)
        negated_ends[fitting] = -row
    return [Source(file, length, shard_rows[chain], index_rows[chain]) for chain in chains]


def _selection(shape: tuple[int, ...], rows: np.ndarray) -> h5s.SpaceID:
    space = h5s.create_simple(shape)
    space.select_none()
    starts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
    corner, once = (0,) * (len(shape) - 1), (1,) * len(shape)
    for first, count in zip(rows[starts].tolist(), np.diff(starts, append=len(rows)).tolist(), strict=True):
        space.select_hyperslab((first, *corner), once, block=(count, *shape[1:]), op=h5s.SELECT_OR)
    return space


def create_virtual(
    index: h5py.File, name: str, shape: tuple[int, ...], dtype: np.dtype, mapped: Sequence[Source]
) -> None:
    layout = h5p.create(h5p.DATASET_CREATE)
    layout.set_fill_value(np.array([np.nan if dtype.kind == "f" else 0], dtype))  # what a missing shard reads as
    for source in mapped:
        layout.set_virtual(
            _selection(shape, source.index_rows),
            _escaped(source.file).encode(),
            name.encode(),
            _selection((source.length, *shape[1:]), source.shard_rows),
        )
    h5d.create(index.id, name.encode(), h5t.py_create(dtype, logical=True), h5s.create_simple(shape), dcpl=layout)


def _escaped(file: str) -> str:
    return file.replace("%", "%%")  # HDF5 reads the name as a pattern
