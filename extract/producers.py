"""What computes each of the store's parts. One pass of a network may give several.

Importing this is quick: each producer imports its network when it is loaded.
"""

from collections.abc import Callable, Container, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data.errors import CoattError
from ..data.labels.statements import tidy
from ..data.pictures.lookalikes import look_hash
from ..data.pictures.shown import Shown
from ..data.pictures.thumbnails import thumbnail
from ..data.store import parts
from ..data.store.networks import Networks
from ..data.store.parts import BOXED_LINES, Record

if TYPE_CHECKING:
    from torch import Tensor

    from ..data.device import Device
    from .jobs.workers import Workers
    from .regions.boxes import RegionFinder

_HALF_MAX = float(np.finfo(np.float16).max)

# Given images and what is known of each so far, it gives each one's new arrays.
Produce = Callable[[Sequence[Shown], Sequence[Record]], list[Record]]


class Setting(NamedTuple):
    networks: Networks
    device: "Device"
    workers: "Workers"


class Producer(NamedTuple):
    parts: tuple[str, ...]
    load: Callable[[Setting], Produce]
    core_seconds: float  # for an ad, on a CPU with bfloat16 units; docs/speed.md has the measurements
    on_device: bool = True  # False for what stays on the CPU where there is a GPU


def _hash_looks(_: Setting) -> Produce:
    return lambda images, _: [{"look_hashes": look_hash(image.picture)} for image in images]


def _measure(_: Setting) -> Produce:
    return lambda images, _: [{"picture_sizes": np.array(image.size, np.int32)} for image in images]


def _shrink(_: Setting) -> Produce:
    return lambda images, _: [{"thumbnails": thumbnail(image.picture)} for image in images]


def _read_print(setting: Setting) -> Produce:
    import torch

    from .encoders.ocr import TextReader

    networks, device, workers = setting
    reader = TextReader(networks.ocr, workers.count, workers.threads, device.dtype == torch.float32)

    def read(image: Shown) -> Record:
        lines, unread = reader(image)
        boxes = np.full((BOXED_LINES, 4), np.nan, np.float32)
        boxes[: len(lines)] = np.reshape([line.box for line in lines[:BOXED_LINES]], (-1, 4))
        text = np.array("\n".join(line.text for line in lines).encode())
        return {"printed_text": text, "printed_boxes": boxes, "unread_lines": np.array(unread, np.int32)}

    return lambda images, _: list(map(read, images))


def _embed_print(setting: Setting) -> Produce:
    from .encoders.minilm import MiniLM

    encoder = MiniLM(setting.networks.text_encoder, setting.device)

    def embed(_: Sequence[Shown], known: Sequence[Record]) -> list[Record]:
        vectors = encoder([tidy(record["printed_text"].item().decode()) for record in known])
        return [{"printed_embedding": vector} for vector in vectors.astype(np.float16)]

    return embed


def _load_detector(setting: Setting) -> "RegionFinder":
    record = setting.networks.detector
    assert record, "regions were asked of networks that were resolved without a detector"
    if record.kind == "detectron2":
        from .regions.detectron_files import require_detectron2

        require_detectron2()
        from .regions.detectron import Detectron

        return Detectron(record, setting.device)
    from .regions.detr import Detr

    return Detr(record, setting.device)


def _find_regions(setting: Setting) -> Produce:
    detector = _load_detector(setting)

    def find(images: Sequence[Shown], _: Sequence[Record]) -> list[Record]:
        records = []
        for proposals, features, grid in detector([image.picture for image in images]):
            cells = grid.flatten(0, 1).float()
            records.append(
                {
                    "boxes": proposals.boxes.numpy(),
                    "box_sources": proposals.sources.numpy(),
                    "box_confidences": _half(proposals.confidences),
                    "features": _half(features),
                    "pooled": _half(cells.mean(0)),
                    "grid": _half(cells),
                }
            )
        return records

    return find


def _embed_pictures(setting: Setting) -> Produce:
    import torch

    from .encoders.siglip import ImageTower

    tower = ImageTower(setting.networks.encoder, setting.device)
    whole = np.array([[0, 0, 1, 1]], np.float32)

    def embed(images: Sequence[Shown], known: Sequence[Record]) -> list[Record]:
        boxes = np.stack([np.vstack([whole, record.get("boxes", whole[:0])]) for record in known])
        embeddings, cells = map(_half, tower([image.picture for image in images], torch.from_numpy(boxes)))
        return [
            {"embedding": rows[0], "region_embeddings": rows[1:], "cell_embeddings": grid}
            for rows, grid in zip(embeddings, cells, strict=True)
        ]

    return embed


def _half(values: "Tensor") -> np.ndarray:
    if not values.abs().max() <= _HALF_MAX:  # also true of NaN
        raise CoattError("A network gave NaN or huge features. Check its weights, or set COATT_FP32=1.")
    return values.half().cpu().numpy()


PRODUCERS = [  # each after those whose parts it reads
    Producer((parts.LOOK_HASHES.name,), _hash_looks, 0.003, on_device=False),
    Producer((parts.PICTURE_SIZE.name,), _measure, 0, on_device=False),
    Producer((parts.THUMBNAIL.name,), _shrink, 0.002, on_device=False),
    Producer((parts.PRINTED_TEXT.name,), _read_print, 0.14, on_device=False),
    Producer((parts.PRINTED_EMBEDDING.name,), _embed_print, 0.005),
    Producer((parts.REGIONS.name, parts.GRID.name), _find_regions, 0.12),
    Producer((parts.EMBEDDING.name, parts.REGION_EMBEDDINGS.name, parts.CELL_EMBEDDINGS.name), _embed_pictures, 0.34),
]


def producers_of(wanted: Container[str]) -> list[Producer]:
    return [producer for producer in PRODUCERS if any(part in wanted for part in producer.parts)]
