"""Ask questions about ads. Every answer is a pandas frame, keyed by the user's own paths."""

import functools
import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from PIL import Image

from ...data.codes.codebooks import NAMED, SYMBOLS
from ...data.codes.own_codes import Code
from ...data.codes.symbols import Symbol
from ...data.errors import CoattError, users_errors
from ...data.process import one_thread_at_a_time
from ...data.store.parts import CELL_EMBEDDINGS, PICTURE_SIZE, REGION_EMBEDDINGS, THUMBNAIL
from ...data.store.reader import Store
from ...data.tables import Source
from ...data.writing.catalogue import read_catalogue, standard_catalogue
from ...extract.presets import NetworkChoice
from ..arguments import (
    as_flag,
    as_list,
    as_path,
    as_table,
    as_tables,
    as_texts,
    optional_count,
    optional_path,
    optional_text,
    public,
    require_kind,
)
from ..output.destinations import CHART, require_destination
from . import codes
from .ad_source import AdSource, Chosen, Names
from .coding import Coding
from .ranking import Statements, choose_statements, rank_candidates, rank_shared
from .resources import Resources
from .slips import require_text
from .surveys import Book
from .symbols import ads_by_symbol, symbols_by_ad

if TYPE_CHECKING:
    from .collection import Collection, Filters, Selection
    from .explanation import Explanation
    from .portrait import Portrait
    from .relatives import Relatives

log = logging.getLogger(__name__)
Parameters = ParamSpec("Parameters")
Answer = TypeVar("Answer")
Table: TypeAlias = Path | str | pd.DataFrame
Tables: TypeAlias = Table | Sequence[Table] | None
Codebook: TypeAlias = Table | Mapping[str, str] | Sequence[str]
_FROM_BANK = 3
_FOUND_ADS = 10
_REPORTED_ADS = 12
_EXPLAINED = (REGION_EMBEDDINGS.name, CELL_EMBEDDINGS.name)  # the parts that an explanation reads


def _question(
    method: Callable[Concatenate["Coatt", Parameters], Answer],
) -> Callable[Concatenate["Coatt", Parameters], Answer]:
    """Threads take turns, and each question meets the store as it is by then."""

    @functools.wraps(method)
    def ask(self: "Coatt", /, *arguments: Parameters.args, **options: Parameters.kwargs) -> Answer:
        with one_thread_at_a_time():
            self._resources.refresh()
            return method(self, *arguments, **options)

    return public(ask)


class Coatt:
    """A store, a trained model, both or neither.

    Image files go through the networks of the store or the model, and otherwise through `networks`.
    `images` is the folder of the store's images, for when it has moved. In every method, `images`
    names files or ids in the store; without it, the question is about the whole store.
    The columns of the table `metadata` are added to every answer that lists ads.
    """

    @public
    def __init__(
        self,
        feats: Path | str | None = None,
        model: Path | str | None = None,
        networks: NetworkChoice | None = None,
        *,
        images: Path | str | None = None,
        metadata: Table | None = None,
    ) -> None:
        choice = require_kind(networks, NetworkChoice, "networks") or NetworkChoice()
        feats, model, images = (
            optional_path(feats, "feats"),
            optional_path(model, "model"),
            optional_path(images, "images"),
        )
        table = None if metadata is None else as_table(metadata, "metadata")
        with one_thread_at_a_time():
            self._resources = Resources(feats, model, choice, table)
        self._source = AdSource(self._resources, images)
        self._known_collection: Collection | None = None
        feats, model, images = (path.absolute() if path else None for path in (feats, model, images))
        metadata = table.absolute() if isinstance(table, Path) else metadata
        self._reopen = functools.partial(Coatt, feats, model, choice, images=images, metadata=metadata)

    def __reduce__(self) -> tuple[Callable[[], "Coatt"], tuple[()]]:
        """A spawned process opens the same files, and loads networks of its own."""
        return self._reopen, ()

    @property
    def store(self) -> Store | None:
        return self._resources.store

    @_question
    def describe(self, images: Names = None, *, catalogue: Path | str | None = None) -> pd.DataFrame:
        """image, statement, action, reason, brand, quote, topic, sentiments, symbols; a row for each ad.

        The last two hold lists, and what is unknown is None. `catalogue` replaces our actions and reasons.
        """
        return pd.concat(self.describe_in_parts(images, catalogue=catalogue), ignore_index=True)

    @_question
    def describe_in_parts(self, images: Names = None, *, catalogue: Path | str | None = None) -> Iterator[pd.DataFrame]:
        """The same, a few hundred rows at a time, so that memory does not grow with the store."""
        path = optional_path(catalogue, "catalogue")
        entries = read_catalogue(path) if path else standard_catalogue()
        describer = functools.partial(self._resources.describer, entries)
        ads = self._source.choose(images, [REGION_EMBEDDINGS.name], meanwhile=describer)
        return _in_turns(map(self._with_metadata, describer().frames(ads, self._resources.coder)))

    @_question
    def code(
        self, codebook: Codebook, images: Names = None, *, coded: Tables = None, one_choice: bool = False
    ) -> pd.DataFrame:
        """image, code, probability, source; likeliest first for each ad. What coders gave stands as they gave it.

        `codebook` is a table or list of your own codes, or "topics", "sentiments" or "symbols".
        """
        return pd.concat(self.code_in_parts(codebook, images, coded=coded, one_choice=one_choice), ignore_index=True)

    @_question
    def code_in_parts(
        self, codebook: Codebook, images: Names = None, *, coded: Tables = None, one_choice: bool = False
    ) -> Iterator[pd.DataFrame]:
        """The same, some thousands of ads at a time."""
        coding = self._coding(codebook, coded, one_choice)
        return _in_turns(map(self._with_metadata, codes.codes_by_ad(coding, self._source.choose(images))))

    @_question
    def check(self, codebook: Codebook, coded: Tables, *, one_choice: bool = False) -> pd.DataFrame:
        """A row for each code: how well the model agrees with the coders, cross-validated, and they with each other."""
        return codes.check(self._coding(codebook, coded, one_choice))

    @_question
    def next_to_code(
        self, codebook: Codebook, count: int, *, coded: Tables = None, one_choice: bool = False
    ) -> pd.DataFrame:
        """image, sample, and a blank column for each code: the ads that are most worth coding next."""
        from .next_ads import next_ads

        store, count = self._resources.require_store(), optional_count(count or 0, "count") or 0
        return self._with_metadata(next_ads(self._coding(codebook, coded, one_choice), store, count))

    @_question
    def shares(
        self,
        codebook: Codebook,
        *,
        coded: Tables = None,
        by: str | None = None,
        weight: str | None = None,
        distinct: bool = False,
        one_choice: bool = False,
        chart: Path | str | None = None,
    ) -> pd.DataFrame:
        """group, code, ads, coded, share, low, high, method: each code's share, with a 95% interval.

        `by` and `weight` name columns of the metadata. `chart` is a PNG or SVG file to draw.
        """
        from ..output import share_chart
        from . import shares

        if path := optional_path(chart, "chart"):
            require_destination(path, CHART)
        counting = shares.Counting(
            optional_text(by, "by"), optional_text(weight, "weight"), as_flag(distinct, "distinct")
        )
        groups = list(shares.groups_of(self._resources, counting))
        table = shares.shares(self._resources, self._coding(codebook, coded, one_choice), groups, counting.distinct)
        if path:
            share_chart.save(table, counting, path)
        return table

    @_question
    def groups(self, themes: int | None = None) -> pd.DataFrame:
        """image, group, name: the creatives that occur more than once; or else all ads, in so many named `themes`."""
        from . import groups

        count = optional_count(themes, "themes")
        return self._with_metadata(groups.themes(self._resources, count) if count else groups.copies(self._resources))

    @_question
    def rank(
        self,
        statements: Statements = None,
        images: Names = None,
        *,
        candidates: Path | str | None = None,
        bank: Path | str | None = None,
        top: int | None = None,
    ) -> pd.DataFrame:
        """image, rank, score, statement; best first for each ad. `sort_index()` restores the given order.

        The statements are `statements`, or each ad's list in the file `candidates`, or else the
        best three of the file `bank` or of the model's training statements.
        """
        top = optional_count(top, "top")
        if path := optional_path(candidates, "candidates"):
            if any(other is not None for other in (statements, images, bank)):
                raise CoattError("--candidates goes with --feats alone. Leave out the image, statements and --bank.")
            return self._with_metadata(rank_candidates(self._resources, path, top))
        if not (texts := choose_statements(self._resources, statements, bank)):
            raise CoattError(
                "There is nothing to rank. Give statements, --bank FILE or a trained --model; or use coatt describe."
            )
        top = top or (_FROM_BANK if statements is None else None)
        return self._with_metadata(rank_shared(self._resources, self._for_ranking(images), texts, top))

    @_question
    def symbols(self, images: Names = None, *, top: int | None = None, bank: Path | str | None = None) -> pd.DataFrame:
        """image, symbol, score; strongest first for each ad. `bank` adds the ad's best statement from that file."""
        top, (ads, texts) = optional_count(top, "top"), self._with_bank(images, bank)
        return self._with_metadata(symbols_by_ad(self._resources, ads, top, texts))

    @_question
    def ads_with(
        self,
        symbols: Sequence[str | Symbol] | str,
        images: Names = None,
        *,
        top: int | None = None,
        bank: Path | str | None = None,
    ) -> pd.DataFrame:
        """image, symbol, score, printed_text; strongest first for each symbol, which may be any word."""
        given = [symbols] if isinstance(symbols, Symbol) else as_list(symbols, "symbols")
        wanted = [item if isinstance(item, Symbol) else Symbol(self._symbol_name(item)) for item in given]
        top, (ads, texts) = optional_count(top, "top"), self._with_bank(images, bank)
        return self._with_metadata(ads_by_symbol(self._resources, ads, wanted, top, texts))

    @_question
    def search(
        self,
        query: str | None = None,
        *,
        like: Path | str | None = None,
        printed: str | None = None,
        without: Sequence[str] | str | None = None,
        top: int | None = None,
    ) -> pd.DataFrame:
        """image, score, printed_text: the store's best ten ads for a sentence, or those most `like` an ad.

        `printed` keeps only the ads that print those words, and lists them all. `without` leaves out subjects.
        """
        from . import search

        store, count = self._resources.require_store(), optional_count(top, "top")
        query, subjects = None if isinstance(query, str) and not query else query, as_texts(without, "without")
        search.require_question(store, query, like is not None, optional_text(printed, "printed"), subjects)
        example = None if like is None else self._source.choose(_one_name(like, "like"), all_pages=False)
        question = search.Question(query, example, printed, subjects)
        return self._with_metadata(search.find(self._resources, question, count or (None if printed else _FOUND_ADS)))

    @_question
    def explain(
        self, image: Path | str, statements: Statements = None, *, bank: Path | str | None = None
    ) -> "Explanation":
        """Where the model looked in one ad, and each cue's part in each statement's score."""
        texts = choose_statements(self._resources, statements, bank)
        ads = self._for_ranking(_one_name(image, "image"), *_EXPLAINED, all_pages=False)
        from .explanation import explain_ad

        return explain_ad(
            self._resources.model, ads.ads, ads.rows[0], texts, self._source.picture(ads.ads, ads.rows[0])
        )

    @_question
    def report(
        self,
        out: Path | str,
        images: Names = None,
        statements: Statements = None,
        *,
        bank: Path | str | None = None,
        top: int | None = None,
        codebook: Codebook | None = None,
        coded: Tables = None,
        one_choice: bool = False,
        figures: str = "png",
    ) -> None:
        """Write one self-contained HTML file, and each ad's attention figure in `<name>-figures` beside it.

        It shows the first `top` of the `images`; or else what the whole store says, with `top` of its ads (12).
        """
        from ..output.report import Report

        if codebook is None and (as_tables(coded, "coded") or one_choice):
            raise CoattError("--coded and --one-choice go with --codebook. Give it too.")
        top, book = optional_count(top, "top"), None if codebook is None else as_book(codebook, coded, one_choice)
        texts = [] if statements is None and bank is None else choose_statements(self._resources, statements, bank)
        report = Report(as_path(out, "out"), self._resources, self._source, texts, figures)
        if images is None:
            report.write_overview(self._collection, book, top or _REPORTED_ADS)
        else:
            ads = self._for_ranking(images, *_EXPLAINED)
            report.write_ads(Chosen(ads.ads, ads.rows[:top]), book and codes.open_coding(self._resources, *book))

    @public
    def picture(self, image: Path | str) -> Image.Image | None:
        """Of a stored ad; None if its file is gone or has changed. It does not wait for other questions."""
        ad = self.stored([_one_name(image, "image")])
        return self._source.picture(ad.ads, ad.rows[0])

    # The page asks the following too.

    def stored(self, ids: Sequence[str]) -> Chosen:
        """Ads by their ids alone, so that no name leads to a file."""
        if not all(ad in self._resources.require_store().row_of for ad in ids):
            with one_thread_at_a_time():
                self._resources.refresh()
        store = self._resources.require_store()
        if unknown := [ad for ad in ids if ad not in store.row_of]:
            raise CoattError(f"{store.name} has no ad {unknown[0]}. Its ids look like {store.ids[0]}.")
        return Chosen(store, np.array([store.row_of[ad] for ad in ids], int))

    @_question
    def extracted(self, files: Sequence[str]) -> Chosen:
        """Files or pages with all that a portrait needs, so that the networks run once for any number of questions."""
        return self._for_ranking(files, *_EXPLAINED, THUMBNAIL.name, PICTURE_SIZE.name, all_pages=False)

    @_question
    def select(self, filters: "Filters", book: Book | None = None) -> "Selection":
        return self._collection.select(filters, book)

    @_question
    def metadata_columns(self) -> dict[str, pd.Series]:
        return self._collection.columns

    @_question
    def codes_of(self, book: Book) -> list[Code]:
        return codes.codes_of(self._resources, book.codebook, book.one_choice)

    @_question
    def suggestions(self, ads: Chosen, book: Book) -> pd.DataFrame:
        """Ads x codes: the model's own probabilities. It is fitted once for each state of the coded ads."""
        coding = self._collection.coding(book)
        return pd.DataFrame(coding.probabilities(*ads), ads.ids, coding.names)

    @_question
    def portrait(self, ad: Chosen, statements: Sequence[str] = (), book: Book | None = None) -> "Portrait":
        from .portrait import portraits

        return next(portraits(self._resources, ad, statements, book and self._collection.coding(book)))

    @_question
    def relatives(self, ad: Chosen) -> "Relatives":
        from .relatives import relatives

        return relatives(self._resources.require_store(), ad)

    @property
    def _collection(self) -> "Collection":
        from .collection import Collection

        if not self._known_collection or self._known_collection.store is not self.store:
            self._known_collection = Collection(self._resources)
        return self._known_collection

    def _with_metadata(self, results: pd.DataFrame) -> pd.DataFrame:
        return self._resources.metadata.beside(results) if self._resources.metadata else results

    def _coding(self, codebook: Codebook, coded: Tables, one_choice: bool) -> Coding:
        book = as_book(codebook, coded, one_choice)
        if self._resources.trained and book.key != SYMBOLS.name:
            log.warning("This codebook does not use --model, which learns only symbols.")
        return codes.open_coding(self._resources, *book)

    def _symbol_name(self, name: object) -> str:
        if not isinstance(name, str):
            raise CoattError(f"A symbol must be text, not {name!r}.")
        for_images, for_files = "Give it as an image, with its suffix.", "A file of symbols goes with --symbols."
        return require_text(name, "a symbol", self.store, for_images, for_files)

    def _for_ranking(self, images: Names, *more_parts: str, all_pages: bool = True) -> Chosen:
        trained = self._resources.trained
        parts = [*(trained.ranker.parts if trained else [REGION_EMBEDDINGS.name]), *more_parts]
        return self._source.choose(images, parts, all_pages, meanwhile=lambda: self._resources.model)

    def _with_bank(self, images: Names, bank: Path | str | None) -> tuple[Chosen, list[str]]:
        if bank is None:
            return self._source.choose(images), []
        texts = choose_statements(self._resources, None, bank)
        return self._for_ranking(images), texts


def _in_turns(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each is made while no other thread asks a question."""
    while True:
        with one_thread_at_a_time(), users_errors():
            frame = next(frames, None)
        if frame is None:
            return
        yield frame


def as_book(codebook: Codebook, coded: Tables, one_choice: bool) -> Book:
    return Book(_as_codebook(codebook), tuple(as_tables(coded, "coded")), as_flag(one_choice, "one_choice"))


def _as_codebook(codebook: object) -> str | Source:
    """The name of one of ours stays text."""
    if isinstance(codebook, str) and codebook in NAMED:
        return codebook
    if isinstance(codebook, Mapping):
        codebook = pd.DataFrame({"code": list(codebook), "description": list(codebook.values())})
    elif not isinstance(codebook, str | os.PathLike | pd.DataFrame):
        codebook = pd.DataFrame({"code": as_texts(codebook, "codebook")})
    if isinstance(table := as_table(codebook, "codebook"), Path) and not table.exists():
        raise CoattError(f"There is no codebook {str(table)!r}. Name a file, or choose from {', '.join(NAMED)}.")
    return table


def _one_name(name: object, argument: str) -> str:
    as_path(name, argument)
    return str(name)  # as it was typed, since it becomes the ad's id
