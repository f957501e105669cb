"""Choose the ads to code next: half at random, for the shares, and half that the model would learn most from.

A store's ads stand in one fixed, shuffled order. Random ads are taken from its front, and hard ones
only from its back half. So the random ads of any number of rounds are together a simple random
sample, which the hard ones have not thinned.
"""

import logging

import numpy as np
import pandas as pd

from ...data.codes.coded_tables import Verdicts
from ...data.errors import CoattError
from ...data.files import checksum
from ...data.store.reader import Store
from .ad_source import Chosen
from .coding import Coding

log = logging.getLogger(__name__)
MOST_ADS = 10_000
_SHORTLIST = 20  # times the number of hard ads that are wanted
_MOST_SHORTLISTED = 20_000
_ALIKE_FROM = 0.8  # a cosine with an ad that is coded or chosen


class AllCoded(CoattError):
    pass


def next_ads(coding: Coding, store: Store, count: int) -> pd.DataFrame:
    if count > MOST_ADS:
        raise CoattError(f"--next takes at most {MOST_ADS:,} ads.")
    order = np.argsort([checksum(ad.encode()) for ad in store.ids])
    is_open = ~np.isin(order, _finished(coding.verdicts))
    if not is_open.any():
        raise AllCoded(f"Every ad of {store.name} is coded.")
    if count > is_open.sum():
        log.warning("Only %d ads are left to code.", count := int(is_open.sum()))
    # Hard ads must lie behind the last random one, or that sample would have gaps.
    pool = order[is_open][max(count - count // 2, is_open[: len(order) // 2].sum()) :]
    hard = _hardest(coding, store, pool, min(count // 2, len(pool)))
    random = order[is_open][: count - len(hard)]
    # In turns, so that a table that is only begun has both kinds.
    turns = np.argsort(np.concatenate([np.arange(len(random)), np.arange(len(hard))]), kind="stable")
    chosen = Chosen(store, np.concatenate([random, hard])[turns])
    table = {"image": chosen.ids, "sample": np.where(turns < len(random), "random", "hard")}
    return pd.DataFrame(table | dict.fromkeys(coding.names, "")).astype(dict.fromkeys(coding.names, object))


def _finished(verdicts: Verdicts) -> np.ndarray:
    """The rows of the coded ads, less those that lack a code which most of them lack, as one added later."""
    is_answered = verdicts.answers > 0
    return verdicts.rows[is_answered[:, 2 * is_answered.sum(0) < len(is_answered)].all(1)]


def _hardest(coding: Coding, store: Store, pool: np.ndarray, count: int) -> np.ndarray:
    """The codes take turns, each with the ad that it is least sure of. No two ads are much alike."""
    if not count:
        return pool[:0]
    doubts = -np.abs(coding.probabilities(store, pool) - 0.5)
    by_examples = np.argsort(coding.verdicts.yeses.sum(0), kind="stable")
    depth = -(-min(_SHORTLIST * count, _MOST_SHORTLISTED) // len(by_examples))
    in_turn = pd.unique(np.argsort(-doubts[:, by_examples], axis=0, kind="stable")[: max(depth, count)].ravel())
    candidates = pool[in_turn[:_MOST_SHORTLISTED]]
    pictures = store.read("embedding", candidates).astype(np.float32)
    coded = store.read("embedding", coding.verdicts.rows[:_MOST_SHORTLISTED]).astype(np.float32)
    seen = np.vstack([coded, np.zeros((count, pictures.shape[1]), np.float32)])
    taken: list[int] = []
    for at, picture in enumerate(pictures):
        if len(taken) < count and (seen @ picture).max() < _ALIKE_FROM:
            seen[len(coded) + len(taken)] = picture
            taken.append(at)
    return candidates[pd.unique(np.array([*taken, *range(len(candidates))]))[:count]]
