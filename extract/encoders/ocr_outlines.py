"""From the text finder's map to the outline of each line, as in Differentiable Binarization (Liao et al., 2020).

The network marks only a line's core, so each marked patch is grown again. RapidOCR has this step too,
but takes most of a second to import.
"""

import cv2
import numpy as np

_MARKED_FROM, _SURE_FROM = 0.3, 0.5  # a pixel's chance, and a core's mean chance
_GROWTH = 1.6  # times a core's area over its perimeter
_THINNEST_CORE, _THINNEST_LINE = 3, 4


def outlines(text_map: np.ndarray, most: int) -> np.ndarray:
    """Lines x 4 x 2 corners in whole pixels, clockwise from the top left."""
    marks = cv2.dilate((text_map > _MARKED_FROM).view(np.uint8), np.ones((2, 2), np.uint8))
    patches = cv2.findContours(marks, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0][:most]
    cores = (cv2.boxPoints(core) for core in map(cv2.minAreaRect, patches) if min(core[1]) >= _THINNEST_CORE)
    grown = [_grown(core) for core in cores if _mean_inside(text_map, core) >= _SURE_FROM]
    quads = _clockwise(np.reshape(grown, (-1, 4, 2))).clip(0, np.subtract(text_map.shape[::-1], 1))
    return quads[np.linalg.norm(quads[:, [1, 3]] - quads[:, :1], axis=2).min(1) >= _THINNEST_LINE]


def _mean_inside(text_map: np.ndarray, corners: np.ndarray) -> float:
    left, top = np.floor(corners.min(0)).astype(int).clip(min=0)
    right, bottom = np.ceil(corners.max(0)).astype(int) + 1
    area = text_map[top:bottom, left:right]
    inside = cv2.fillPoly(np.zeros(area.shape, np.uint8), [(corners - (left, top)).astype(np.int32)], 1)
    return cv2.mean(area, inside)[0]


def _grown(corners: np.ndarray) -> np.ndarray:
    margin = _GROWTH * cv2.contourArea(corners) / cv2.arcLength(corners, closed=True)
    centre, sides, angle = cv2.minAreaRect(corners.astype(np.int32))
    return cv2.boxPoints((centre, tuple(side + 2 * margin for side in sides), angle)).round()


def _clockwise(quads: np.ndarray) -> np.ndarray:
    from_left = np.take_along_axis(quads, quads[..., :1].argsort(1, stable=True), 1).reshape(-1, 2, 2, 2)
    from_top = np.take_along_axis(from_left, from_left[..., 1:].argsort(2, stable=True), 2)
    return from_top.reshape(-1, 4, 2)[:, [0, 2, 3, 1]]
