"""Tell when two files show the same picture, although resized, recompressed or lightly changed."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

HASH_BYTES = 32
_MAX_DISTANCE = 40  # of 256 bits; unrelated pictures differ in about 128
_MOST_NEIGHBOURS, _HASHES_IN_CACHE = 64, 32
_SIDE, _FREQUENCIES = 64, 16
_COSINES = np.cos(np.pi / _SIDE * np.outer(np.arange(_FREQUENCIES), np.arange(_SIDE) + 0.5))


def look_hash(image: Image.Image) -> np.ndarray:
    """A perceptual hash: which of the lowest 16 x 16 frequencies are above their median."""
    grey = np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX), dtype=float)
    spectrum = (_COSINES @ grey @ _COSINES.T).round(3)
    return np.packbits(spectrum > np.median(spectrum))


def first_lookalikes(hashes: np.ndarray) -> np.ndarray:
    """For each hash, the first position in its group of lookalikes.

    Only hashes that agree in one of 16 bands are compared, which finds every pair within 15 bits
    and most within the limit. Where very many agree in a band, as ads from one template do, each is
    compared with its nearest few in sorted order, so that time and memory stay linear.
    """
    if not len(hashes):
        return np.zeros(0, int)
    distinct, position = np.unique(hashes, axis=0, return_inverse=True)
    bits, group = distinct.view(np.uint64), np.arange(len(distinct))
    for band in distinct.view(np.uint16).T:
        for left, right in _neighbours(band):
            apart = group[left] != group[right]
            left, right = left[apart], right[apart]
            alike = np.bitwise_count(bits[left] ^ bits[right]).sum(1) <= _MAX_DISTANCE
            if alike.any():
                group = merged(group, left[alike], right[alike])
    return firsts_of(group[position])


def firsts_of(group: np.ndarray) -> np.ndarray:
    """For each position, the first one in its group."""
    _, first, number = np.unique(group, return_index=True, return_inverse=True)
    return first[number]


def find_lookalikes(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each hash, the position of its nearest lookalike among a few thousand `known` ones, or -1."""
    ours, theirs = (np.ascontiguousarray(rows).view(np.uint64) for rows in (hashes, known))
    # The lowest frequencies alone rule out nearly all pairs.
    lowest, near = theirs[:, 0].copy(), np.empty((len(ours), len(theirs)), bool)
    for start in range(0, len(ours), _HASHES_IN_CACHE):
        some = slice(start, start + _HASHES_IN_CACHE)
        np.less_equal(np.bitwise_count(ours[some, :1] ^ lowest), _MAX_DISTANCE // 2, out=near[some])
    rows, columns = np.divmod(np.flatnonzero(near), len(theirs))
    distances = np.bitwise_count(ours[rows] ^ theirs[columns]).sum(1).astype(int)
    nearest_last = np.argsort(-distances, kind="stable")[(distances > _MAX_DISTANCE).sum() :]
    found = np.full(len(hashes), -1)
    found[rows[nearest_last]] = columns[nearest_last]
    return found


def is_flat(hashes: np.ndarray) -> np.ndarray:
    """Whether each is the hash of a picture of one colour."""
    return np.bitwise_count(hashes).sum(1) <= 1


def _neighbours(band: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of positions with the same value: first those side by side in sorted order, then two apart, and so on."""
    order = np.argsort(band, kind="stable")
    places = np.arange(len(order))
    for gap in range(1, _MOST_NEIGHBOURS + 1):
        places = places[places + gap < len(order)]
        places = places[band[order[places]] == band[order[places + gap]]]
        if not len(places):
            return
        yield order[places], order[places + gap]


def merged(group: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each position's group, once those of the pairs of positions are joined."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(left)), (group[left], group[right])), shape=(len(group), len(group)))
    return connected_components(links, directed=False)[1][group]
