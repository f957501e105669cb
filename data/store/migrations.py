"""Read the records of every released format version as those of the present one. No file is changed."""

from pathlib import Path

import h5py
import msgspec
import numpy as np

from ..errors import CoattError
from .parts import parts_in
from .records import Layout, Mapped, Origin

FORMAT_VERSION = 2


def format_version(file: h5py.File, path: Path) -> int:
    version = int(file.attrs["format_version"])
    if version > FORMAT_VERSION:
        raise CoattError(f"{path} has format version {version}, which is later than {FORMAT_VERSION}. Upgrade coatt.")
    return version


def read_origin(file: h5py.File, path: Path) -> Origin:
    """Of an index or a shard. Version 1 recorded no recipes: all its parts have their first."""
    first = format_version(file, path) == 1
    origin = msgspec.json.decode(file.attrs["origin"])
    return msgspec.convert(origin | {"recipes": dict.fromkeys(parts_in(file), 1)} if first else origin, Origin)


def read_mapped(index: h5py.File) -> Mapped:
    """Version 1 has no record of its virtual datasets, so they are opened."""
    if "mapped" in index.attrs:
        return msgspec.json.decode(index.attrs["mapped"], type=Mapped)
    own = (name for name in index if isinstance(index.get(name, getlink=True), h5py.HardLink))
    virtual = {name: dataset for name in own if (dataset := index[name]).is_virtual}
    source = virtual["features"].id.get_create_plist().get_virtual_filename(0).replace("%%", "%")
    layouts = {name: Layout(dataset.shape[1:], dataset.dtype.name) for name, dataset in virtual.items()}
    return Mapped(source.partition("/")[0], layouts)


def locations_by_part(locations: np.ndarray, parts: int) -> np.ndarray:
    """Ads x parts x 2. In version 1, all of an ad's parts lay in one row of one shard."""
    return locations if locations.ndim == 3 else np.broadcast_to(locations[:, None], (len(locations), parts, 2))
