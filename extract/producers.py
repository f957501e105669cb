"""What computes each of the store's parts. One pass of a network may give several.

Importing this is quick: each producer imports its network when it is loaded.
"""

from collections.abc import Callable, Container
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.errors import CoattError
from ..data.labels.statements import tidy
from ..data.pictures.lookalikes import look_hash
from ..data.pictures.shown import Shown
from ..data.pictures.thumbnails import thumbnail
from ..data.store import parts
from ..data.store.networks import Detector, Networks
from ..data.store.parts import BOXED_LINES, Record
from .runtimes.maths import Runtime

if TYPE_CHECKING:
    from .regions.boxes import Proposals, RegionFinder

_HALF_MAX = float(np.finfo(np.float16).max)

# Given an ad and what is known of it so far, it gives the new arrays.
Produce = Callable[[Shown, Record], Record]


class Producer(NamedTuple):
    parts: tuple[str, ...]
    load: Callable[[Networks, Runtime], Produce]
    core_seconds: float  # for an ad, in eight bits on a core with AVX2; docs/speed.md has the measurements


def _hash_looks(*_: object) -> Produce:
    return lambda image, _: {"look_hashes": look_hash(image.picture)}


def _measure(*_: object) -> Produce:
    return lambda image, _: {"picture_sizes": np.array(image.size, np.int32)}


def _shrink(*_: object) -> Produce:
    return lambda image, _: {"thumbnails": thumbnail(image.picture)}


def _read_print(networks: Networks, runtime: Runtime) -> Produce:
    from .encoders.ocr import TextReader

    reader = TextReader(networks.ocr, runtime)

    def read(image: Shown, _: Record) -> Record:
        lines, unread = reader(image)
        boxes = np.full((BOXED_LINES, 4), np.nan, np.float32)
        boxes[: len(lines)] = np.reshape([line.box for line in lines[:BOXED_LINES]], (-1, 4))
        text = np.array("\n".join(line.text for line in lines).encode())
        return {"printed_text": text, "printed_boxes": boxes, "unread_lines": np.array(unread, np.int32)}

    return read


def _embed_print(networks: Networks, runtime: Runtime) -> Produce:
    from .encoders.minilm import MiniLM

    encoder = MiniLM(networks.text_encoder, runtime)
    return lambda _, known: {"printed_embedding": _half(encoder([tidy(known["printed_text"].item().decode())])[0])}


def _load_detector(record: Detector, runtime: Runtime) -> "RegionFinder":
    if record.kind == "detectron2":
        from .regions.detectron_files import require_detectron2

        require_detectron2()
        from .regions.detectron import Detectron

        return Detectron(record, runtime)
    from .regions.detr import Detr

    return Detr(record, runtime)


def _find_regions(networks: Networks, runtime: Runtime) -> Produce:
    assert networks.detector, "regions were asked of networks that were resolved without a detector"
    if networks.is_light:
        from .regions.boxes import windows

        return lambda *_: _boxes(windows())
    detector = _load_detector(networks.detector, runtime)

    def find(image: Shown, _: Record) -> Record:
        proposals, features, grid = detector(image.picture)
        cells = grid.reshape(-1, grid.shape[-1])
        return _boxes(proposals) | {"features": _half(features), "pooled": _half(cells.mean(0)), "grid": _half(cells)}

    return find


def _boxes(proposals: "Proposals") -> Record:
    return {"boxes": proposals.boxes, "box_sources": proposals.sources, "box_confidences": _half(proposals.confidences)}


def _embed_pictures(networks: Networks, runtime: Runtime) -> Produce:
    from .encoders.siglip import ImageTower

    tower = ImageTower(networks.encoder, runtime)

    def embed(image: Shown, known: Record) -> Record:
        whole, regions, cells = map(_half, tower(image.picture, known.get("boxes", np.zeros((0, 4), np.float32))))
        return {"embedding": whole, "region_embeddings": regions, "cell_embeddings": cells}

    return embed


def _half(values: np.ndarray) -> np.ndarray:
    if not np.abs(values).max(initial=0) <= _HALF_MAX:  # also true of NaN
        raise CoattError("A network gave NaN or huge features. Check its weights, or set COATT_FP32=1.")
    return values.astype(np.float16)


PRODUCERS = [  # each after those whose parts it reads
    Producer((parts.LOOK_HASHES.name,), _hash_looks, 0.002),
    Producer((parts.PICTURE_SIZE.name,), _measure, 0),
    Producer((parts.THUMBNAIL.name,), _shrink, 0.002),
    Producer((parts.PRINTED_TEXT.name,), _read_print, 0.39),
    Producer((parts.PRINTED_EMBEDDING.name,), _embed_print, 0.015),
    Producer((parts.REGIONS.name, parts.GRID.name), _find_regions, 0.26),
    Producer((parts.EMBEDDING.name, parts.REGION_EMBEDDINGS.name, parts.CELL_EMBEDDINGS.name), _embed_pictures, 0.83),
]


def producers_of(wanted: Container[str]) -> list[Producer]:
    return [producer for producer in PRODUCERS if any(part in wanted for part in producer.parts)]
