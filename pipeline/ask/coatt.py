"""Ask questions about ads. Every answer is a pandas frame, keyed by the user's own paths."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...data.codes.symbols import Symbol
from ...data.errors import CoattError
from ...data.labels.candidates import read_candidates
from ...data.labels.statements import checked, words
from ...data.tables import read_list
from .ad_source import Chosen, Names
from .resources import Context

if TYPE_CHECKING:
    from .explanation import Explanation

_FROM_BANK = 3


class Coatt(Context):
    """A store, a trained model, both or neither.

    Image files go through the networks of the store or the model, and otherwise through `networks`.
    `images` is the folder of the store's images, for when it has moved. In every method, `images`
    names files or ids in the store; without it, the question is about the whole store.
    """

    def rank(
        self,
        statements: Sequence[str] | str | None = None,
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
        from ...train.scoring import score_all, score_lists

        if candidates:
            if statements or images or bank:
                raise CoattError("--candidates goes with --feats alone. Leave out the image, statements and --bank.")
            store = self.require_store()
            lists, spelling = read_candidates(Path(candidates), store.matcher())
            ids, texts = [spelling[ad] for ad in lists], [entry.statements for entry in lists.values()]
            scores: Any = score_lists(self.trained.model, store, [store.row_of[ad] for ad in lists], texts)
        else:
            if not (shared := self._statements(statements, bank)):
                raise CoattError("There is nothing to rank. Give statements, --bank FILE or a trained --model.")
            ads, top = self.choose(images), top or (None if statements else _FROM_BANK)
            ids, texts, scores = ads.ids, [shared] * len(ads.rows), score_all(self.trained.model, *ads, shared)
        records, index, start = [], [], 0
        for ad, listed, found in zip(ids, texts, scores, strict=True):
            order = np.argsort(-found, kind="stable")[:top].tolist()
            records += [(ad, place, float(found[at]), listed[at]) for place, at in enumerate(order, 1)]
            index += [start + at for at in order]
            start += len(listed)
        return pd.DataFrame(records, index, ["image", "rank", "score", "statement"])

    def symbols(self, images: Names = None, *, top: int | None = None, bank: Path | str | None = None) -> pd.DataFrame:
        """image, symbol, score; strongest first for each ad. `bank` adds the ad's best statement from that file."""
        ads = self.choose(images, regions=bool(bank))
        names, scores = self.symbol_scores(ads)
        order = np.argsort(-scores, axis=1, kind="stable")[:, :top]
        at = np.arange(len(order)).repeat(order.shape[1])
        return self._symbol_table(ads, names, scores, at, order.ravel(), bank)

    def ads_with(
        self,
        symbols: Sequence[str | Symbol] | str,
        images: Names = None,
        *,
        top: int | None = None,
        bank: Path | str | None = None,
    ) -> pd.DataFrame:
        """image, symbol, score, printed_text; strongest first for each symbol, which may be any word."""
        wanted = [
            Symbol(symbol) if isinstance(symbol, str) else symbol
            for symbol in ([symbols] if isinstance(symbols, str) else symbols)
        ]
        ads = self.choose(images, regions=bool(bank))
        names, scores = self.symbol_scores(ads, wanted)
        order = np.argsort(-scores.T, axis=1, kind="stable")[:, :top]
        table = self._symbol_table(
            ads, names, scores, order.ravel(), np.arange(len(names)).repeat(order.shape[1]), bank
        )
        return table.assign(printed_text=_printed(ads.ads, ads.rows[order.ravel()]))

    def search(self, query: str | None = None, *, like: Path | str | None = None, top: int = 10) -> pd.DataFrame:
        """image, score, printed_text: the store's best ads for a sentence, or those most `like` an ad."""
        from ...train.models.plus import Plus
        from . import search

        store = self.require_store()
        if like and not query:
            example = self.choose(like, regions=False)
            rows, scores = search.by_example(store, example.ads, example.rows[0], top)
        elif query and words(checked(query, "The query")) and not like:
            model = self.trained.model if isinstance(self.trained.model, Plus) else self.untrained().model
            rows, scores = search.by_sentence(store, model, query, top)  # type: ignore[arg-type]
        else:
            raise CoattError("Search needs either a sentence or --like with an ad.")
        return pd.DataFrame(
            {"image": [store.ids[row] for row in rows], "score": scores, "printed_text": _printed(store, rows)}
        )

    def explain(
        self, image: Path | str, statements: Sequence[str] | None = None, *, bank: Path | str | None = None
    ) -> "Explanation":
        """Where the model looked in one ad, and each cue's part in each statement's score."""
        from .explanation import explain_ad

        ads = self.choose(image)
        return explain_ad(self, ads.ads, ads.rows[0], self._statements(statements, bank))

    def report(
        self,
        out: Path | str,
        images: Names = None,
        statements: Sequence[str] | None = None,
        *,
        bank: Path | str | None = None,
        top: int = 12,
    ) -> None:
        """Write one self-contained HTML file, and its figures as PNG in `<name>-figures` beside it."""
        from ..output.report import write_report

        if Path(out).suffix.lower() not in (".html", ".htm"):
            raise CoattError(f"The report is a web page. End --out in .html, unlike {out}.")
        write_report(
            self, Path(out), self.choose(images), self._statements(statements, bank), top, overview=images is None
        )

    def _statements(self, given: Sequence[str] | str | None, bank: Path | str | None) -> list[str]:
        if given and bank:
            raise CoattError("Give statements or --bank, not both.")
        if bank:
            return list(
                dict.fromkeys(checked(row["statement"], where) for where, row in read_list(Path(bank), "statement"))
            )
        if not given:
            return self.trained.bank if self.is_trained else []
        texts = [
            checked(text, f"Statement {at}") for at, text in enumerate([given] if isinstance(given, str) else given, 1)
        ]
        if blank := [at for at, text in enumerate(texts, 1) if not text.strip()]:
            raise CoattError(f"Statement {blank[0]} is empty. Write it, or leave it out.")
        return texts

    def _symbol_table(
        self,
        ads: Chosen,
        names: Sequence[str],
        scores: np.ndarray,
        at: np.ndarray,
        symbol: np.ndarray,
        bank: Path | str | None,
    ) -> pd.DataFrame:
        columns = {"image": pd.Index(ads.ids)[at], "symbol": pd.Index(names)[symbol], "score": scores[at, symbol]}
        if bank:
            from ...train.scoring import score_all

            if not (texts := self._statements(None, bank)):
                raise CoattError(f"{bank} holds no statements. Write one a line.")
            distinct, place = np.unique(at, return_inverse=True)
            best = [found.argmax() for found in score_all(self.trained.model, ads.ads, ads.rows[distinct], texts)]
            columns["statement"] = pd.Index(texts)[best][place]
        return pd.DataFrame(columns)


def _printed(ads: Any, rows: np.ndarray) -> list[str]:
    return [ads.printed(row).replace("\n", " ") for row in rows]
