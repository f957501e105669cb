"""How the print of two similar ads differs, allowing for what a crop cuts off and for what the OCR misreads."""

import functools
import re
from enum import Enum, auto
from typing import NamedTuple

from rapidfuzz import fuzz

from ..labels.statements import tidy

_LETTERS = re.compile(r"[^\W\d_]+")
_PRICE = re.compile(r"[$€£¥₹] ?\d[\d.,]*|\d[\d.,]* ?[%$€£¥₹元円]|\d+[.,]\d\d\b")
_ENOUGH_TO_TELL, _LEAST_SHARED = 25, 0.15  # letter triples, and the share of them that both print
_SAME_WORD_FROM = 65  # of 100
_LEAST_LETTERS, _LEAST_WORD = 4, 3
_LETTERS_OF_A_TAG = 10
_MISREAD = 0.08  # of the letters
_MOST_WORDS = 40  # past these it is small print, which is misread too often to count


class Change(Enum):
    NONE = auto()
    ADDED = auto()  # one prints all the words of the other, and more; or other numbers
    PRICE = auto()  # the same, but for a price
    WORDS = auto()  # each has words that the other lacks


class _Print(NamedTuple):
    words: list[str]
    letters: str
    prices: frozenset[str]
    digits: frozenset[str]


@functools.lru_cache(maxsize=1024)
def _read(printed: str) -> _Print:
    words = _LETTERS.findall(text := tidy(printed))
    letters = "".join(words)
    prices = frozenset(re.sub(r"\D", "", price) for price in _PRICE.findall(text))
    return _Print(words, letters, prices, frozenset(re.findall(r"\d\d+", text)))


def are_unrelated(first: str, second: str) -> bool:
    """Whether both print enough to tell, and hardly any of it alike."""
    one, other = _triples(first), _triples(second)
    fewer = min(len(one), len(other))
    return fewer >= _ENOUGH_TO_TELL and len(one & other) < _LEAST_SHARED * fewer


@functools.lru_cache(maxsize=16)
def _triples(printed: str) -> set[tuple[str, str, str]]:
    letters = "".join(_LETTERS.findall(printed.lower()))
    return set(zip(letters, letters[1:], letters[2:], strict=False))


def print_change(first: str, second: str) -> Change:
    one, other = _read(first), _read(second)
    fewer = min(len(one.letters), len(other.letters))
    if one.prices < other.prices or other.prices < one.prices:
        return _change_with_a_new_price(*sorted((one, other), key=lambda side: len(side.prices)))
    less, more = sorted((_own_letters(one, other), _own_letters(other, one)))
    if less >= max(_LEAST_LETTERS, _MISREAD * fewer):
        return Change.WORDS
    if one.prices != other.prices:
        return Change.PRICE
    return Change.ADDED if not less and (more >= _LEAST_LETTERS or one.digits != other.digits) else Change.NONE


def _change_with_a_new_price(plain: _Print, priced: _Print) -> Change:
    """A tag hides and garbles the words under it, but has few of its own. A price among many new words is no tag."""
    if _own_letters(priced, plain) < max(_LETTERS_OF_A_TAG, _MISREAD * len(plain.letters)):
        return Change.PRICE
    return Change.WORDS if _own_letters(plain, priced) >= _LEAST_LETTERS else Change.ADDED


def printed_prices(printed: str) -> frozenset[str]:
    return _read(printed).prices


def _own_letters(one: _Print, other: _Print) -> int:
    """In the words of `one` that `other` has nothing like."""
    words = (word for word in one.words[:_MOST_WORDS] if len(word) >= _LEAST_WORD and word not in other.letters)
    return sum(len(word) for word in words if not fuzz.partial_ratio(word, other.letters, score_cutoff=_SAME_WORD_FROM))
