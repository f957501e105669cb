"""What a store remembers of its labels, so that they neither vanish nor move to other ads."""

from typing import NamedTuple

import msgspec


class Tie(NamedTuple):
    """The ad that a name in a table was matched to."""

    ad: str
    checksum: str  # of its image, by which it is known again under another id


class LabelHistory(msgspec.Struct):
    files: dict[str, list[str]] = {}  # the ads that each file labelled, by its path below the folder that was searched
    ties: dict[str, Tie] = {}  # by name; left out where the name is simply the id of an ad that the store knows
