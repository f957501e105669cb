"""Training, validation and test splits by the rule of ADVISE (Ye and Kovashka, 2018)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

FOLDS = 5


class Split(NamedTuple):
    """Rows of a store."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def python2_hash(text: str) -> int:
    """The string hash of 64-bit Python 2, which ADVISE's splits rest on."""
    content = text.encode()
    value = content[0] << 7
    for byte in content:
        value = (value * 1000003 ^ byte) % 2**64
    value ^= len(content)
    return value - 2**64 if value >= 2**63 else value


def buckets(ids: Sequence[str], first_lookalike: np.ndarray) -> np.ndarray:
    """From 0 to 9 for each ad. Images that look alike follow the first of them among the sorted `ids`."""
    return np.array([python2_hash(ids[first]) % 10 for first in first_lookalike], dtype=int)


def split(rows: np.ndarray, bucket: np.ndarray, fold: int | None) -> Split:
    """One of five 60/20/20 splits with disjoint test sets; with no fold, 80/20 and no test set."""
    if fold is None:
        return Split(rows[bucket < 8], rows[bucket >= 8], rows[:0])
    shifted = (bucket + 2 * fold) % 10
    return Split(rows[shifted < 6], rows[(shifted >= 6) & (shifted < 8)], rows[shifted >= 8])


def folds_of_testing(bucket: np.ndarray) -> np.ndarray:
    """The fold in which each ad is a test ad."""
    return FOLDS - 1 - bucket // 2


def fold_of_id(ad: str) -> int:
    """The same for one ad that has no lookalike."""
    return int(folds_of_testing(np.array(python2_hash(ad) % 10)))
