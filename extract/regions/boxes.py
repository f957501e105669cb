"""Choose an image's 70 boxes. All are x1, y1, x2, y2, from 0 to 1."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from PIL import Image
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torchvision.ops import box_area, box_iou, nms

from ...data.store.parts import BOXES

GRID_SIDE = 7
_MOST_OBJECTS = 12
_MOST_TEXT_BLOCKS = 5
_LEAST_AREA = 0.01
_TEXT_MARGIN = 0.015
# In percent, most useful first. Fitted to cover the symbol boxes that the annotators of the Pitt
# Image Ads data set drew on other ads than those we measure on; docs/models.md has the method.
# fmt: off
WINDOWS = torch.tensor([
    (8, 17, 89, 65), (21, 29, 84, 77), (7, 7, 51, 84), (42, 15, 95, 89), (19, 4, 92, 52), (10, 43, 95, 93),
    (30, 15, 70, 63), (33, 47, 72, 83), (18, 28, 84, 55), (46, 11, 87, 59), (5, 4, 53, 51), (49, 57, 95, 93),
    (6, 7, 89, 88), (58, 31, 92, 70), (30, 6, 71, 38), (5, 34, 58, 86), (43, 35, 74, 72), (14, 28, 53, 63),
    (4, 15, 34, 75), (35, 23, 75, 47), (16, 57, 73, 89), (61, 7, 97, 78), (14, 40, 90, 66), (54, 5, 97, 37),
    (34, 33, 63, 55), (3, 56, 41, 95), (66, 42, 98, 91), (14, 70, 93, 98), (23, 18, 53, 50), (27, 12, 71, 91),
    (54, 26, 80, 58), (7, 4, 40, 31), (63, 17, 95, 48), (36, 65, 69, 94), (11, 18, 40, 49), (10, 38, 40, 71),
    (37, 10, 62, 34), (20, 45, 52, 82), (49, 13, 76, 38), (8, 14, 85, 42), (37, 23, 62, 78), (68, 74, 99, 99),
    (51, 44, 87, 77), (13, 2, 86, 29), (30, 39, 65, 65), (47, 22, 72, 48), (74, 30, 99, 69), (14, 52, 84, 76),
    (18, 60, 49, 88), (49, 40, 79, 60), (21, 10, 50, 76), (2, 11, 29, 43), (4, 46, 28, 80), (45, 19, 79, 89),
    (18, 9, 50, 35), (72, 10, 97, 39), (40, 21, 59, 50), (34, 74, 72, 90), (25, 32, 46, 59), (63, 23, 84, 65),
    (70, 29, 93, 51), (11, 12, 72, 69), (52, 60, 78, 87), (35, 16, 67, 35), (6, 27, 31, 59), (38, 49, 60, 78),
    (15, 22, 40, 90), (11, 41, 35, 60), (9, 29, 81, 46), (18, 45, 77, 61),
]) / 100
# fmt: on


class Regions(NamedTuple):
    """What a detector finds in one image. C is 2048 for a ResNet-50 or -101."""

    boxes: Tensor  # 70 x 4
    features: Tensor  # 70 x C
    grid: Tensor  # 7 x 7 x C, over the whole image


# Given images, and the boxes of each one's printed lines.
RegionFinder = Callable[[Sequence[Image.Image], Sequence[Tensor]], list[Regions]]


def text_blocks(lines: Tensor) -> Tensor:
    """Boxes around groups of lines that lie within a line's height of each other, largest first."""
    if not len(lines):
        return lines
    outward = torch.tensor([-1.0, -1.0, 1.0, 1.0])
    grown = lines + outward * (lines[:, 3:] - lines[:, 1:2]) / 2
    count, labels = connected_components((box_iou(grown, grown) > 0).numpy())
    groups = [lines[torch.from_numpy(labels == label)] for label in range(count)]
    blocks = torch.stack([torch.cat([group[:, :2].amin(0), group[:, 2:].amax(0)]) for group in groups])
    blocks = (blocks + outward * _TEXT_MARGIN).clamp(0, 1)
    return blocks[box_area(blocks).argsort(descending=True, stable=True)]


def filled(boxes: Tensor) -> Tensor:
    """`boxes`, then windows up to 70, taking last those that nearly repeat a box."""
    if not len(boxes):
        return WINDOWS.clone()
    overlap = box_iou(WINDOWS, boxes).amax(1)
    order = torch.where(overlap < 0.75, 0, overlap).argsort(stable=True)
    return torch.cat([boxes, WINDOWS[order]])[:BOXES]


def choose_boxes(objects: Tensor, confidence: Tensor, lines: Tensor) -> Tensor:
    """70 distinct boxes: the surest objects without their duplicates, blocks of text, and windows."""
    large = box_area(objects) >= _LEAST_AREA
    objects = objects[large][nms(objects[large], confidence[large], 0.5)[:_MOST_OBJECTS]]
    found = torch.cat([objects, text_blocks(lines)[:_MOST_TEXT_BLOCKS]])
    return filled(found[nms(found, -torch.arange(len(found), dtype=found.dtype), 0.8)])
