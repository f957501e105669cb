"""The HTML report: chosen ads in full and, for a store, its symbols and the model's worst mistakes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...data.files import publish
from ...data.labels.statements import identity
from ...data.sample import is_sample
from ...data.store.reader import Store
from ...train.metrics import true_ranks
from ...train.model import Model
from ...train.scoring import score_all
from ..ask.ad_source import AdSource, Chosen
from ..ask.explanation import Explanation, explain_ad
from ..ask.resources import Resources
from ..ask.symbols import known_symbols
from .attention_figure import attention_figure
from .destinations import PLOT, REPORT, require_destination
from .markup import parts

_SYMBOLS, _EXAMPLES = 8, 4
_JUDGED_ADS = 200
_FIGURE_NAME = re.compile(r"ad-\d+\.png")


class Entry(NamedTuple):
    explanation: Explanation
    figure: bytes
    annotated: Sequence[str]
    remark: str
    metadata: Mapping[str, str]


class Section(NamedTuple):
    heading: str
    note: str
    entries: list[Entry]


class CommonSymbol(NamedTuple):
    name: str
    ads: int  # in which it is the strongest
    examples: list[tuple[str, Image.Image | None, float]]  # the id, the picture and the score


class Mistakes(NamedTuple):
    ranks: dict[int, int]  # by row, worst first: the place of the ad's best true statement
    statements: list[str]  # that each ad ranked
    method: str


class Report:
    def __init__(self, out: Path, resources: Resources, source: AdSource) -> None:
        self.out, self.folder = out, out.with_name(f"{out.stem}-figures")
        self.resources, self.source = resources, source
        require_destination(out, REPORT)
        for path in (self.folder / "ad-001.png", *self._earlier_figures()):
            require_destination(path, PLOT)

    def write_ads(self, ads: Chosen, statements: Sequence[str]) -> None:
        self._write(ads, "", [], [Section("Ads", "", [self._entry(ads, row, statements) for row in ads.rows])])

    def write_overview(self, ads: Chosen, statements: Sequence[str], top: int) -> None:
        store = self.resources.require_store()
        symbols, clearest = self._common_symbols(ads)
        ranks, pool, method = _mistakes(self.resources.model, store)
        remark = "Its best true statement came in place {}. Annotated: {}"
        worst = [
            self._entry(ads, row, pool, remark.format(rank, " / ".join(store.annotations.statements[store.ids[row]])))
            for row, rank in list(ranks.items())[: top // 3]
        ]
        examples = [self._entry(ads, row, statements or pool) for row in clearest[: top - len(worst)]]
        notes = "" if worst else f" {method}"
        if is_sample(store.ids):
            notes += " These ads are synthetic. Their artwork is by OpenMoji, under CC BY-SA 4.0."
        self._write(
            ads, notes, symbols, [Section("Example ads", "", examples), Section("The worst mistakes", method, worst)]
        )

    def _entry(self, ads: Chosen, row: int, statements: Sequence[str], remark: str = "") -> Entry:
        explanation = explain_ad(self.resources.model, self.source, ads.ads, row, statements)
        annotated = ads.ads.annotations.statements.get(explanation.image, []) if isinstance(ads.ads, Store) else []
        metadata = self.resources.metadata.of(explanation.image) if self.resources.metadata else {}
        return Entry(explanation, attention_figure(explanation), annotated, remark, metadata)

    def _common_symbols(self, ads: Chosen) -> tuple[list[CommonSymbol], list[int]]:
        """The commonest symbols; and the rows of each symbol's clearest ad, then of each one's next, and so on."""
        names, scores = known_symbols(self.resources, ads)
        strongest = scores.argmax(1)
        counts = np.bincount(strongest)
        common, clearest = [], []
        for order, symbol in enumerate(np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]):
            rows = np.flatnonzero(strongest == symbol)
            rows = rows[np.argsort(-scores[rows, symbol], kind="stable")]
            clearest += [(place, order, row) for place, row in enumerate(rows)]
            if order < _SYMBOLS:
                shown = [
                    (ads.ads.ids[row], self.source.picture(ads.ads, row), scores[row, symbol])
                    for row in rows[:_EXAMPLES]
                ]
                common.append(CommonSymbol(names[symbol], int(counts[symbol]), shown))
        return common, [int(row) for *_, row in sorted(clearest)]

    def _earlier_figures(self) -> list[Path]:
        return [path for path in self.folder.glob("*.png") if _FIGURE_NAME.fullmatch(path.name)]

    def _write(self, ads: Chosen, notes: str, symbols: list[CommonSymbol], sections: list[Section]) -> None:
        entries = (entry for section in sections for entry in section.entries)
        figures = {self.folder / f"ad-{at:03}.png": entry.figure for at, entry in enumerate(entries, 1)}
        for path, figure in figures.items():
            publish(path, figure)
        for path in set(self._earlier_figures()) - figures.keys():
            path.unlink()
        about = f"Model: {self.resources.model.title}. Ads: {len(ads.rows)}.{notes}"
        publish(self.out, str(parts().page("What these ads say", about, symbols, sections)).lstrip())


def _mistakes(model: Model, store: Store) -> Mistakes:
    """Annotated ads that ranked another ad's statement first. Unseen ones, where there are any."""
    said = store.annotations.statements
    rows = np.array([row for row, ad in enumerate(store.ids) if ad in said], int)
    if not len(rows):
        return Mistakes({}, [], "")
    unseen = rows[~model.has_seen(store)[rows]]
    rows = np.random.default_rng(0).permutation(unseen if len(unseen) > 1 else rows)[:_JUDGED_ADS]
    pool = sorted({text for row in rows for text in said[store.ids[row]]})
    keys = np.array(list(map(identity, pool)))
    marks = (np.isin(keys, list(map(identity, said[store.ids[row]]))) for row in rows)
    scores = score_all(model.ranker, store, rows, pool)
    ranks = [int(true_ranks(found, true)[0]) for found, true in zip(scores, marks, strict=True)]
    method = f"{len(rows)} annotated ads each ranked all {len(pool)} of their statements."
    method += f" {ranks.count(1)} put one of their own first."
    if len(unseen) <= 1 and model.is_trained:
        method += " The model learned from these ads, so it will do worse on new ones."
    worst_first = sorted(zip(ranks, rows.tolist(), strict=True), reverse=True)
    return Mistakes({row: rank for rank, row in worst_first if rank > 1}, pool, method)
