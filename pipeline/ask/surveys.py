"""Which codes of a codebook each ad of a store counts as having. N ads, K codes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data.codes.coder import LISTED_FROM
from ...data.store.reader import Store
from ...data.tables import Source
from ...train.agreement import YES_FROM
from .coding import Coding

OWN = "codes"  # the key of a codebook that is not one of ours


class Book(NamedTuple):
    """A codebook with its coded ads. One that is text is the name of one of ours."""

    codebook: str | Source
    coded: tuple[Source, ...] = ()
    one_choice: bool = False

    @property
    def key(self) -> str:
        return self.codebook if isinstance(self.codebook, str) else OWN

    def stamp(self) -> tuple[object, ...]:
        """It changes with any of its tables. A frame may change unseen, so it never has the same."""
        return (self.one_choice, *map(_stamp, (self.codebook, *self.coded)))


def _stamp(source: str | Source) -> object:
    if isinstance(source, Path):
        return source, source.stat().st_size, source.stat().st_mtime_ns
    return source if isinstance(source, str) else object()


class Tally(NamedTuple):
    """Of some ads. The commonest code comes first, and those that none has are left out."""

    key: str
    counts: dict[str, int]
    without: int  # ads that have none of the codes
    ads: int
    is_one_choice: bool


class Survey(NamedTuple):
    key: str
    names: Sequence[str]
    probabilities: np.ndarray  # N x K
    marks: np.ndarray  # N x K
    is_one_choice: bool

    @classmethod
    def of(cls, key: str, coding: Coding, store: Store, is_ad: np.ndarray) -> "Survey":
        """As in a description: a choice's likeliest code, and the probable ones of the rest. Coders overrule both."""
        rows = np.arange(len(store))
        probabilities = coding.probabilities(store, rows)
        marks = (probabilities >= LISTED_FROM) & is_ad[:, None]
        given = coding.by_coders(store, coded := coding.verdicts.rows)
        probabilities[coded] = np.where(np.isnan(given), probabilities[coded], given)
        marks[coded] = np.where(np.isnan(given), marks[coded], given >= YES_FROM)
        for places in coding.choices:
            has_one = is_ad.copy()
            has_one[coded] |= ~np.isnan(given[:, places]).all(1)
            marks[:, places] = False
            marks[rows, np.array(places)[probabilities[:, places].argmax(1)]] = has_one
        is_one_choice = [len(places) for places in coding.choices] == [len(coding.names)]
        return cls(key, list(coding.names), probabilities, marks, is_one_choice)

    def tally(self, rows: np.ndarray) -> Tally:
        marks = self.marks if len(rows) == len(self.marks) else self.marks[rows]
        counts = marks.sum(0, dtype=np.int32)
        found = {self.names[at]: int(counts[at]) for at in np.argsort(-counts, kind="stable") if counts[at]}
        return Tally(self.key, found, len(rows) - int(marks.any(1).sum()), len(rows), self.is_one_choice)

    def listed(self, rows: np.ndarray) -> list[list[str]]:
        """Each ad's codes, in the codebook's order."""
        found: list[list[str]] = [[] for _ in rows]
        for ad, code in np.argwhere(self.marks[rows]).tolist():
            found[ad].append(self.names[code])
        return found
