"""What a store remembers of how it was made. These records are kept as JSON."""

import os
from pathlib import Path

import msgspec

from ..codes.symbols import Symbol
from ..labels.history import Memory
from .networks import Networks
from .parts import GRID, Method, Recipes


class Place(msgspec.Struct, frozen=True):
    """A path in two forms, so that a store may move together with what it names, or without it."""

    absolute: str
    from_store: str

    @classmethod
    def of(cls, path: Path, store: Path) -> "Place":
        # A file that is a link keeps its own name, since that tells its format and what its labels refer to.
        real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        return cls(str(real), os.path.relpath(real, store.parent.resolve()))

    def paths(self, store: Path) -> list[Path]:
        return [Path(os.path.normpath(store.parent.resolve() / self.from_store)), Path(self.absolute)]

    def find(self, store: Path) -> Path | None:
        return next((path for path in self.paths(store) if os.path.exists(path)), None)

    def is_same(self, other: "Place") -> bool:
        return self.absolute == other.absolute or self.from_store == other.from_store


class Origin(msgspec.Struct, frozen=True):
    """Of the image side. The index and every shard hold one."""

    networks: Networks
    recipes: Recipes
    images: str
    images_from_store: str
    decoding: int = 1  # the version of how files become pictures

    @property
    def method(self) -> Method:
        return Method(self.networks, self.recipes)

    @property
    def images_place(self) -> Place:
        return Place(self.images, self.images_from_store)

    def is_upgrade_of(self, earlier: "Origin") -> bool:
        """From the light preset to a fuller one, or by the grid. Neither needs --switch."""
        if earlier.networks.is_light:
            return not self.networks.is_light
        return self.networks == earlier.networks and GRID.name in self.recipes.keys() - earlier.recipes.keys()


class TextSettings(msgspec.Struct, frozen=True):
    """Of the text side: where its inputs came from, and checksums that tell when they change."""

    symbols: list[Symbol]
    annotations: str = ""
    annotation_files: list[str] = []  # below the folder or at the place that was searched
    annotations_named: bool = False  # by --annotations, instead of found among the images
    word_vectors: str | None = None
    symbol_recipe: str = ""
    annotations_place: Place | None = None
    word_vectors_place: Place | None = None


class Layout(msgspec.Struct, frozen=True):
    """Of one ad's part of an array."""

    shape: tuple[int, ...]
    dtype: str


class Mapped(msgspec.Struct, frozen=True):
    """The index's virtual datasets. Opening them to ask would take longer than all the rest."""

    folder: str  # in which plain h5py looks for the shards
    layouts: dict[str, Layout]


class Settings(msgspec.Struct, frozen=True):
    """A copy lies among the shards, so that an index can be rebuilt as it was."""

    origin: Origin
    text: TextSettings
    memory: Memory
