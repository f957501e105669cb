"""Stores of generated arrays, and a task in which a symbol decides which region matters."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from coatt.data.codes.coder import Coder
from coatt.data.codes.symbols import DEFAULT_SYMBOLS
from coatt.data.files import checksum
from coatt.data.labels.annotations import Annotations
from coatt.data.labels.history import LabelHistory
from coatt.data.pictures.thumbnails import SIDE
from coatt.data.store.index import Listing, TextSide, write_index
from coatt.data.store.inventory import Inventory
from coatt.data.store.networks import Detector, Encoder, Networks, Ocr, TextEncoder
from coatt.data.store.parts import BOXED_LINES, BOXES, CELLS_A_SIDE, Record, current_recipes
from coatt.data.store.records import Origin, TextSettings
from coatt.data.store.shards import shard_folder, write_shard
from coatt.data.text.spaces import Pair, unit

PAPER_ADS = 13_938
SHARD_ROWS = 256
_NOTHING = {"name": "synthetic", "checksum": ""}
NO_NETWORKS = Networks(
    detector=Detector(**_NOTHING, kind="detr"),
    encoder=Encoder(**_NOTHING),
    text_encoder=TextEncoder(**_NOTHING),
    ocr=Ocr("none", 0),
)


def record(rng: np.random.Generator, **arrays: np.ndarray) -> Record:
    """One ad's arrays, with small stand-ins for those that are not given."""
    return {
        "look_hashes": rng.integers(0, 256, 32, np.uint8),
        "printed_text": np.array(b""),
        "printed_boxes": np.full((BOXED_LINES, 4), np.nan, np.float32),
        "unread_lines": np.array(0, np.int32),
        "boxes": np.tile(np.array([0, 0, 1, 1], np.float32), (BOXES, 1)),
        "picture_sizes": np.ones(2, np.int32),
        "thumbnails": rng.integers(0, 256, (SIDE, SIDE), np.uint8),
        "box_sources": np.zeros(BOXES, np.uint8),
        "box_confidences": np.zeros(BOXES, np.float16),
        "cell_embeddings": np.zeros((CELLS_A_SIDE**2, 1), np.float16),
        "pooled": np.zeros(1, np.float16),
        "region_embeddings": np.zeros((BOXES, 1), np.float16),
    } | arrays


def write_store(
    path: Path,
    ids: Sequence[str],
    make: Callable[[int], Record],
    text: TextSide,
    networks: Networks = NO_NETWORKS,
    order: Sequence[int] | None = None,
) -> None:
    """Each ad's image is taken to be a file in ads/ that holds its id. `order` is that of the ads in the shards."""
    origin, checksums = Origin(networks, current_recipes(), "", "ads"), [checksum(ad.encode()) for ad in ids]
    inventory, order = Inventory(shard_folder(path), origin, checksums), range(len(ids)) if order is None else order
    for start in range(0, len(ids), SHARD_ROWS):
        records = {checksums[row]: make(row) for row in order[start : start + SHARD_ROWS]}
        inventory.add(write_shard(shard_folder(path), records, origin))
    write_index(path, Listing(ids, np.zeros((len(ids), 3)), *inventory.locations(checksums)), origin, text)


def _coder() -> Coder:
    """An `embedding` that is 1 for one symbol and 0 for the others gives that symbol alone a high score."""
    count = len(DEFAULT_SYMBOLS)
    directions = Pair(np.eye(count), np.full((count, 1), -0.3))
    reference = Pair(np.zeros((count, count)), np.where(np.arange(count)[:, None] % 2, 0.1, -0.1))
    as_stored = (pair.map(np.float32) for pair in (directions, reference))
    return Coder([symbol.name for symbol in DEFAULT_SYMBOLS], *as_stored)


def text_side(annotations: Annotations | None = None, symbol_vectors: np.ndarray | None = None) -> TextSide:
    vectors = np.eye(len(DEFAULT_SYMBOLS)) if symbol_vectors is None else symbol_vectors
    return TextSide(TextSettings(DEFAULT_SYMBOLS), annotations or Annotations(), LabelHistory(), _coder(), vectors)


def planted_task(
    path: Path,
    ads: int,
    size: int = 2048,
    symbols: int = 53,
    things: int = 100,
    word_size: int = 200,
    wordings: Sequence[str] = (),
    seed: int = 0,
) -> np.ndarray:
    """Write the task, and give each ad's planted region.

    Each region is a random thing plus a random symbol's mark. Exactly one bears the mark of the
    ad's own symbol, and the ad's statements name the thing in that one. Statements never name the
    symbol, so knowing it helps only by way of the regions. `wordings` replaces the statements with
    real ones, for timing.
    """
    rng = np.random.default_rng(seed)
    looks, marks = rng.standard_normal((things, size), np.float32), rng.standard_normal((symbols, size), np.float32)
    planted, symbol, shown = (
        rng.integers(BOXES, size=ads),
        rng.integers(symbols, size=ads),
        rng.integers(things, size=(ads, BOXES)),
    )
    ids, notes = [f"{at:06}.jpg" for at in range(ads)], Annotations()
    for at, ad in enumerate(ids):
        notes.statements[ad] = [form.format(f"thing{shown[at, planted[at]]}") for form in _wordings(rng)]
        if wordings:
            notes.statements[ad] = [wordings[pick] for pick in rng.integers(len(wordings), size=3)]
        notes.topics[ad] = "all"

    def make(at: int) -> Record:
        marked = (symbol[at] + rng.integers(1, symbols, BOXES)) % symbols
        marked[planted[at]] = symbol[at]
        features = (looks[shown[at]] + marks[marked]).astype(np.float16)
        embedding = np.eye(1, len(DEFAULT_SYMBOLS), symbol[at], np.float16)[0]
        return record(
            rng,
            features=features,
            pooled=features.mean(0),
            embedding=embedding,
            printed_embedding=np.ones(1, np.float16),
        )

    vectors = 5 * unit(rng.standard_normal((len(DEFAULT_SYMBOLS), word_size)))  # about as long as GloVe's
    write_store(path, ids, make, text_side(notes, vectors))
    return planted


def _wordings(rng: np.random.Generator) -> Iterator[str]:
    for verb in rng.choice(["buy", "try", "get", "use", "pick", "choose"], 3, replace=False):
        yield f"I should {verb} {{}}"
