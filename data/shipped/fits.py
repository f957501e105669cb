"""Shipped weights come in five fits, each made without a fifth of the Pitt ads.

One of those ads gets the fit that never saw it, and any other ad gets the mean of all five. So no
figure that anyone takes on the Pitt ads is taken on the ads that made the weights.

N ads, F fits.
"""

import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from ..labels.splits import fold_of_id
from ..pictures.lookalikes import HASH_BYTES, find_lookalikes
from ..store.ads import Ads, Rows

_PITT_ID = re.compile(r"(?:^|/)(\d\d?/\d+\.(?:jpg|png))$")
UNSEEN, _NOT_LOOKED_UP = -1, -2


def id_number(ad: str) -> int:
    return zlib.crc32(ad.encode())


@dataclass(frozen=True)
class Fits:
    """By default there is one fit, which serves every ad."""

    usual: np.ndarray = field(default_factory=lambda: np.ones(1, np.float32))  # F shares, for an ad that none saw
    look_hashes: np.ndarray = field(default_factory=lambda: np.zeros((0, HASH_BYTES), np.uint8))  # of seen pictures
    left_out_by: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))  # for each of those, a fit
    id_numbers: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint32))  # of ads seen without a picture

    @cached_property
    def _known_ids(self) -> set[int]:
        return set(self.id_numbers.tolist())

    def by_picture(self, ads: Ads, rows: Rows) -> np.ndarray:
        """For each ad, the fit that left out its picture; UNSEEN if no fit saw it."""
        if not len(self.look_hashes):
            return np.full(len(rows), UNSEEN)
        found = find_lookalikes(ads.read("look_hashes", rows), self.look_hashes)
        return np.where(found < 0, UNSEEN, self.left_out_by[found])

    @cached_property
    def _looked_up(self) -> WeakKeyDictionary[Ads, np.ndarray]:
        return WeakKeyDictionary()

    def _blind_fits(self, ads: Ads, rows: Rows) -> np.ndarray:
        """Every coder asks, and finding them costs more than its own arithmetic."""
        if ads not in self._looked_up:
            self._looked_up[ads] = np.full(len(ads.ids), _NOT_LOOKED_UP, np.int8)
        fits, rows = self._looked_up[ads], np.asarray(rows, int)
        if len(new := rows[fits[rows] == _NOT_LOOKED_UP]):
            fits[new] = self._look_up(ads, new)
        return fits[rows]

    def _look_up(self, ads: Ads, rows: Rows) -> np.ndarray:
        fits = self.by_picture(ads, rows)
        for at in np.flatnonzero(fits == UNSEEN).tolist():
            if (named := _PITT_ID.search(ads.ids[rows[at]])) and id_number(named[1]) in self._known_ids:
                fits[at] = fold_of_id(named[1])
        return fits

    def shares(self, ads: Ads, rows: Rows) -> np.ndarray:
        """N x F: how much of each fit goes into each ad's answer."""
        fits = self._blind_fits(ads, rows)[:, None]
        return np.where(fits == UNSEEN, self.usual, fits == np.arange(len(self.usual))).astype(np.float32)

    def only(self, fit: int) -> "Fits":
        return Fits(
            np.eye(len(self.usual), dtype=np.float32)[fit], self.look_hashes, np.full_like(self.left_out_by, fit)
        )

    def blind_to(self, ads: Ads, rows: Rows) -> "Fits":
        """For a model that will be tested on `rows`. If one fit saw none of them, it serves the training ads too."""
        fits = set(self._blind_fits(ads, rows).tolist()) - {UNSEEN}
        return self.only(fits.pop()) if len(fits) == 1 else self

    def arrays(self) -> dict[str, np.ndarray]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Fits":
        fits = cls(**arrays)
        return replace(fits, usual=fits.usual.astype(np.float32) / fits.usual.sum())
