"""Compare and damage stores."""

from pathlib import Path

import h5py
import numpy as np

from coatt.data.files import stream_checksum
from coatt.data.store.index import HEADER_BYTES, MARK
from coatt.data.store.shards import describe_shard, shard_files, shard_folder

_BOOKKEEPING = {"image_stamps", "locations", "shard_names", "shard_sizes", "absent", "label_history"}


def contents(path):
    """What plain h5py reads, less where and when it was stored."""
    with h5py.File(path) as index:
        return {name: index[name][()] for name in index.keys() - _BOOKKEEPING}


def stored_images(path):
    """The checksums of the images that any of the store's shards has a row for."""
    return {key for shard in shard_files(shard_folder(Path(path))) for key in describe_shard(shard).checksums}


def assert_same_store(first, second, atol=0):
    first, second = contents(first), contents(second)
    assert first.keys() == second.keys()
    np.testing.assert_allclose(first.pop("symbol_scores"), second["symbol_scores"], atol=1e-4 + 5 * atol)
    for name in first:
        if first[name].dtype.kind == "f":
            np.testing.assert_allclose(first[name], second[name], rtol=0, atol=atol, err_msg=name)
        else:
            np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def flip_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def reseal(path):
    """Give an edited index a right checksum, as its author could."""
    with open(path, "rb+") as stream:
        stream.seek(HEADER_BYTES)
        header = MARK + stream_checksum(stream).encode()
        stream.seek(0)
        stream.write(header)
