"""The printed words of a whole collection, indexed so that a query meets every ad's.

Case, accents and punctuation do not count. In scripts without spaces, each character is a word.
N ads, V distinct words.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from scipy import sparse

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUNS = re.compile(r'["“„]([^"“”„]*)["”“]|(\S+)')  # in quotation marks, or between spaces
_PRIOR_ADS = 200
_LEAST_LIKENESS = 0.4  # the share of a word's letter triples that a printed word must have


def _split(texts: pa.Array) -> pa.ListArray:
    """Each text's words, and some empty ones."""
    texts = pc.utf8_normalize(pc.replace_substring_regex(texts, "['’®™©]", ""), "NFKD")
    texts = pc.replace_substring_regex(pc.utf8_lower(texts), r"[\x{300}-\x{36f}\x{fe0f}]", "")
    texts = pc.replace_substring(pc.replace_substring(pc.utf8_normalize(texts, "NFC"), "ß", "ss"), "ς", "σ")
    texts = pc.replace_substring_regex(texts, rf"([{_UNSPACED}%\p{{Sc}}]|\d+)", r" \1 ")
    return pc.split_pattern_regex(texts, r"[^\pL\pM\pN%\p{Sc}]+")


def printed_words(text: str) -> list[str]:
    return list(filter(None, _split(pa.array([text]))[0].as_py()))


def _triples(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """A number for each letter triple, with a space around each word; and which word it is of."""
    letters = np.frombuffer(f" {' '.join(words)} ".encode("utf-32-le"), np.uint32).astype(np.int64)
    is_inside = letters[1:-1] != ord(" ")
    return (letters[:-2] << 42 | letters[1:-1] << 21 | letters[2:])[is_inside], (~is_inside).cumsum()[is_inside]


class PrintIndex:
    def __init__(self, printed: Sequence[str]) -> None:
        # Only the distinct pieces between spaces go through the slow steps.
        pieces = pc.ascii_split_whitespace(pa.array(printed, pa.large_string()))
        distinct = pieces.flatten().dictionary_encode()
        split = _split(distinct.dictionary)
        found = split.flatten().dictionary_encode()
        by_piece = pa.ListArray.from_arrays(split.offsets, found.indices).take(distinct.indices)
        self._vocabulary = found.dictionary.to_pylist()
        self._number = {word: at for at, word in enumerate(self._vocabulary)}
        # Every word of every ad, in order.
        words = by_piece.flatten().to_numpy()
        ads = pieces.value_parent_indices().to_numpy().astype(np.int32)[by_piece.value_parent_indices().to_numpy()]
        is_word = words != self._number.get("", -1)
        self._words, self._ads, self._count = words[is_word], ads[is_word], len(printed)

    def printing(self, text: str) -> np.ndarray:
        """N: whether each ad prints the text word for word. The OCR may have lost the spaces."""
        words, found = printed_words(text), np.zeros(self._count, bool)
        # For so many of the words, the places where a run of them ends.
        ends: dict[int, list[np.ndarray]] = {}
        for start in range(len(words)):
            if start and start not in ends:
                continue
            after = self._next_in_the_same_ad(np.concatenate(ends[start])) if start else None
            for stop in range(start + 1, len(words) + 1):
                if (number := self._number.get("".join(words[start:stop]))) is not None:
                    places = (
                        np.flatnonzero(self._words == number) if after is None else after[self._words[after] == number]
                    )
                    ends.setdefault(stop, []).append(places)
        for places in ends.get(len(words), ()):
            found[self._ads[places]] = True
        return found

    def _next_in_the_same_ad(self, places: np.ndarray) -> np.ndarray:
        places = places[places + 1 < len(self._ads)]
        return places[self._ads[places + 1] == self._ads[places]] + 1

    def printing_all(self, text: str) -> np.ndarray:
        """N: whether each ad prints all the words, in any order but for those in quotation marks."""
        runs = ["".join(run) for run in _RUNS.findall(text)]
        return self.printing(text) | np.all([self.printing(run) for run in runs if printed_words(run)], axis=0)

    def likeness(self, text: str, rarity: Callable[[str], float]) -> np.ndarray:
        """N: how much of the text each ad prints, forgiving the odd misread letter.

        A word counts by its `rarity` in the language, times its rarity in this collection.
        """
        scores, total = np.zeros(self._count, np.float32), 0.0
        triples, owners = self._spelling
        for word in dict.fromkeys(printed_words(text)):
            own = np.unique(_triples([word])[0])
            spans = zip(np.searchsorted(triples, own), np.searchsorted(triples, own, "right"), strict=True)
            alike, shared = np.unique(np.concatenate([np.unique(owners[a:b]) for a, b in spans]), return_counts=True)
            is_near = shared >= _LEAST_LIKENESS * len(own)
            ads, present = self._ads_by_word[alike[is_near]], np.zeros(self._count, np.float32)
            # Cubing keeps near misses, and drops chance overlaps.
            np.maximum.at(
                present, ads.indices, np.repeat(np.float32(shared[is_near] / len(own)) ** 3, np.diff(ads.indptr))
            )
            weight = max(rarity(word), 0) * np.log((self._count + _PRIOR_ADS) / (present.sum() + 1)) / 8
            scores += weight * present
            total += weight
        return scores / max(total, 0.01) ** 0.5 / self._lengths

    @cached_property
    def _spelling(self) -> tuple[np.ndarray, np.ndarray]:
        triples, owners = _triples(self._vocabulary)
        order = np.argsort(triples)
        return triples[order], owners[order]

    @cached_property
    def _ads_by_word(self) -> sparse.csr_array:
        """V x N."""
        shape = len(self._vocabulary), self._count
        return sparse.csr_array((np.ones(len(self._words), bool), (self._words, self._ads)), shape)

    @cached_property
    def _lengths(self) -> np.ndarray:
        """Long texts match more by chance."""
        return (np.bincount(self._ads_by_word.indices, minlength=self._count).astype(np.float32) + 3) ** 0.25
