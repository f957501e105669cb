"""Write a store's index: a plain HDF5 file that lists the ads, maps the shards and holds the text side."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import msgspec
import numpy as np

from ..codes.coder import Coder
from ..files import publish, publishing, reserve, stream_checksum
from ..labels.annotations import Annotations
from ..labels.history import LabelHistory, Memory
from ..text.spaces import Pair, joined
from ..text.word_vectors import WordVectors
from .migrations import FORMAT_VERSION
from .parts import PARTS, arrays_of
from .records import Layout, Mapped, Origin, Settings, TextSettings
from .shards import IMAGE_CHECKSUMS, open_shard, own_dataset, shard_folder
from .virtual import Source, create_virtual, sources

# HDF5 leaves the first block of a file to its user. Ours holds a mark and the checksum of the rest.
HEADER_BYTES = 512
MARK = b"coatt store "
SETTINGS_FILE = "store-settings.json"  # among the shards
_TEXT = h5py.string_dtype()
_INDEX_BYTES_PER_AD = 5120
_SCORED_AT_ONCE = 8192


@dataclass
class Listing:
    """The ads of a store in the order of their sorted ids, and those that it leaves out."""

    ids: Sequence[str]
    stamps: np.ndarray  # ads x 3
    shards: Sequence[str]
    locations: np.ndarray  # ads x parts x 2: a place in `shards`, and a row there; parts as in the origin's recipes
    skipped: Mapping[str, str] = field(default_factory=dict)  # with the reason
    absent: Mapping[str, str] = field(default_factory=dict)  # ads of earlier runs, with their images' checksums
    pending: int = 0  # images that an unfinished extraction has yet to reach

    def equals(self, other: "Listing") -> bool:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return all(
            np.array_equal(ours, theirs) if isinstance(ours, np.ndarray) else ours == theirs for ours, theirs in pairs
        )


@dataclass
class TextSide:
    """The cheap part of a store, which is written anew whenever it changes."""

    settings: TextSettings
    annotations: Annotations
    label_history: LabelHistory
    coder: Coder  # of its symbols
    symbol_vectors: np.ndarray  # what the paper's models attend to
    word_vectors: WordVectors | None = None


def write_index(path: Path, listing: Listing, origin: Origin, text: TextSide) -> None:
    folder = shard_folder(path)
    arrays: dict[str, np.ndarray] = {
        "image_stamps": listing.stamps.astype(np.int64),
        "locations": listing.locations.astype(np.int32),
        "shard_sizes": np.array([(folder / name).stat().st_size for name in listing.shards], np.int64),
        "absent": _as_bytes(msgspec.json.encode(listing.absent)),
        "symbol_vectors": text.symbol_vectors.astype(np.float32),
        "symbol_directions": joined(text.coder.directions),
        "symbol_reference": joined(text.coder.reference),
        "annotations": _as_bytes(text.annotations.to_json().encode()),
        "label_history": _as_bytes(msgspec.json.encode(text.label_history)),
    }
    if text.word_vectors:
        arrays |= {"words": text.word_vectors.word_bytes(), "word_vectors": text.word_vectors.vectors}
    texts = {
        "image_ids": listing.ids,
        "part_names": list(origin.recipes),
        "shard_names": listing.shards,
        "symbol_names": text.coder.names,
    }
    records = {"origin": origin, "text_settings": text.settings, "skipped": listing.skipped}

    with publishing(path) as draft:
        per_ad = 4 * len(text.coder.names) + _INDEX_BYTES_PER_AD
        reserve(draft, sum(array.nbytes for array in arrays.values()) + per_ad * len(listing.ids) + 2**17)
        with h5py.File(draft, "w", userblock_size=HEADER_BYTES, locking=False) as index:
            index.attrs.update(format_version=FORMAT_VERSION, pending=listing.pending)
            index.attrs.update({name: msgspec.json.encode(record).decode() for name, record in records.items()})
            for name, items in texts.items():
                index.create_dataset(name, data=list(items), dtype=_TEXT)
            index.update(arrays)
            _add_parts(index, folder, listing, list(origin.recipes))
            _add_symbol_scores(index, text.coder)
            checksums = (row.tobytes().hex() for row in index[IMAGE_CHECKSUMS][()])
        _seal(draft)
        ads = {**listing.absent, **dict(zip(listing.ids, checksums, strict=True))}
        write_settings(folder, Settings(origin, text.settings, Memory(ads, text.annotations, text.label_history)))


def write_settings(folder: Path, settings: Settings) -> None:
    publish(folder / SETTINGS_FILE, msgspec.json.encode(settings))


def _as_bytes(content: bytes) -> np.ndarray:
    return np.frombuffer(content, np.uint8)


def _seal(draft: Path) -> None:
    with draft.open("rb+") as stream:
        stream.seek(HEADER_BYTES)
        header = MARK + stream_checksum(stream).encode()
        stream.seek(0)
        stream.write(header)


def _by_shard(listing: Listing) -> Iterator[tuple[str, dict[int, np.ndarray]]]:
    """Each shard's name and, for each column of `locations` that uses it, the rows of the index that do."""
    found: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    for column, numbers in enumerate(listing.locations[:, :, 0].T):
        order = np.argsort(numbers, kind="stable")
        used, starts = np.unique(numbers[order], return_index=True)
        for number, rows in zip(used.tolist(), np.split(order, starts[1:]), strict=True):
            found[number][column] = rows
    return ((listing.shards[number], columns) for number, columns in sorted(found.items()))


def _add_parts(index: h5py.File, folder: Path, listing: Listing, parts: Sequence[str]) -> None:
    """Copy the small arrays into the index, and map the large ones."""
    count = len(listing.ids)
    mapped: dict[str, list[Source]] = defaultdict(list)
    layouts: dict[str, Layout] = {}
    # Texts are written at the end, in order. Scattered over HDF5's heaps, they would be slow to read.
    texts: dict[str, np.ndarray] = defaultdict(lambda: np.empty(count, object))
    for name, columns in _by_shard(listing):
        with open_shard(folder / name) as shard:
            datasets = {array: own_dataset(shard, array, folder / name) for array in shard}
            copies = []
            for column, index_rows in columns.items():
                part, shard_rows = PARTS[parts[column]], listing.locations[index_rows, column, 1]
                small = part.in_index + ((IMAGE_CHECKSUMS,) if column == 0 else ())
                copies += [(array, index_rows, datasets[array][()][shard_rows]) for array in small]
                for array in (array for array in arrays_of(part.name, datasets) if array not in small):
                    layouts[array] = Layout(datasets[array].shape[1:], datasets[array].dtype.name)
                    mapped[array] += sources(f"{folder.name}/{name}", len(datasets[array]), shard_rows, index_rows)
        for array, index_rows, values in copies:  # outside the block above, where an error would blame the shard
            if values.dtype.kind == "S":
                texts[array][index_rows] = values
            else:
                _copy_rows(index, array, count, index_rows, values)
    for array, values in texts.items():
        index.create_dataset(array, data=values, dtype=_TEXT)
    for array, layout in layouts.items():
        create_virtual(index, array, (count, *layout.shape), np.dtype(layout.dtype), mapped[array])
    index.attrs["mapped"] = msgspec.json.encode(Mapped(folder.name, layouts)).decode()


def _copy_rows(index: h5py.File, name: str, count: int, rows: np.ndarray, values: np.ndarray) -> None:
    if name not in index:
        index.create_dataset(name, (count, *values.shape[1:]), values.dtype)
    unbroken = rows[-1] - rows[0] + 1 == len(rows)
    index[name][slice(rows[0], rows[-1] + 1) if unbroken else rows] = values


def _add_symbol_scores(index: h5py.File, coder: Coder) -> None:
    count = len(index["embedding"])
    scores = index.create_dataset("symbol_scores", (count, len(coder.names)), np.float32)
    for start in range(0, count, _SCORED_AT_ONCE):
        rows = slice(start, start + _SCORED_AT_ONCE)
        scores[rows] = coder.zero_shot_scores(Pair(index["embedding"][rows], index["printed_embedding"][rows]))
