"""Ask questions about ads. Every answer is a pandas frame, keyed by the user's own paths."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

import pandas as pd
from PIL import Image

from ...data.codes.codebooks import NAMED
from ...data.codes.symbols import Symbol
from ...data.errors import CoattError
from ...data.labels.statements import checked, words
from ...data.process import one_thread_at_a_time
from ...data.store.parts import CELL_EMBEDDINGS, REGION_EMBEDDINGS
from ...data.store.reader import Store
from ...data.writing.catalogue import read_catalogue, standard_catalogue
from ...extract.presets import NetworkChoice
from ..arguments import as_list, as_path, optional_count, optional_path, public, require_kind
from .ad_source import AdSource, Chosen, Names
from .codes import codes_by_ad
from .ranking import Statements, choose_statements, rank_candidates, rank_shared
from .resources import Resources
from .slips import require_text
from .symbols import ads_by_symbol, symbols_by_ad

if TYPE_CHECKING:
    from .explanation import Explanation

Parameters = ParamSpec("Parameters")
Answer = TypeVar("Answer")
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
    """

    @public
    def __init__(
        self,
        feats: Path | str | None = None,
        model: Path | str | None = None,
        networks: NetworkChoice | None = None,
        *,
        images: Path | str | None = None,
    ) -> None:
        choice = require_kind(networks, NetworkChoice, "networks") or NetworkChoice()
        with one_thread_at_a_time():
            self._resources = Resources(optional_path(feats, "feats"), optional_path(model, "model"), choice)
        self._source = AdSource(self._resources, optional_path(images, "images"))
        feats, model, images = (as_path(path, "path").absolute() if path else None for path in (feats, model, images))
        self._reopen = functools.partial(Coatt, feats, model, choice, images=images)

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
        ads = self._source.choose(images, [REGION_EMBEDDINGS.name])
        return _in_turns(self._resources.describer(entries).frames(ads, self._resources.coder))

    @_question
    def code(self, codebook: str, images: Names = None) -> pd.DataFrame:
        """image, code, probability; likeliest first for each ad. `codebook` is "topics", "sentiments" or "symbols"."""
        if not isinstance(codebook, str) or codebook not in NAMED:
            raise CoattError(f"There is no codebook {str(codebook)!r}. Choose from {', '.join(NAMED)}.")
        return codes_by_ad(self._resources, self._source.choose(images), NAMED[codebook])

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
            return rank_candidates(self._resources, path, top)
        if not (texts := choose_statements(self._resources, statements, bank)):
            raise CoattError(
                "There is nothing to rank. Give statements, --bank FILE or a trained --model; or use coatt describe."
            )
        top = top or (_FROM_BANK if statements is None else None)
        return rank_shared(self._resources, self._for_ranking(images), texts, top)

    @_question
    def symbols(self, images: Names = None, *, top: int | None = None, bank: Path | str | None = None) -> pd.DataFrame:
        """image, symbol, score; strongest first for each ad. `bank` adds the ad's best statement from that file."""
        top, (ads, texts) = optional_count(top, "top"), self._with_bank(images, bank)
        return symbols_by_ad(self._resources, ads, top, texts)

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
        return ads_by_symbol(self._resources, ads, wanted, top, texts)

    @_question
    def search(
        self, query: str | None = None, *, like: Path | str | None = None, top: int = _FOUND_ADS
    ) -> pd.DataFrame:
        """image, score, printed_text: the store's best ads for a sentence, or those most `like` an ad."""
        store, query = self._resources.require_store(), None if isinstance(query, str) and not query else query
        count = optional_count(top, "top") or _FOUND_ADS
        if (query is None) == (like is None) or (query is not None and not words(checked(query, "The query"))):
            raise CoattError("Search needs either a sentence or --like with an ad.")
        if query is not None:
            require_text(
                query, "a sentence", store, f"For ads like it, give --like {query}.", "Give the sentence itself."
            )
        from . import search

        if query is None:
            return search.by_example(self._resources, self._source.choose(_one_name(like, "like")), count)
        return search.by_sentence(self._resources, query, count)

    @_question
    def explain(
        self, image: Path | str, statements: Statements = None, *, bank: Path | str | None = None
    ) -> "Explanation":
        """Where the model looked in one ad, and each cue's part in each statement's score."""
        texts = choose_statements(self._resources, statements, bank)
        ads = self._for_ranking(_one_name(image, "image"), *_EXPLAINED)
        from .explanation import explain_ad

        return explain_ad(self._resources.model, self._source, ads.ads, ads.rows[0], texts)

    @_question
    def report(
        self,
        out: Path | str,
        images: Names = None,
        statements: Statements = None,
        *,
        bank: Path | str | None = None,
        top: int | None = None,
    ) -> None:
        """Write one self-contained HTML file, and its figures as PNG in `<name>-figures` beside it.

        It shows the first `top` of the `images`; or else the store's symbols, and `top` of its ads (12).
        """
        from ..output.report import Report

        top, texts = optional_count(top, "top"), choose_statements(self._resources, statements, bank)
        report = Report(as_path(out, "out"), self._resources, self._source)
        ads = self._for_ranking(images, *_EXPLAINED)
        if images is None:
            report.write_overview(ads, texts, top or _REPORTED_ADS)
        else:
            report.write_ads(Chosen(ads.ads, ads.rows[:top]), texts)

    @_question
    def picture(self, image: Path | str) -> Image.Image | None:
        """Of a stored ad; None if its file is gone or has changed."""
        store = self._resources.require_store()
        if (row := store.row_of.get(_one_name(image, "image"))) is None:
            raise CoattError(f"{store.name} has no ad {image}. Its ids look like {store.ids[0]}.")
        return self._source.picture(store, row)

    def _symbol_name(self, name: object) -> str:
        if not isinstance(name, str):
            raise CoattError(f"A symbol must be text, not {name!r}.")
        for_images, for_files = "Give it as an image, with its suffix.", "A file of symbols goes with --symbols."
        return require_text(name, "a symbol", self.store, for_images, for_files)

    def _for_ranking(self, images: Names, *more_parts: str) -> Chosen:
        trained = self._resources.trained
        return self._source.choose(
            images, [*(trained.ranker.parts if trained else [REGION_EMBEDDINGS.name]), *more_parts]
        )

    def _with_bank(self, images: Names, bank: Path | str | None) -> tuple[Chosen, list[str]]:
        if bank is None:
            return self._source.choose(images), []
        texts = choose_statements(self._resources, None, bank)
        return self._for_ranking(images), texts


def _in_turns(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each is made while no other thread asks a question."""
    while True:
        with one_thread_at_a_time():
            frame = next(frames, None)
        if frame is None:
            return
        yield frame


def _one_name(name: object, argument: str) -> str:
    as_path(name, argument)
    return str(name)  # as it was typed, since it becomes the ad's id
