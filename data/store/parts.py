"""The parts of a store: each one's arrays, what it is made from, and the version of its recipe.

To store something new, add a part here and a producer in extract/producers.py. After any change
to how a part is computed, raise its version: extraction then computes it anew, with the parts
that are made from it, and no others.
"""

from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from .networks import Networks, Role

BOXES = 70
BOX_SOURCES = ("window", "object", "pair of objects")  # what each number in `box_sources` means
CELLS_A_SIDE = 8
BOXED_LINES = 512  # of printed text; further lines are kept without a box

Record = dict[str, np.ndarray]  # one ad's arrays, by the names of their datasets
Recipes = dict[str, int]  # the version of each part, by its name


class Part(NamedTuple):
    name: str
    version: int
    arrays: tuple[str, ...]
    bytes_per_ad: int  # roughly, to tell whether the disk will do
    network: Role | None = None
    made_from: tuple[str, ...] = ()  # other parts, which stand above it in the table
    in_index: tuple[str, ...] = ()  # its small arrays, which the index copies; the others it maps


LOOK_HASHES = Part("look hashes", 1, ("look_hashes",), 32, in_index=("look_hashes",))
PICTURE_SIZE = Part("picture size", 1, ("picture_sizes",), 16, in_index=("picture_sizes",))
THUMBNAIL = Part("thumbnail", 1, ("thumbnails",), 2_100, in_index=("thumbnails",))
PRINTED_TEXT = Part(
    "printed text",
    2,
    ("printed_text", "printed_boxes", "unread_lines"),
    11_000,
    "ocr",
    in_index=("printed_text", "unread_lines"),
)
PRINTED_EMBEDDING = Part(
    "printed embedding", 1, ("printed_embedding",), 1_600, "text_encoder", ("printed text",), ("printed_embedding",)
)
REGIONS = Part("regions", 2, ("boxes", "box_sources", "box_confidences", "features", "pooled"), 293_000, "detector")
GRID = Part("grid", 1, ("grid",), 201_000, "detector")
EMBEDDING = Part("embedding", 1, ("embedding",), 3_100, "encoder", in_index=("embedding",))
REGION_EMBEDDINGS = Part("region embeddings", 1, ("region_embeddings",), 108_000, "encoder", ("regions",))
CELL_EMBEDDINGS = Part("cell embeddings", 1, ("cell_embeddings",), 99_000, "encoder")

PARTS = {
    part.name: part
    for part in (
        LOOK_HASHES,
        PICTURE_SIZE,
        THUMBNAIL,
        PRINTED_TEXT,
        PRINTED_EMBEDDING,
        REGIONS,
        GRID,
        EMBEDDING,
        REGION_EMBEDDINGS,
        CELL_EMBEDDINGS,
    )
}
NOT_IN_LIGHT = ("features", "pooled")  # arrays that only the paper's models read
ON_REQUEST = (GRID.name,)  # a store has every other part


def current_recipes(requested: Container[str] = ()) -> Recipes:
    return {name: part.version for name, part in PARTS.items() if name not in ON_REQUEST or name in requested}


def arrays_of(part: str, held: Container[str]) -> list[str]:
    """Those that a shard or a record with this part must have, given what it holds."""
    return [array for array in PARTS[part].arrays if array in held or array not in NOT_IN_LIGHT]


def bytes_per_ad(part: str, networks: Networks) -> int:
    return 1_400 if part == REGIONS.name and networks.is_light else PARTS[part].bytes_per_ad


def parts_in(arrays: Container[str]) -> list[str]:
    """The parts that any of these arrays belong to."""
    return [name for name, part in PARTS.items() if any(array in arrays for array in part.arrays)]


def with_sources(names: Iterable[str]) -> list[str]:
    """These parts and all that they are made from, in the table's order."""
    wanted = set(names)
    for name, part in reversed(PARTS.items()):
        wanted |= set(part.made_from if name in wanted else ())
    return [name for name in PARTS if name in wanted]


class Method(NamedTuple):
    """How a set of features was made."""

    networks: Networks
    recipes: Mapping[str, int]

    def agrees_on(self, part: str, other: "Method") -> bool:
        """Whether both give the same rows of a part, so that these may be mixed."""
        for name in with_sources([part]):
            role = PARTS[name].network
            if self.recipes.get(name) != other.recipes.get(name):
                return False
            if role and self.networks.identity(role) != other.networks.identity(role):
                return False
        return True

    def disagreements(self, other: "Method", parts: Iterable[str]) -> list[str]:
        return [part for part in parts if not self.agrees_on(part, other)]
