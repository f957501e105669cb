"""Read what people have coded, from tables as they save them. docs/counting.md lists the forms.

M coded ads, K codes.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import CoattError
from ..labels.ad_tables import rows_by_ad
from ..store.reader import Store
from ..tables import Source, some_of
from .coded_rows import BLANK, NO, SKIPPED, YES, Draw, RowReader
from .own_codes import Code, by_choice
from .votes import Coded

log = logging.getLogger(__name__)
_HARMLESS_GAPS = 0.03  # of the coded rows
_ADS_TO_EXPECT_A_NO = 10


class Verdicts(NamedTuple):
    rows: np.ndarray  # M, of the store, in rising order
    yeses: np.ndarray  # M x K: how many coders gave the code
    answers: np.ndarray  # M x K: how many said yes or no
    draws: np.ndarray  # M: a `Draw`
    doubt: str = ""  # why ads with no code may be missing from them, which would make every share too high

    @property
    def shares(self) -> np.ndarray:
        """Of the coders who gave the code; NaN where nobody said."""
        return np.divide(self.yeses, self.answers, out=np.full(self.yeses.shape, np.nan), where=self.answers > 0)

    def coded(self, codes: Sequence[int]) -> Coded:
        shares = np.nan_to_num(self.shares[:, codes])
        return Coded(shares, shares, self.answers[:, codes] > 0)


def nothing_coded(codes: int) -> Verdicts:
    return Verdicts(np.zeros(0, int), np.zeros((0, codes), int), np.zeros((0, codes), int), np.zeros(0, int))


class _Work(NamedTuple):
    """One coder's part of one file or sheet."""

    name: str  # for messages
    ads: list[str]
    cells: np.ndarray  # ads x K


def read_coded(sources: Sequence[Source], codes: Sequence[Code], store: Store) -> Verdicts:
    """A coder is named by the column coder, or else is a file or sheet."""
    cells: dict[tuple[str, str], dict[int, np.ndarray]] = defaultdict(dict)  # by sheet and coder, then by ad
    draws: dict[int, Draw] = defaultdict(lambda: Draw.UNMARKED)
    for source in sources:
        reader = RowReader(codes)
        for ad, row in rows_by_ad(source, store, {code.key for code in codes}):
            coder, draw, said = reader.read(row)
            _merge(cells[row.sheet, coder], ad, said, row.where, codes)
            draws[ad] = max(draws[ad], draw)
        reader.report(source)
    by_coder: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    doubts = [""]
    for (sheet, coder), by_ad in cells.items():
        name = f"{sheet} (coder {coder})" if coder else sheet
        work = _Work(name, [store.ids[ad] for ad in by_ad], np.stack(list(by_ad.values())))
        doubts.append(_doubt(work, codes))
        for ad, said in zip(by_ad, _settled(work, codes), strict=True):
            _merge(by_coder[coder or sheet], ad, said, f"{name}, ad {store.ids[ad]}", codes)
    return _counted(list(by_coder.values()), draws, sources, codes)._replace(doubt=max(doubts))


def _doubt(work: _Work, codes: Sequence[Code]) -> str:
    """A coder who only ticks leaves no trace on an ad that has no code. Blank rows at the end were not reached."""
    begun = np.flatnonzero((work.cells > BLANK).any(1))
    passed = begun[-1] + 1 - len(begun) if len(begun) else 0
    if (work.cells == NO).any() or any(code.choice for code in codes) or passed <= _HARMLESS_GAPS * len(begun):
        return ""
    return (
        f"{work.name} has {passed} blank rows among its ticked ones, and the shares depend on what they mean. "
        "Write 0 in one cell where no code applies, and delete the rows that were not coded."
    )


def _merge(by_ad: dict[int, np.ndarray], ad: int, said: np.ndarray, where: str, codes: Sequence[Code]) -> None:
    before = by_ad.get(ad, said)
    if (clash := (np.minimum(before, said) == NO) & (np.maximum(before, said) == YES)).any():
        raise CoattError(
            f"{where} contradicts an earlier row on {codes[clash.argmax()].name}. "
            "If the rows are by different people, name them in a column called coder."
        )
    by_ad[ad] = np.maximum(before, said)


def _settled(work: _Work, codes: Sequence[Code]) -> np.ndarray:
    """The cells, with each blank that means no made a no."""
    cells = work.cells.copy()
    begun = cells.max(1) > BLANK
    if not begun.all():
        blank = [ad for ad, is_begun in zip(work.ads, begun, strict=True) if not is_begun]
        log.warning(
            "Blank rows of %s, which count as not coded: %d (%s). If no code applies to an ad, write 0 in one cell.",
            *(work.name, len(blank), some_of(blank)),
        )
    for choice, places in by_choice(codes).items():
        names, own = [codes[at].name for at in places], work._replace(cells=cells[:, places])
        cells[:, places] = _one_choice(own, names) if choice else _overlapping(own, names, begun)
    return cells


def _one_choice(work: _Work, names: Sequence[str]) -> np.ndarray:
    chosen = work.cells == YES
    if (several := chosen.sum(1) > 1).any():
        both = " and ".join(np.array(names)[chosen[several.argmax()]])
        raise CoattError(f"{work.name} gives {work.ads[several.argmax()]} {both}, which are one choice. Keep one.")
    if (none := (work.cells == NO).all(1)).any():
        raise CoattError(
            f"{work.name} gives {work.ads[none.argmax()]} none of {some_of(names)}, which are one choice. "
            "Add a code for the rest, such as other."
        )
    return np.where(chosen.any(1)[:, None], np.where(chosen, YES, NO), BLANK)


def _overlapping(work: _Work, names: Sequence[str], begun: np.ndarray) -> np.ndarray:
    """A coder either ticks what applies, or writes out each no, as a row with both a yes and a no shows."""
    yeses, noes, blanks = work.cells == YES, work.cells == NO, (work.cells == BLANK) & begun[:, None]
    if not (yeses.any(1) & noes.any(1)).any():
        # Where there are written noes too, a column with nothing in it may not have been reached.
        is_reached = (work.cells > BLANK).any(0) | ~noes.any()
        cells = np.where(blanks & is_reached, NO, work.cells)
        if (unclear := yeses.any(0) & ~(cells == NO).any(0) & ~begun.all()).any():
            raise CoattError(
                f"{work.name} has only yeses and blank rows for {names[unclear.argmax()]}, so an ad that lacks it "
                "cannot be told from one that was not coded. Write 0 for no."
            )
        if (blanks & is_reached).any():
            lacking = "" if noes.any() else " Every one has some code, so if others had none, add them with a 0."
            log.warning(
                "%s only marks what applies, so in its %d coded ads all else is a no.%s",
                work.name,
                begun.sum(),
                lacking,
            )
        return cells
    if (unclear := noes.sum(0) < np.minimum(yeses.sum(0), blanks.sum(0))).any():
        at = unclear.argmax()
        raise CoattError(
            f"{work.name} writes out its noes, but {names[at]} has {yeses[:, at].sum()} yeses, "
            f"{noes[:, at].sum()} noes and {blanks[:, at].sum()} blanks. Fill those with 0 for no, or ? for not coded."
        )
    if (partly := blanks & (work.cells > SKIPPED).any(0)).any():
        named = some_of([name for name, has in zip(names, partly.any(0), strict=True) if has])
        log.warning(
            "%s writes out its noes, so %d blank cells count as not coded (%s).", work.name, partly.sum(), named
        )
    return work.cells


def _counted(
    coders: Sequence[dict[int, np.ndarray]], draws: dict[int, Draw], sources: Sequence[Source], codes: Sequence[Code]
) -> Verdicts:
    rows = np.array(sorted({ad for by_ad in coders for ad, said in by_ad.items() if (said > SKIPPED).any()}), int)
    if not len(rows):
        raise CoattError(f"No ad is coded in {some_of(list(map(str, sources)))} yet. Fill in 1 or 0, yes or no, or x.")
    place = {ad: at for at, ad in enumerate(rows.tolist())}
    yeses, answers = np.zeros((2, len(rows), len(codes)), int)
    for by_ad in coders:
        for ad in by_ad.keys() & place.keys():
            yeses[place[ad]] += by_ad[ad] == YES
            answers[place[ad]] += by_ad[ad] > SKIPPED
    most = answers.sum(0).max()
    always = [code.name for code, count in zip(codes, yeses.sum(0), strict=True) if count == most]
    if always and most >= _ADS_TO_EXPECT_A_NO:
        log.warning("Every coded ad has %s. Ads without a code must be listed too.", some_of(always))
    if unused := [codes[at].name for at in np.flatnonzero(answers.sum(0) == 0).tolist()]:
        log.warning("No ad is coded for %s, so only the description counts there.", some_of(unused))
    return Verdicts(rows, yeses, answers, np.array([draws[ad] for ad in place]))
