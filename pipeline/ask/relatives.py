"""An ad's copies in a store, and the other ads that are most like it."""

from typing import NamedTuple

import numpy as np

from ...data.pictures.copies import first_copies
from ...data.store.ads import Ads, LooseAds
from ...data.store.parts import Record
from ...data.store.reader import Store
from .ad_source import Chosen
from .search import likeness

_NEIGHBOURS, _MOST_COMPARED = 12, 384


class Relatives(NamedTuple):
    copies: list[str]
    neighbours: list[str]
    has_more_copies: bool  # perhaps, beyond those that were compared


def relatives(store: Store, ad: Chosen) -> Relatives:
    """Copies are told as `coatt groups` tells them, but among the ad's nearest alone."""
    scores = likeness(store, ad)
    nearest = np.argpartition(-scores, min(_MOST_COMPARED, len(scores) - 1))[: _MOST_COMPARED + 1]
    nearest = nearest[np.argsort(-scores[nearest], kind="stable")]
    nearest = nearest[nearest != ad.rows[0]] if ad.ads is store else nearest
    count = _NEIGHBOURS
    while (is_copy := _are_copies(store, ad, nearest[:count])).sum() > count / 2 and count < len(nearest):
        count *= 2
    copies = nearest[:count][is_copy]
    others = nearest[~np.isin(nearest, copies)][:_NEIGHBOURS]
    return Relatives(Chosen(store, copies).ids, Chosen(store, others).ids, len(copies) > _MOST_COMPARED / 2)


def _are_copies(store: Store, ad: Chosen, rows: np.ndarray) -> np.ndarray:
    arrays = [name for name in ("embedding", "look_hashes", "thumbnails") if name in store and name in ad.ads]

    def record(number: int, ads: Ads, row: int) -> Record:
        own = {"printed_text": np.array(ads.printed(row).encode()), "image_checksums": np.array([number]).view("u1")}
        return own | {name: ads.read(name, [row])[0] for name in arrays}

    records = [record(0, ad.ads, ad.rows[0]), *(record(at, store, row) for at, row in enumerate(rows, 1))]
    firsts = first_copies(LooseAds([""] * len(records), records), np.arange(len(records)))
    return firsts[1:] == firsts[0]
