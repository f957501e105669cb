"""Write a store's index: a plain HDF5 file that lists the ads, maps the shards and holds the text side."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from ..codes.coder import SymbolSpace
from ..files import publishing, reserve, stream_checksum
from ..labels.annotations import Annotations
from ..text.word_vectors import WordVectors
from .shards import FORMAT_VERSION, SUMMARY, open_shard, own_dataset, shard_folder

# HDF5 leaves the first block of a file to its user. Ours holds a mark and the checksum of the rest.
HEADER_BYTES = 512
MARK = b"coatt store "
_TEXT = h5py.string_dtype()


class Entry(NamedTuple):
    """Where an ad's arrays lie."""

    id: str
    stamp: tuple[int, int, int]
    shard: str
    row: int


@dataclass
class TextSide:
    """The cheap part of a store, which is written anew whenever it changes."""

    settings: dict[str, Any]
    annotations: Annotations
    symbols: SymbolSpace
    symbol_vectors: np.ndarray  # what the paper's models attend to
    word_vectors: WordVectors | None


def write_index(
    path: Path, entries: Sequence[Entry], origin: Mapping[str, Any], text: TextSide, skipped: Mapping[str, str]
) -> None:
    folder = shard_folder(path)
    shards = sorted({entry.shard for entry in entries})
    number = {name: at for at, name in enumerate(shards)}
    with open_shard(folder / shards[0]) as first:
        kinds = {name: own_dataset(first, name, folder / shards[0]) for name in first}
        layout = {name: (kind.shape[1:], kind.dtype) for name, kind in kinds.items() if name != "printed_text"}
    arrays: dict[str, np.ndarray] = {
        "image_stamps": np.array([entry.stamp for entry in entries], np.int64),
        "locations": np.array([(number[entry.shard], entry.row) for entry in entries], np.int32),
        "shard_sizes": np.array([(folder / name).stat().st_size for name in shards], np.int64),
        "symbol_vectors": text.symbol_vectors.astype(np.float32),
        "symbol_directions": text.symbols.directions,
        "symbol_reference": text.symbols.reference,
        "annotations": np.frombuffer(text.annotations.to_json().encode(), np.uint8),
    }
    if text.word_vectors:
        arrays["words"] = np.frombuffer("\n".join(text.word_vectors.words).encode(), np.uint8)
        arrays["word_vectors"] = text.word_vectors.vectors

    with publishing(path) as draft:
        per_ad = 4 * len(text.symbols.names) + 4096
        reserve(draft, sum(array.nbytes for array in arrays.values()) + per_ad * len(entries) + 2**17)
        with h5py.File(draft, "w", userblock_size=HEADER_BYTES, locking=False) as index:
            index.attrs["format_version"] = FORMAT_VERSION
            for key, value in {"origin": origin, "text_settings": text.settings, "skipped": skipped}.items():
                index.attrs[key] = json.dumps(value, sort_keys=True)
            index.create_dataset("image_ids", data=[entry.id for entry in entries], dtype=_TEXT)
            index.create_dataset("shard_names", data=shards, dtype=_TEXT)
            index.create_dataset("symbol_names", data=list(text.symbols.names), dtype=_TEXT)
            for name, array in arrays.items():
                index[name] = array
            _map_shards(index, folder, entries, layout, text)
        with draft.open("rb+") as stream:
            stream.seek(HEADER_BYTES)
            header = MARK + stream_checksum(stream).encode()
            stream.seek(0)
            stream.write(header)


def _runs(entries: Sequence[Entry]) -> Iterator[tuple[str, slice, slice]]:
    """Stretches of ads that lie one after another in a shard: its name, their rows there and in the index."""
    for (shard, shift), run in itertools.groupby(
        range(len(entries)), lambda at: (entries[at].shard, entries[at].row - at)
    ):
        rows = list(run)
        yield shard, slice(rows[0] + shift, rows[-1] + 1 + shift), slice(rows[0], rows[-1] + 1)


def _map_shards(
    index: h5py.File, folder: Path, entries: Sequence[Entry], layout: Mapping[str, tuple[Any, Any]], text: TextSide
) -> None:
    count = len(entries)
    virtual = {
        name: h5py.VirtualLayout((count, *shape), dtype)
        for name, (shape, dtype) in layout.items()
        if name not in SUMMARY
    }
    copied = {
        name: index.create_dataset(name, (count, *shape), dtype)
        for name, (shape, dtype) in layout.items()
        if name in SUMMARY
    }
    copied["printed_text"] = index.create_dataset("printed_text", (count,), _TEXT)
    copied["symbol_scores"] = index.create_dataset("symbol_scores", (count, len(text.symbols.names)), np.float32)
    for name, runs in itertools.groupby(sorted(_runs(entries), key=lambda run: run[0]), lambda run: run[0]):
        with open_shard(folder / name) as shard:
            summary = {key: own_dataset(shard, key, folder / name)[()] for key in SUMMARY}
        summary["printed_text"] = summary["printed_text"].astype(object)
        summary["symbol_scores"] = text.symbols.scores(summary["embedding"], summary["printed_embedding"])
        source = f"{folder.name}/{name}".replace("%", "%%")  # HDF5 reads the name as a pattern
        for _, there, here in runs:
            for key, dataset in copied.items():
                dataset[here] = summary[key][there]
            for key, mapping in virtual.items():
                shape = (len(summary["embedding"]), *layout[key][0])
                mapping[here] = h5py.VirtualSource(source, key, shape)[there]
    for key, mapping in virtual.items():  # HDF5 reads a missing source as the fill, with no error
        index.create_virtual_dataset(key, mapping, fillvalue=np.nan)
