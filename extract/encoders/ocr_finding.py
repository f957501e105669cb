"""Find the lines of print in a picture: at a glance, or at full size by tiles.

The tiles' maps are joined before any line is drawn, so a seam cuts and doubles nothing. Q quads of
4 x 2 corners, in the picture's pixels.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..pixels import bucket_size
from .ocr_networks import OcrNetworks
from .ocr_outlines import outlines

MOST_LINES = 10_000  # of one picture
_TILE, _MARGIN, _SIZE_STEP, _AROUND = 896, 48, 64, 20
_FULL_SIZE_UP_TO, _SCALE_OF_SCANS = 2000, 0.6  # by the shorter side. Print at 300 dpi has pixels to spare.
_FLAT_BELOW = 24  # the range of greys in a tile
_LEAST_CONTRAST, _SMALL_PRINT = 48, (5, 28)  # in greys; and the thickness of a line, in pixels
_LEAST_LENGTH, _LEAST_FILL, _LEAST_STROKES = 4, 0.55, 1.2  # the first and last for each thickness


class Glance(NamedTuple):
    quads: np.ndarray
    scales: np.ndarray  # of x and y, at which the picture was looked at

    @property
    def thicknesses(self) -> np.ndarray:
        """As the network saw them."""
        return thicknesses(self.quads * self.scales)


def thicknesses(quads: np.ndarray) -> np.ndarray:
    return np.linalg.norm(quads - np.roll(quads, 1, axis=1), axis=2).min(1)


def thickest(quads: np.ndarray, most_length: float) -> np.ndarray:
    """Up to the line with which their lengths, each counted in its own thicknesses, reach `most_length`."""
    quads = quads[np.argsort(-thicknesses(quads), kind="stable")]
    lengths = np.linalg.norm(quads - np.roll(quads, 1, axis=1), axis=2).max(1) / thicknesses(quads).clip(min=1)
    return quads[lengths.cumsum() - lengths < most_length]


def _quads(text_map: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return outlines(text_map, 5 * MOST_LINES) / scales


def glance(networks: OcrNetworks, image: Image.Image, pixels: int) -> Glance:
    size = bucket_size(image, pixels)
    text_map = networks.text_map(
        cv2.cvtColor(np.asarray(image.resize(size, Image.Resampling.BICUBIC)), cv2.COLOR_RGB2BGR)
    )
    scales = np.divide(size, image.size)
    return Glance(_quads(text_map, scales), scales)


def like_small_print(bgr: np.ndarray, known: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Boxes of thin rows of strokes outside the `known` quads, as x1, y1, x2, y2. It runs no network."""
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    edges = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) >= _LEAST_CONTRAST).view(np.uint8)
    for quad in known:
        cv2.fillConvexPoly(edges, quad.round().astype(np.int32), 0)
    for is_upright in (True, False):
        marks, greys = (edges, grey) if is_upright else (cv2.transpose(edges), grey.T)
        rows = cv2.morphologyEx(marks, cv2.MORPH_CLOSE, np.ones((1, 9), np.uint8))
        rows = cv2.morphologyEx(rows, cv2.MORPH_OPEN, np.ones((4, 16), np.uint8))
        for outline in cv2.findContours(rows, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, length, thickness = cv2.boundingRect(outline)
            area = np.s_[top : top + thickness, left : left + length]
            if not _SMALL_PRINT[0] <= thickness <= _SMALL_PRINT[1] or length < _LEAST_LENGTH * max(thickness, 12):
                continue
            middle = greys[area][thickness // 2]
            strokes = np.count_nonzero(np.diff(middle > middle.mean())) / 2
            if rows[area].mean() >= _LEAST_FILL and strokes >= _LEAST_STROKES * length / thickness:
                box = np.array([left, top, left + length, top + thickness])
                yield box if is_upright else box[[1, 0, 3, 2]]


def by_tiles(networks: OcrNetworks, bgr: np.ndarray, near: np.ndarray | None) -> np.ndarray:
    """Everywhere, or only around the boxes of `near`."""
    scale = 1 if min(bgr.shape[:2]) <= _FULL_SIZE_UP_TO else max(_SCALE_OF_SCANS, _FULL_SIZE_UP_TO / min(bgr.shape[:2]))
    pixels = bgr if scale == 1 else cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    text_map = np.zeros(pixels.shape[:2], np.float32)
    for band in [np.s_[:, :]] if near is None else _bands(near * scale, text_map.shape):
        _map_by_tiles(networks, pixels[band], text_map[band])
    return _quads(text_map, np.array([scale, scale]))


def _bands(boxes: np.ndarray, shape: tuple[int, ...]) -> Iterator[tuple[slice, slice]]:
    """Right across the picture, since a line may go on beyond its box: rows for level boxes, columns for the others."""
    is_level = boxes[:, 2] - boxes[:, 0] >= boxes[:, 3] - boxes[:, 1]
    for axis, own in enumerate((boxes[is_level][:, 1::2], boxes[~is_level][:, ::2])):
        wanted = np.zeros(shape[axis], bool)
        for start, stop in own.astype(int).tolist():
            wanted[max(start - _AROUND, 0) : stop + _AROUND] = True
        for start, stop in np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2).tolist():
            yield np.s_[:, start:stop] if axis else np.s_[start:stop, :]


def _map_by_tiles(networks: OcrNetworks, pixels: np.ndarray, text_map: np.ndarray) -> None:
    for (rows, own_rows), (columns, own_columns) in itertools.product(*map(_spans, text_map.shape)):
        tile, own = pixels[rows, columns], text_map[rows, columns][own_rows, own_columns]
        if np.ptp(tile[::2, ::2].reshape(-1, 3), axis=0).max() >= _FLAT_BELOW:
            padded = np.pad(tile, [(0, -len(tile) % _SIZE_STEP), (0, -tile.shape[1] % _SIZE_STEP), (0, 0)], "edge")
            np.maximum(own, networks.text_map(padded)[own_rows, own_columns], out=own)


def _spans(length: int) -> list[tuple[slice, slice]]:
    """Each tile along one side, and the part of it that counts."""
    count = max(math.ceil((length - 2 * _MARGIN) / (_TILE - 2 * _MARGIN)), 1)
    edges = np.linspace(_MARGIN, length - _MARGIN, count + 1).round().astype(int).tolist()
    edges[0], edges[-1] = 0, length
    starts = [max(edge - _MARGIN, 0) for edge in edges]
    return [
        (slice(start, stop + _MARGIN), slice(first - start, stop - start))
        for start, first, stop in zip(starts, edges, edges[1:], strict=False)
    ]
