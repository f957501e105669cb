import tracemalloc

import numpy as np
from scipy.sparse.csgraph import connected_components

from coatt.data.pictures.lookalikes import first_lookalikes


def variants(rng, originals, count, flips):
    """`count` hashes, each one of the originals with up to `flips` bits changed."""
    bits = rng.integers(0, 2, (originals, 256), np.uint8)[rng.integers(originals, size=count)]
    bits[np.arange(count)[:, None], rng.integers(256, size=(count, flips))] ^= 1
    return bits


def test_groups_equal_those_from_comparing_all_pairs():
    bits = variants(np.random.default_rng(0), originals=60, count=300, flips=7)
    group = connected_components((bits[:, None] != bits).sum(2) <= 40)[1]
    expected = [list(group).index(number) for number in group]
    assert first_lookalikes(np.packbits(bits, axis=1)).tolist() == expected


def test_ads_from_one_template_take_little_memory():
    hashes = np.packbits(variants(np.random.default_rng(0), originals=1, count=20_000, flips=6), axis=1)
    first_lookalikes(hashes[:9])  # imports are not to be counted
    tracemalloc.start()
    first = first_lookalikes(hashes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not first.any() and peak < 500 * len(hashes)
