"""The names in an ad's print that may be its brand, each with the evidence for it.

`brands.txt` lists well-known brands. It lends one its spelling when the OCR has misread a logo, and
counts as evidence. A brand need not be in it, and none is named that the print does not show.
"""

import functools
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from ..text_files import read_text
from .english import is_name, is_plain_word, tag, unglued
from .passages import Line

_MOST_WORDS = 3
_LEAST_LIKENESS = 75  # of 100, between a misread name and a known one
_WORD = re.compile(r"[^\W_]+(?:['&-][^\W_]+)*[®™©°]?|&")
_ADDRESS = re.compile(r"(?:www\.?)?([a-z0-9-]{2,}) ?\.(?:com|org|net|co|ca|gov|edu)", re.IGNORECASE)
_LATIN = re.compile(r"[A-Za-zÀ-ž&][A-Za-zÀ-ž0-9'&-]*")
_NO_BRANDS = frozenset(
    "january february march april june july august september october november december monday tuesday wednesday "
    "thursday friday saturday sunday christmas easter halloween valentines thanksgiving "
    "alamy gettyimages shutterstock dreamstime istock".split()  # and the watermarks of picture agencies
)
_NO_PART_OF_A_NAME = {"DT", "IN", "TO", "CC", "PRP", "PRP$", "VBZ", "VBP", "MD", "WP", "WRB", "CD"}


class Sighting(NamedTuple):
    """A run of words in the print."""

    words: Sequence[str]
    line: Line
    share: float  # of the line's letters
    next_word: str

    @property
    def in_address(self) -> bool:
        return "".join(self.words) in _ADDRESS.findall(self.line.text)


class Name(NamedTuple):
    text: str
    is_known: bool
    likeness: float  # to the print, from 0 to 1
    sightings: list[Sighting]


@functools.lru_cache(maxsize=2**16)
def letters(text: str) -> str:
    """What two spellings of a name share."""
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", text.replace("™", "")).lower())


@functools.cache
def known_brands() -> dict[str, str]:
    """By their letters."""
    return {letters(name): name for name in read_text(Path(__file__).with_name("brands.txt")).splitlines()}


def names_in(lines: Sequence[Line]) -> list[Name]:
    seen: dict[str, list[Sighting]] = defaultdict(list)
    for sighting in _sightings(lines):
        if len(key := letters("".join(sighting.words))) >= 2:
            seen[key].append(sighting)
    known = _known_names(seen)
    own = (key for key in seen if key not in known_brands() and _could_be_a_name(seen[key]))
    return known + [Name(_spelling(seen[key]), False, 1, seen[key]) for key in own]


def _sightings(lines: Sequence[Line]) -> Iterator[Sighting]:
    for line, below in zip(lines, [*lines[1:], None], strict=False):
        words = _WORD.findall(_ADDRESS.sub(r"\1", line.text))
        size = max(sum(map(len, words)), 1)
        for start in range(len(words)):
            for stop in range(start + 1, min(start + _MOST_WORDS, len(words)) + 1):
                run = words[start:stop]
                yield Sighting(run, line, sum(map(len, run)) / size, "".join(words[stop : stop + 1]))
        # A logo often has its words one above the other.
        under = _WORD.findall(_ADDRESS.sub(r"\1", below.text)) if below else []
        if below and words and under and len(words + under) <= _MOST_WORDS and _is_stacked(line, below):
            yield Sighting(words + under, line, 1, "")


def _is_stacked(line: Line, below: Line) -> bool:
    return below.box[0] < line.box[2] and line.box[0] < below.box[2] and below.box[1] - line.box[3] < line.height


def _known_names(seen: dict[str, list[Sighting]]) -> list[Name]:
    brands, keys = list(known_brands()), list(seen)
    if not keys:
        return []
    likeness = process.cdist(keys, brands, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS, dtype=np.uint8)
    matches: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for row, column in zip(*np.nonzero(likeness), strict=True):
        key, brand = keys[row], brands[column]
        # "for" is no misreading of Ford, but "pepper" is what is left of Dr Pepper.
        misread = len(brand) > 3 and (not _is_english(seen[key][0].words) or (len(key) > 4 and key in brand))
        if key == brand or misread:
            matches[brand].append((int(likeness[row, column]), key))
    names = []
    for brand, found in matches.items():
        best = max(found)[0]
        sightings = [sighting for score, key in found if score >= best - 12 for sighting in seen[key]]
        names.append(Name(known_brands()[brand], True, best / 100, sightings))
    return names


def is_doubtful(name: Name) -> bool:
    """Whether the print alone is too little to show a known brand."""
    return name.is_known and (name.likeness < 1 or _is_english(name.sightings[0].words) or len(name.text) <= 2)


def product_after(name: Name) -> str:
    """A name of its own that follows a known brand on a short line."""
    for seen in name.sightings if name.is_known and name.likeness == 1 else ():
        word = _bare(seen.next_word)
        is_named = re.fullmatch(r"[A-Z][A-Za-z]{3,}|[A-Z]{1,3}-?\d{1,3}", word) and not tag(word.lower())
        if is_named and seen.share > 0.2 and letters(word) not in known_brands() and len(unglued(word)) == 1:
            return word.capitalize() if word.isalpha() else word
    return ""


def _is_english(words: Sequence[str]) -> bool:
    return all(tag(_bare(word).lower()) for word in words)


def _bare(word: str) -> str:
    return word.rstrip("®™©°")


def _could_be_a_name(sightings: Sequence[Sighting]) -> bool:
    words = [part for word in _best_read(sightings).words for part in unglued(_bare(word))]
    ends = {tag(words[0].lower()), tag(words[-1].lower())}
    if ends & _NO_PART_OF_A_NAME or "&" in (words[0], words[-1]) or len(letters("".join(words))) < 3:
        return False
    if letters("".join(words)) in _NO_BRANDS or not all(_LATIN.fullmatch(word) for word in words):
        return False
    has_sign = any(seen.words[-1].endswith(("®", "™")) for seen in sightings)
    in_address = any(seen.in_address for seen in sightings)
    is_plain = all(is_plain_word(word.lower().removesuffix("'s")) for word in words)
    if is_plain and not has_sign and not (in_address and len(words) > 1):
        return False
    return (
        has_sign
        or in_address
        or any(all(word[0].isupper() for word in seen.words) or seen.share == 1 for seen in sightings)
    )


def _best_read(sightings: Sequence[Sighting]) -> Sighting:
    return max(sightings, key=lambda seen: (len(seen.words), "".join(seen.words).istitle(), seen.line.height))


def _spelling(sightings: Sequence[Sighting]) -> str:
    """As a sentence would have it. Mixed case is taken from the print, where that has it."""
    words = _best_read(sightings).words

    def written(word: str) -> str:
        is_initials = word.isupper() and len(word) <= 3 and not tag(word.lower())
        return word if is_initials or re.fullmatch(r"([A-Z][a-z'-]{2,})+", word) else _capitalised(word)

    return " ".join(written(_bare(word)) for word in words)


def _capitalised(word: str) -> str:
    return "-".join(map(str.capitalize, word.split("-")))


def evidence(names: Sequence[Name], lines: Sequence[Line]) -> list[dict[str, float]]:
    """What the print alone says for each name."""
    tallest, everything = max(line.height for line in lines), letters(" ".join(line.text for line in lines))
    addresses = [letters(found) for line in lines for found in _ADDRESS.findall(line.text)]
    found = []
    for name in names:
        key, seen = letters(name.text), name.sightings
        words, own = [_bare(word).lower() for word in seen[0].words], not name.is_known
        english = sum(bool(tag(word)) for word in words) / len(words)
        found.append(
            {
                "known": name.is_known,
                "misread": 1 - name.likeness,
                "known, but a plain word": name.is_known * english,
                "known, and short": name.is_known * (len(key) <= 3),
                "plain words": own * english,
                "one plain word": own * english * (len(words) == 1),
                "a name in the lexicon": own * all(is_name(word) and not tag(word) for word in words),
                "letters": math.log(len(key)),
                "short": own * (len(key) <= 4),
                "two words": own * (len(words) == 2),
                "three words": own * (len(words) == 3),
                "has a digit": own * any(map(str.isdigit, key)),
                "hard to say": own * bool(re.search(r"[^aeiouy0-9]{4}|^[^aeiouy]+$", key)),
                "height": math.log(max(sighting.line.height for sighting in seen) / tallest),
                "share of its line": max(sighting.share for sighting in seen),
                "a line of its own": any(sighting.share == 1 for sighting in seen),
                "repeated": math.log(max(len({id(sighting.line) for sighting in seen}), everything.count(key))),
                "in a web address": any(key in address for address in addresses),
                "is a web address": key in addresses,
                "has a trademark sign": any(sighting.words[-1][-1] in "®™©°" for sighting in seen),
                "possessive": key.endswith("s") and words[-1].endswith("'s"),
                "capitalised": any(sighting.words[0].istitle() and sighting.share < 1 for sighting in seen),
                "low on the ad": max(sighting.line.box[3] for sighting in seen),
                "other names": math.log(len(names)),
            }
        )
    return found
