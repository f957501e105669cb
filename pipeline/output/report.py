"""The HTML report: what a store's ads want, or some chosen ads in full. Its words are in templates/report.html."""

import re
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...data.errors import CoattError
from ...data.files import checksum, publish
from ...data.sample import is_sample
from ..ask import overview, shares
from ..ask.ad_source import AdSource, Chosen
from ..ask.coding import Coding
from ..ask.collection import Collection, Filters
from ..ask.portrait import Portrait, portraits
from ..ask.resources import Resources
from ..ask.surveys import Book
from .attention_figure import attention_figure
from .collected_warnings import collected_warnings
from .destinations import FIGURE, REPORT, require_destination
from .markup import render
from .share_chart import method_in_words

FIGURE_FORMATS = ("png", "svg", "pdf")
_UNSAFE = re.compile(r"[^\w.-]+")
_LONGEST_NAME = 60


class Entry(NamedTuple):
    portrait: Portrait
    picture: Image.Image | None


class Report:
    def __init__(
        self, out: Path, resources: Resources, source: AdSource, statements: Sequence[str], figures: str
    ) -> None:
        self.out, self.folder = out, out.with_name(f"{out.stem}-figures")
        self.resources, self.source, self.statements = resources, source, statements
        if figures not in FIGURE_FORMATS:
            raise CoattError(f"figures must be one of {', '.join(FIGURE_FORMATS)}, not {figures!r}.")
        self.figure_format = figures
        require_destination(out, REPORT)
        require_destination(self.folder / f"{uuid.uuid4()}.{figures}", FIGURE)

    def write_ads(self, ads: Chosen, coding: Coding | None) -> None:
        self._write(ads.ids, self._entries(ads, coding), [], tallies={}, shares=None, mistakes=None)

    def write_overview(self, collection: Collection, book: Book | None, top: int) -> None:
        store, coding = collection.store, book and collection.coding(book)
        everything, mistakes = collection.select(Filters(), book), overview.mistakes(self.resources)
        wrong = list(mistakes.labels)[: top // 3]
        clearest = [row for row in overview.examples(self.resources, everything, top) if row not in wrong]
        examples, worst = (
            self._entries(Chosen(store, np.array(rows, int)), coding) for rows in (clearest[: top - len(wrong)], wrong)
        )
        tallies = {tally.key: tally for tally in (overview.actions(self.resources), *everything.tallies)}
        counted = self._shares(coding) if coding and len(coding.verdicts.rows) else None
        self._write(store.ids, examples, worst, tallies=tallies, shares=counted, mistakes=mistakes)

    def _shares(self, coding: Coding) -> dict[str, object]:
        counting = shares.Counting()
        with collected_warnings() as warnings:
            table = shares.shares(self.resources, coding, list(shares.groups_of(self.resources, counting)), False)
        is_doubtful = any(warning.startswith(shares.NOT_RANDOM) for warning in warnings)
        return {"table": table, "method": method_in_words(table, counting), "is_doubtful": is_doubtful}

    def _entries(self, ads: Chosen, coding: Coding | None) -> list[Entry]:
        found = portraits(self.resources, ads, self.statements, coding)
        return [Entry(one, self.source.picture(ads.ads, row)) for row, one in zip(ads.rows, found, strict=True)]

    def _write(self, ids: Sequence[str], examples: list[Entry], worst: list[Entry], **sections: object) -> None:
        entries = [*examples, *worst]
        names = _file_names([portrait.description.image for portrait, _ in entries])
        paths = [self.folder / f"{name}.{self.figure_format}" for name in names]
        for path in paths:
            require_destination(path, FIGURE)
        for path, (portrait, picture) in zip(paths, entries, strict=True):
            publish(path, attention_figure(replace(portrait.explanation, picture=picture), self.figure_format))
        about = {"count": len(ids), "model": self.resources.model.title, "is_sample": is_sample(ids)}
        about["collection"] = Path(store.origin.images).name if (store := self.resources.store) else ""
        publish(self.out, render("report.html", examples=examples, worst=worst, **about, **sections))


def _file_names(ads: Sequence[str]) -> list[str]:
    """cars/red.jpg becomes cars_red.jpg. Where that loses too much to tell two apart, a checksum follows."""
    names = [_UNSAFE.sub("_", ad)[-_LONGEST_NAME:].lstrip(".-") for ad in ads]
    counts = Counter(name.casefold() for name in names)
    return [
        name if counts[name.casefold()] == 1 else f"{name}-{checksum(ad.encode(errors='replace'))[:6]}"
        for ad, name in zip(ads, names, strict=True)
    ]
