"""Say what each ad wants, with nothing from the user."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from ...data.codes.codebooks import SENTIMENTS, TOPICS
from ...data.codes.coder import Coder, probable_codes
from ...data.codes.plain_pictures import are_ads
from ...data.shipped.weights import Shipped
from ...data.store.ads import Ads, Rows
from ...data.text.spaces import Embedder
from ...data.writing import phrasing
from ...data.writing.catalogue import Catalogue
from ...train.writing.writer import Writer
from .ad_source import Chosen

_ADS_AT_ONCE = 256


class Description(NamedTuple):
    image: str
    statement: str | None
    action: str | None
    reason: str | None
    brand: str | None
    quote: str | None
    topic: str | None
    sentiments: list[str]
    symbols: list[str]


class Describer:
    def __init__(self, catalogue: Catalogue, shipped: Shipped, embedder: Embedder) -> None:
        self.catalogue, self._writer = catalogue, Writer(catalogue, shipped, embedder)
        self._topics, self._sentiments = (book.coder(shipped, embedder) for book in (TOPICS, SENTIMENTS))
        self._like_an_ad = shipped.arrays("plain").get("ad")
        self._numpys_threads = ThreadpoolController().select(internal_api="openblas")

    def frames(self, chosen: Chosen, symbols: Coder) -> Iterator[pd.DataFrame]:
        """A few hundred ads at a time. There is always one frame."""
        with tqdm(desc="Describing", total=len(chosen.rows), unit=" ads", delay=2, mininterval=1, leave=False) as bar:
            for start in range(0, len(chosen.rows) or 1, _ADS_AT_ONCE):
                rows = chosen.rows[start : start + _ADS_AT_ONCE]
                with self._numpys_threads.limit(limits=1):  # while they wait for work, they would stall torch's
                    described = self._describe(chosen.ads, rows, symbols)
                yield pd.DataFrame(described, columns=Description._fields, dtype=object)
                bar.update(len(rows))

    def _describe(self, ads: Ads, rows: np.ndarray, symbols: Coder) -> list[Description]:
        real = rows[are_ads(ads, rows, self._like_an_ad)] if len(rows) else rows
        found = dict(zip(real.tolist(), self._of_real_ads(ads, real, symbols), strict=True)) if len(real) else {}
        return [
            found.get(row) or Description(ads.ids[row], None, None, None, None, None, None, [], [])
            for row in rows.tolist()
        ]

    def _of_real_ads(self, ads: Ads, rows: Rows, symbols: Coder) -> Iterator[Description]:
        topics = [self._topics.names[best] for best in self._topics.score_rows(ads, rows).argmax(1)]
        felt, used = (probable_codes(coder.names, coder.score_rows(ads, rows)) for coder in (self._sentiments, symbols))
        for at, written in enumerate(self._writer.write(ads, rows)):
            statement = phrasing.statement(written.action, written.reason)
            yield Description(ads.ids[rows[at]], statement, *written, topics[at], felt[at], used[at])
