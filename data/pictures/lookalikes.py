"""Tell when two files show the same picture, although resized, recompressed or lightly changed."""

import numpy as np
from PIL import Image

HASH_BYTES = 32
_MAX_DISTANCE = 40  # of 256 bits; unrelated pictures differ in about 128
_SIDE, _FREQUENCIES = 64, 16
_COSINES = np.cos(np.pi / _SIDE * np.outer(np.arange(_FREQUENCIES), np.arange(_SIDE) + 0.5))


def look_hash(image: Image.Image) -> np.ndarray:
    """A perceptual hash: which of the lowest 16 x 16 frequencies are above their median."""
    grey = np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX), dtype=float)
    spectrum = (_COSINES @ grey @ _COSINES.T).round(3)
    return np.packbits(spectrum > np.median(spectrum))


def first_lookalikes(hashes: np.ndarray) -> np.ndarray:
    """For each hash, the first position in its group of lookalikes.

    Only hashes that agree in one of 16 bands are compared. That finds every pair within 15 bits,
    and most within the limit, without comparing all pairs.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not len(hashes):
        return np.zeros(0, int)
    distinct, position = np.unique(hashes, axis=0, return_inverse=True)
    bits = distinct.view(np.uint64)
    pairs = [np.zeros((2, 0), int)]
    for band in distinct.view(np.uint16).T:
        order = np.argsort(band, kind="stable")
        left, gap = np.arange(len(order) - 1), 1
        while len(left := left[band[order[left]] == band[order[left + gap]]]):
            pair = np.stack([order[left], order[left + gap]])
            pairs.append(pair[:, np.bitwise_count(bits[pair[0]] ^ bits[pair[1]]).sum(1) <= _MAX_DISTANCE])
            gap += 1
            left = left[left + gap < len(order)]
    edges = np.concatenate(pairs, axis=1)
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=(len(distinct),) * 2)
    group = connected_components(graph, directed=False)[1][position]
    return np.unique(group, return_index=True)[1][group]
