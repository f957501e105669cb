"""Choose an image's 70 boxes. All are x1, y1, x2, y2, from 0 to 1."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_area, box_iou, nms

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
WINDOWS = torch.tensor(read_json(WINDOWS_FILE)["windows"], dtype=torch.float32) / 100


class Proposals(NamedTuple):
    """R boxes, each with its source and the detector's confidence in it, which is 0 for a window."""

    boxes: Tensor
    sources: Tensor
    confidences: Tensor

    @classmethod
    def of(cls, boxes: Tensor, source: int, confidences: Tensor) -> "Proposals":
        return cls(boxes, torch.full((len(boxes),), source, dtype=torch.uint8), confidences)

    def pick(self, places: Tensor | slice) -> "Proposals":
        return Proposals(*(values[places] for values in self))

    def then(self, others: "Proposals") -> "Proposals":
        return Proposals(*map(torch.cat, zip(self, others, strict=True)))


class Regions(NamedTuple):
    """What a detector finds in one image. C is 2048 for a ResNet-50 or -101."""

    proposals: Proposals  # 70
    features: Tensor  # 70 x C
    grid: Tensor  # 7 x 7 x C, over the whole image


RegionFinder = Callable[[Sequence[Image.Image]], list[Regions]]


def filled(found: Proposals) -> Proposals:
    """`found`, then windows up to 70, taking last those that nearly repeat a box."""
    windows = Proposals.of(WINDOWS, WINDOW, torch.zeros(len(WINDOWS)))
    if len(found.boxes):
        overlap = box_iou(WINDOWS, found.boxes).amax(1)
        windows = windows.pick(torch.where(overlap < _SAME_WINDOW, 0, overlap).argsort(stable=True))
    return found.then(windows).pick(slice(BOXES))


def choose_boxes(boxes: Tensor, confidences: Tensor) -> Proposals:
    """70 distinct boxes: the surest objects without their duplicates, boxes around two of them, and windows."""
    objects = Proposals.of(boxes, OBJECT, confidences).pick(box_area(boxes) >= _LEAST_AREA)
    objects = objects.pick(nms(objects.boxes, objects.confidences, _SAME_OBJECT)[:_MOST_OBJECTS])
    found = objects.then(_pairs(objects.pick(slice(_PAIRED_OBJECTS))))
    earliest_first = -torch.arange(len(found.boxes), dtype=boxes.dtype)
    return filled(found.pick(nms(found.boxes, earliest_first, _SAME_PAIR)[:_MOST_FOUND]))


def _pairs(objects: Proposals) -> Proposals:
    """Those of the surest objects first. Each is as sure as its less sure object."""
    pairs = torch.triu_indices(len(objects.boxes), len(objects.boxes), 1)
    pairs = pairs[:, pairs.sum(0).argsort(stable=True)]
    both = objects.boxes[pairs]
    around = torch.cat([both[..., :2].amin(0), both[..., 2:].amax(0)], dim=1)
    return Proposals.of(around, PAIR, objects.confidences[pairs[1]])
