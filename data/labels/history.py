"""What a store remembers of its ads and labels, so that no label vanishes or moves to another ad."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec

from .annotations import Annotations

NO_AD = "./"  # begins the key of a label whose name is an ad's id, but which does not belong to that ad


class Tie(NamedTuple):
    """The ad that a name in a table was matched to."""

    ad: str
    checksum: str  # of its image, by which it is known again under another id


class LabelHistory(msgspec.Struct):
    files: dict[str, Annotations] = {}  # what each said, by its path below the folder that was searched
    ties: dict[str, Tie] = {}  # by name; left out where the name is simply the id of the ad that it fitted


class Memory(msgspec.Struct):
    """Of the last run."""

    ads: dict[str, str] = {}  # each image's checksum by its id, those of absent ads included
    annotations: Annotations = msgspec.field(default_factory=Annotations)
    history: LabelHistory | None = msgspec.field(default_factory=LabelHistory)  # format version 1 has none

    def tie(self, name: str) -> Tie | None:
        """The ad that a name has meant so far."""
        if self.history and name in self.history.ties:
            return self.history.ties[name]
        return Tie(name, self.ads[name]) if name in self.ads else None


class Renames:
    """Which images have other ids than in the last run. Both sides are checksums by id."""

    def __init__(self, before: Mapping[str, str], now: Mapping[str, str]) -> None:
        self.before, self.now = before, now

    def new_ids(self, checksum: str) -> Sequence[str]:
        return self._arrivals.get(checksum, ())

    def holds_another_ad(self, ad: str) -> bool:
        """Whether the id's image is one that has left another id, as when files are renumbered."""
        return ad in self.new_ids(self.now[ad]) and self.now[ad] in self._departures

    @cached_property
    def _arrivals(self) -> dict[str, list[str]]:
        arrivals = defaultdict(list)
        for ad, checksum in self.now.items():
            if self.before.get(ad) != checksum:
                arrivals[checksum].append(ad)
        return arrivals

    @cached_property
    def _departures(self) -> set[str]:
        return {checksum for ad, checksum in self.before.items() if self.now.get(ad) != checksum}
