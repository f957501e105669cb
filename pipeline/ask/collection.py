"""Narrow a store down by filters that combine, and count what is left. All that is costly is computed once."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.codes.codebooks import NAMED, SYMBOLS
from ...data.codes.coder import LISTED_FROM
from ...data.codes.plain_pictures import are_ads
from ...data.codes.symbols import Symbol, named_symbols
from ...data.codes.word_scorer import WordScorer
from ...data.errors import CoattError
from ...data.labels.metadata import Metadata
from ...data.labels.statements import checked, tidy
from ...data.store.reader import Store
from ...data.text.print_index import printed_words
from . import search
from .ad_source import Chosen
from .codes import open_coding
from .coding import Coding
from .resources import Resources
from .shares import NO_VALUE
from .surveys import Book, Survey, Tally

_ADS_AT_ONCE = 4096
_KEPT_ANSWERS = 8
_NEAREST = 48


class Filters(NamedTuple):
    sentence: str = ""
    printed: str = ""
    symbol: str = ""  # any word
    codes: tuple[tuple[str, str], ...] = ()  # a survey's key, and one of its codes
    metadata: tuple[tuple[str, str], ...] = ()  # a column, and one of its values
    nearest: bool = False  # the best few for the sentence and the symbol, whether or not they fit


class Selection(NamedTuple):
    store: Store
    rows: np.ndarray  # the best first
    surveys: dict[str, Survey]
    tallies: list[Tally]
    metadata: Metadata | None
    chances: tuple[str, np.ndarray] | None  # the last symbol or code that was asked for, and every ad's probability

    def table(self) -> pd.DataFrame:
        ads = Chosen(self.store, self.rows)
        listed = {key: pd.Series(survey.listed(self.rows), dtype=object) for key, survey in self.surveys.items()}
        table = pd.DataFrame({"image": ads.ids, **listed, "printed_text": ads.printed_on_one_line()})
        return self.metadata.beside(table) if self.metadata else table


class Collection:
    """Of one state of a store."""

    def __init__(self, resources: Resources) -> None:
        self._resources, self.store = resources, resources.require_store()
        self._rows = np.arange(len(self.store))
        self._codings: dict[str, tuple[object, Coding]] = {}
        self._surveys: dict[str, tuple[Coding, Survey]] = {}
        self._by_sentence = functools.lru_cache(_KEPT_ANSWERS)(functools.partial(search.by_sentence, resources))
        self._by_word = functools.lru_cache(_KEPT_ANSWERS)(self._chances_of_word)

    def coding(self, book: Book) -> Coding:
        stamp = book.stamp()
        if book.key not in self._codings or self._codings[book.key][0] != stamp:
            self._codings[book.key] = stamp, open_coding(self._resources, *book)
        return self._codings[book.key][1]

    def _survey(self, book: Book) -> Survey:
        coding = self.coding(book)
        if book.key not in self._surveys or self._surveys[book.key][0] is not coding:
            is_ad = self._is_ad if book.key in NAMED else np.ones(len(self.store), bool)
            self._surveys[book.key] = coding, Survey.of(book.key, coding, self.store, is_ad)
        return self._surveys[book.key][1]

    @functools.cached_property
    def _is_ad(self) -> np.ndarray:
        direction = self._resources.shipped.arrays("plain").get("ad")
        batches = np.array_split(self._rows, len(self._rows) // _ADS_AT_ONCE + 1)
        return np.concatenate([are_ads(self.store, rows, direction) for rows in batches])

    @functools.cached_property
    def columns(self) -> dict[str, pd.Series]:
        """The metadata as categories, indexed by the store's rows. Dates are months."""
        metadata = self._resources.metadata
        return {name: _categories(metadata, name, self._rows) for name in metadata.table} if metadata else {}

    def select(self, filters: Filters, book: Book | None) -> Selection:
        books = {name: Book(name) for name in NAMED} | ({book.key: book} if book else {})
        surveys = {key: self._survey(one) for key, one in books.items()}
        is_kept, scores, chances = self._by_facts(filters), np.ones(len(self.store), np.float32), None
        for key, code in filters.codes:
            if key not in surveys or code not in surveys[key].names:
                raise CoattError(f"There is no {code!r} among the {key}. Take that filter off.")
            at = surveys[key].names.index(code)
            is_kept &= surveys[key].marks[:, at]
            chances = code, surveys[key].probabilities[:, at]
            scores *= chances[1]
        fits = np.ones_like(is_kept)
        if filters.symbol:
            probabilities, fits = self._by_symbol(filters.symbol, surveys[SYMBOLS.name])
            chances, scores = (filters.symbol, probabilities), scores * probabilities
        if filters.sentence:
            scored = self._by_sentence(_with_a_word(filters.sentence, "The sentence"))
            scores, is_kept, fits = scored.scores, is_kept & scored.is_listed, fits & scored.fits
        rows = np.flatnonzero(is_kept if filters.nearest else is_kept & fits)
        rows = rows[np.argsort(-scores[rows], kind="stable")][: _NEAREST if filters.nearest else None]
        tallies = [survey.tally(rows) for survey in surveys.values()]
        return Selection(self.store, rows, surveys, tallies, self._resources.metadata, chances)

    def _by_facts(self, filters: Filters) -> np.ndarray:
        is_kept = np.ones(len(self.store), bool)
        if filters.printed:
            if not printed_words(checked(filters.printed, "The printed words")):
                raise CoattError("The printed words need a letter or a digit.")
            is_kept &= self._resources.print_index.printing_all(filters.printed)
        for name, value in filters.metadata:
            if (column := self.columns.get(name)) is None:
                raise CoattError(f"The metadata has no column {name}. Take that filter off.")
            spellings = column.cat.categories
            same = [value] if value in spellings else [one for one in spellings if tidy(one) == tidy(value)]
            has_it = np.zeros_like(is_kept)
            has_it[column.index[column.isin(same)]] = True
            is_kept &= has_it
        return is_kept

    def _by_symbol(self, word: str, symbols: Survey) -> tuple[np.ndarray, np.ndarray]:
        """Each ad's probability, and whether it has the symbol."""
        if tidy(word) in symbols.names:
            at = symbols.names.index(tidy(word))
            return symbols.probabilities[:, at], symbols.marks[:, at]
        return self._by_word(_with_a_word(word, "The symbol"))

    @functools.cached_property
    def _word_scorer(self) -> WordScorer:
        return WordScorer(self.store, self._resources.shipped, self._resources.embedder)

    def _chances_of_word(self, word: str) -> tuple[np.ndarray, np.ndarray]:
        chances = self._word_scorer(*named_symbols([Symbol(word)], "The symbol"))
        return chances, (chances >= LISTED_FROM) & search.has_a_meaning(self._resources, word)


def _with_a_word(text: str, where: str) -> str:
    search.require_subject(text, where)
    return text


def _categories(metadata: Metadata, name: str, rows: np.ndarray) -> pd.Series:
    try:
        months = metadata.months(name)
    except CoattError:  # dates that may be read in two ways stay as they are written
        months = None
    values = (metadata.categories(name) if months is None else months).replace({"": NO_VALUE})
    return pd.concat([values, pd.Series(NO_VALUE, pd.Index(rows).difference(values.index))]).astype("category")
