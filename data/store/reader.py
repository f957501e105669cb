"""Read a feature store: its index, and by way of that its shards."""

import mmap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import h5py
import msgspec
import numpy as np

from ..codes.coder import Coder
from ..errors import CoattError
from ..files import require_inside, stream_checksum
from ..labels.annotations import Annotations
from ..labels.history import LabelHistory, Memory
from ..labels.ids import Matcher
from ..text.spaces import parted
from ..text.word_vectors import WordVectors
from .ads import Rows
from .index import HEADER_BYTES, MARK, Listing
from .migrations import format_version, locations_by_part, read_mapped, read_origin
from .networks import Networks
from .parts import NOT_IN_LIGHT, PARTS, parts_in
from .records import TextSettings
from .shard_reader import ShardReader
from .shards import IMAGE_CHECKSUMS, SHARD_NAME, DamagedShard, own_dataset, shard_folder, verify_shard


class DamagedIndex(CoattError):
    pass


class Store:
    """The ads of `feats.h5` as they were when it was opened, in the order of their sorted ids."""

    def __init__(self, path: Path | str, check_shards: bool = True) -> None:
        self.name = str(path)  # for messages
        self.path = Path(path).absolute()  # the working folder may change
        self._arrays: dict[str, np.ndarray] = {}
        self._texts: dict[str, list[str]] = {}
        self._annotations: Annotations | None = None
        self._successor: Store | None = None
        self._require_file()
        with self.path.open("rb") as stream:
            self.header = self._checked_header(stream)  # it changes with anything in the index
            try:
                self._load(stream)
            except (OSError, KeyError, ValueError, TypeError, msgspec.MsgspecError) as error:
                raise DamagedIndex(f"{path} is incomplete. Run extract-features again to rebuild it.") from error
        if check_shards:
            self._require_shards()

    def _require_file(self) -> None:
        if self.path.is_file():
            return
        if self.path.name and shard_folder(self.path).is_dir():
            raise CoattError(
                f"{self.name} has no finished ads yet. If its extraction is running, ask again in a minute; "
                "if not, run extract-features again."
            )
        raise CoattError(
            f"There is no store at {self.name}. Make one with extract-features --images DIR --out {self.name}."
        )

    def _checked_header(self, stream: BinaryIO) -> bytes:
        header = stream.read(HEADER_BYTES)
        if not header.startswith(MARK):
            raise CoattError(f"{self.name} is not a coatt feature store. Name the file that extract-features wrote.")
        if header[len(MARK) :].rstrip(b"\0") != stream_checksum(stream).encode():
            raise DamagedIndex(f"{self.name} is damaged. Run extract-features again to rebuild it from its shards.")
        return header

    def _load(self, stream: BinaryIO) -> None:
        # The map outlives a later extraction's rename, so this reader keeps one consistent view.
        mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
        with h5py.File(stream, "r") as index:
            self.format_version = format_version(index, self.path)
            self.origin = read_origin(index, self.path)
            self.text_settings = msgspec.json.decode(index.attrs["text_settings"], type=TextSettings)
            self.skipped = msgspec.json.decode(index.attrs["skipped"], type=dict[str, str])
            self.pending = int(index.attrs.get("pending", 0))
            self._mapped = read_mapped(index)
            for name in index.keys() - self._mapped.layouts.keys():
                if h5py.check_string_dtype((found := own_dataset(index, name, self.path)).dtype):
                    self._texts[name] = found.asstr()[()].tolist()
                else:
                    flat = np.frombuffer(mapped, found.dtype, found.size, found.id.get_offset())
                    self._arrays[name] = flat.reshape(found.shape)
        if unknown := self.origin.recipes.keys() - PARTS.keys():
            raise CoattError(f"{self.name} has the part {min(unknown)!r} of a later release. Upgrade coatt.")
        if not all(map(SHARD_NAME.fullmatch, self._texts["shard_names"])):
            raise CoattError(f"{self.name} names shards outside its own folder, so coatt did not write it.")
        self.ids = self._texts["image_ids"]
        self.shards = [require_inside(shard_folder(self.path)) / name for name in self._texts["shard_names"]]
        self.shard_reader = ShardReader(self.shards, self._mapped.layouts)
        self._locations = locations_by_part(self.whole("locations"), len(self.origin.recipes))
        size = self.shape("embedding")[0]
        directions, reference = (parted(self.whole(name), size) for name in ("symbol_directions", "symbol_reference"))
        self.coder = Coder(self._texts["symbol_names"], directions, reference)

    def _require_shards(self) -> None:
        for shard, size in zip(self.shards, self.whole("shard_sizes"), strict=True):
            if not require_inside(shard).is_file():
                if self.is_superseded():  # pruned while we were opening
                    return
                raise DamagedShard.found(shard, f"is missing ({self.path.name} must move together with its shards)")
            if shard.stat().st_size != size:
                raise DamagedShard.found(shard, "has the wrong size")

    def __reduce__(self) -> tuple[type["Store"], tuple[Path]]:
        return Store, (self.path,)

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, name: str) -> bool:
        return name in self._arrays or name in self._mapped.layouts

    @property
    def networks(self) -> Networks:
        return self.origin.networks

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {ad: row for row, ad in enumerate(self.ids)}

    @property
    def annotations(self) -> Annotations:
        self._annotations = self._annotations or Annotations.from_json(self.whole("annotations").tobytes())
        return self._annotations

    def use_annotations(self, annotations: Annotations) -> None:
        """In place of the stored ones, for this reader alone."""
        self._annotations = annotations

    @cached_property
    def memory(self) -> Memory:
        """With the stored annotations, whatever this reader uses."""
        ads = {**self.listing.absent, **dict(zip(self.ids, self.image_checksums, strict=True))}
        history = self.whole("label_history").tobytes() if "label_history" in self else b"null"
        stored = Annotations.from_json(self.whole("annotations").tobytes())
        return Memory(ads, stored, msgspec.json.decode(history, type=LabelHistory | None))

    def matcher(self) -> Matcher:
        """For tables that name this store's ads."""
        images = self.origin.images_place.find(self.path) or Path(self.origin.images)
        root = images.parent if images.is_file() else images
        return Matcher(dict(zip(self.ids, self.image_checksums, strict=True)), root, self.memory)

    @cached_property
    def word_vectors(self) -> WordVectors | None:
        return WordVectors.from_arrays(self.whole("words"), self.whole("word_vectors")) if "words" in self else None

    @cached_property
    def listing(self) -> Listing:
        absent = msgspec.json.decode(self.whole("absent").tobytes(), type=dict[str, str]) if "absent" in self else {}
        shards = self._texts["shard_names"]
        return Listing(
            self.ids, self.whole("image_stamps"), shards, self._locations, self.skipped, absent, self.pending
        )

    @cached_property
    def image_checksums(self) -> list[str]:
        digits = self.whole(IMAGE_CHECKSUMS).tobytes().hex()
        size = len(digits) // len(self)
        return [digits[start : start + size] for start in range(0, len(digits), size)]

    @property
    def was_renamed(self) -> bool:
        """If so, we still find the shards, but plain h5py does not."""
        return self._mapped.folder != shard_folder(self.path).name

    def is_superseded(self) -> bool:
        """Whether an extraction has published another index since this one was opened."""
        try:
            with self.path.open("rb") as stream:
                return stream.read(HEADER_BYTES) != self.header
        except OSError:
            return False

    def printed(self, row: int) -> str:
        return self._texts["printed_text"][row]

    def shape(self, name: str) -> tuple[int, ...]:
        """Of one ad's part of a dataset."""
        return self._mapped.layouts[name].shape if name in self._mapped.layouts else self.whole(name).shape[1:]

    def whole(self, name: str) -> np.ndarray:
        """One of the small datasets, which the index holds itself."""
        return self._arrays[name]

    def read(self, name: str, rows: Rows) -> np.ndarray:
        """The given rows of a dataset, in a new array."""
        if name in NOT_IN_LIGHT and self.networks.is_light:
            raise CoattError(
                f"{self.name} has no region features, since it was made with --preset light. "
                f"Add them with extract-features --out {self.name} --preset small."
            )
        if name not in self:
            raise CoattError(f"{self.name} has no array called {name}. docs/formats.md lists them.")
        rows = self._as_rows(rows)
        if name in self._arrays:
            return self._arrays[name][rows]
        column = list(self.origin.recipes).index(parts_in([name])[0])
        try:
            return self.shard_reader.read(name, self._locations[rows, column])
        except DamagedShard:
            if not self.is_superseded():
                raise
        return self._read_successor(name, rows)

    def _as_rows(self, given: Rows | slice) -> np.ndarray:
        """From a list of numbers, a mask or a slice."""
        rows = np.arange(len(self))[given] if isinstance(given, slice) else np.asarray(given)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        in_range = not rows.size or (rows.dtype.kind in "iu" and -len(self) <= rows.min() <= rows.max() < len(self))
        if rows.ndim != 1 or not in_range:
            raise CoattError(f"rows must be a list of numbers below {len(self)}. `row_of` gives the row of an id.")
        return rows.astype(int)

    def _read_successor(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Pruning has moved the rows to other shards. The newer index knows where."""
        if not self._successor or self._successor.is_superseded():
            self._successor = Store(self.path)
        newer = self._successor
        found = [newer.row_with_checksum.get(self.image_checksums[row], -1) for row in rows]
        if -1 in found or not self.origin.method.agrees_on(parts_in([name])[0], newer.origin.method):
            raise CoattError(f"What was asked of {self.name} has been pruned since it was opened. Open it again.")
        return newer.read(name, found)

    @cached_property
    def row_with_checksum(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.image_checksums)}

    def damage(self) -> Iterator[str]:
        """Read every shard whole, and describe what is not as it was written."""
        if self.was_renamed:
            yield (
                f"{self.name} was renamed, so plain h5py looks for its shards in {self._mapped.folder} and reads NaN. "
                f"Mend it with extract-features --out {self.name}."
            )
        for shard in self.shards:
            try:
                verify_shard(shard)
            except CoattError as error:
                yield str(error)
