"""Choose an image's 70 boxes. All are x1, y1, x2, y2, from 0 to 1."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...data.pictures.geometry import areas, overlaps
from ...data.store.parts import BOX_SOURCES, BOXES
from ...data.text_files import read_json

GRID_SIDE = 7
WINDOW, OBJECT, PAIR = range(len(BOX_SOURCES))
_MOST_OBJECTS = 32
_PAIRED_OBJECTS = 14  # the surest
_MOST_FOUND = 42  # objects and pairs together
LEAST_WINDOWS = BOXES - _MOST_FOUND  # that every ad has room for
_LEAST_AREA = 0.01
# Boxes with a higher IoU count as one.
_SAME_OBJECT, _SAME_PAIR, _SAME_WINDOW = 0.75, 0.85, 0.7
# Most useful first. Stores depend on them: after any change, raise the version of the part "regions".
WINDOWS_FILE = Path(__file__).with_name("windows.json")
WINDOWS = np.array(read_json(WINDOWS_FILE)["windows"], np.float32) / 100


class Proposals(NamedTuple):
    """R boxes, each with its source and the detector's confidence in it, which is 0 for a window."""

    boxes: np.ndarray
    sources: np.ndarray
    confidences: np.ndarray

    @classmethod
    def of(cls, boxes: np.ndarray, source: int, confidences: np.ndarray) -> "Proposals":
        return cls(boxes, np.full(len(boxes), source, np.uint8), confidences)

    def pick(self, places: np.ndarray | slice) -> "Proposals":
        return Proposals(*(values[places] for values in self))

    def then(self, others: "Proposals") -> "Proposals":
        return Proposals(*map(np.concatenate, zip(self, others, strict=True)))


class Regions(NamedTuple):
    """What a detector finds in one image. C is 2048 for a ResNet-50 or -101."""

    proposals: Proposals  # 70
    features: np.ndarray  # 70 x C
    grid: np.ndarray  # 7 x 7 x C, over the whole image


RegionFinder = Callable[[Image.Image], Regions]


def windows() -> Proposals:
    return Proposals.of(WINDOWS, WINDOW, np.zeros(len(WINDOWS), np.float32))


def filled(found: Proposals) -> Proposals:
    """`found`, then windows up to 70, taking last those that nearly repeat a box."""
    overlap = overlaps(WINDOWS, found.boxes).max(1, initial=0)
    order = np.where(overlap < _SAME_WINDOW, 0, overlap).argsort(stable=True)
    return found.then(windows().pick(order)).pick(slice(BOXES))


def choose_boxes(boxes: np.ndarray, confidences: np.ndarray) -> Proposals:
    """70 distinct boxes: the surest objects without their duplicates, boxes around two of them, and windows."""
    objects = Proposals.of(boxes, OBJECT, confidences).pick(areas(boxes) >= _LEAST_AREA)
    objects = _distinct(objects.pick((-objects.confidences).argsort(stable=True)), _SAME_OBJECT, _MOST_OBJECTS)
    return filled(_distinct(objects.then(_pairs(objects.pick(slice(_PAIRED_OBJECTS)))), _SAME_PAIR, _MOST_FOUND))


def _distinct(found: Proposals, same_above: float, most: int) -> Proposals:
    """Non-maximum suppression, in which the earlier box wins."""
    is_kept = np.ones(len(found.boxes), bool)
    for place, repeats in enumerate(np.triu(overlaps(found.boxes, found.boxes) > same_above, 1)):
        if is_kept[place]:
            is_kept &= ~repeats
    return found.pick(np.flatnonzero(is_kept)[:most])


def _pairs(objects: Proposals) -> Proposals:
    """Those of the surest objects first. Each is as sure as its less sure object."""
    pairs = np.array(np.triu_indices(len(objects.boxes), 1))
    pairs = pairs[:, pairs.sum(0).argsort(stable=True)]
    both = objects.boxes[pairs]
    return Proposals.of(np.hstack([both[..., :2].min(0), both[..., 2:].max(0)]), PAIR, objects.confidences[pairs[1]])
