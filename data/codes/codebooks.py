"""The codebooks that coatt knows, and a calibrated coder for each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..shipped.sentences import ShippedFirst
from ..shipped.weights import Shipped
from ..text.spaces import Embedder, Pair, Vectors, group_means
from . import sentiments, topics
from .coder import Coder, Weights
from .symbols import DEFAULT_SYMBOLS, Symbol, are_standard, prompts


class Codebook(NamedTuple):
    name: str  # also of its section among the shipped weights
    prompts: Mapping[str, Sequence[str]]  # by code
    one_choice: bool = False

    def zero_shot_coder(self, embedder: Embedder) -> Coder:
        every = list(self.prompts.values())
        return replace(Coder.from_prompts(list(self.prompts), every, every, embedder), one_choice=self.one_choice)

    def coder(self, shipped: Shipped, embedder: Embedder) -> Coder:
        """With the shipped weights; for other encoders, from the descriptions."""
        if not (arrays := shipped.arrays(self.name)):
            return calibrated(self.zero_shot_coder(embedder), shipped, self.name)
        coder = Coder.from_arrays(list(self.prompts), arrays, shipped.fits)
        return replace(coder, one_choice=self.one_choice, blank=shipped.arrays("plain")["blank"])


def _prompts(descriptions: Mapping[str, str], *forms: str) -> dict[str, list[str]]:
    return {
        code: [form.format(phrase) for phrase in phrases.split(", ") for form in forms]
        for code, phrases in descriptions.items()
    }


SYMBOLS = Codebook("symbols", {symbol.name: prompts(symbol) for symbol in DEFAULT_SYMBOLS})
TOPICS = Codebook("topics", _prompts(topics.TOPICS, "an advertisement for {}", "{}"), one_choice=True)
SENTIMENTS = Codebook(
    "sentiments",
    _prompts({name: f"{name}, {text}" for name, text in sentiments.SENTIMENTS.items()}, "an ad that conveys {}", "{}"),
)
NAMED = {book.name: book for book in (TOPICS, SENTIMENTS, SYMBOLS)}


def calibrated(coder: Coder, shipped: Shipped, section: str = SYMBOLS.name, kind: str = "") -> Coder:
    """For codes that no shipped weight was fitted to: one slope and offset, as found across a whole codebook."""
    numbers = shipped.numbers(section)
    weights = Weights.of(coder.directions, numbers[f"slope{kind}"][:, None], numbers[f"offset{kind}"][:, None])
    blank = shipped.arrays("plain").get("blank", np.zeros_like(coder.directions.picture[0]))
    return replace(coder, weights=weights, fits=shipped.fits, blank=blank)


def symbol_means(symbols: Sequence[Symbol], embedder: ShippedFirst) -> Vectors:
    groups = list(map(prompts, symbols))
    return Pair(embedder.means_in_picture_space(groups), group_means(groups, embedder.in_text_space))


def zero_shot_symbols(symbols: Sequence[Symbol], embedder: ShippedFirst) -> Coder:
    """Any symbols are measured against the 53, so a score does not depend on which others were asked for."""
    names = [symbol.name for symbol in symbols]
    return Coder.from_means(names, symbol_means(symbols, embedder), symbol_means(DEFAULT_SYMBOLS, embedder))


def symbol_coder(symbols: Sequence[Symbol], zero_shot: Coder, shipped: Shipped) -> Coder:
    """A store's symbols, whose scores `zero_shot` gives. Those of the 53 among them get the shipped weights."""
    own = calibrated(zero_shot, shipped)
    if not (arrays := shipped.arrays(SYMBOLS.name)):
        return own
    fitted = Coder.from_arrays(list(SYMBOLS.prompts), arrays, shipped.fits)
    standard = are_standard(symbols)
    at = np.array([fitted.names.index(one.name) if standard or one in DEFAULT_SYMBOLS else -1 for one in symbols])
    assert own.weights and fitted.weights

    def merged(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """Along the second axis, which is that of the codes."""
        ours = ours.copy()
        ours[:, at >= 0] = theirs[:, at[at >= 0]]
        return ours

    directions = Pair(
        *(merged(ours[None], theirs[None])[0] for ours, theirs in zip(own.directions, fitted.directions, strict=True))
    )
    return replace(own, directions=directions, weights=Weights(*map(merged, own.weights, fitted.weights)))
