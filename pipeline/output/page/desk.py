"""A coder's desk: which ad comes next, where the answers go, and what follows from them.

After each answer a thread fits the model again, so the coder never waits for that while ads are in hand.
"""

import os
import threading
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ....data.codes.answers import Answer, Answers, Marks
from ....data.errors import CoattError
from ....data.files import checksum
from ...ask.coatt import Coatt
from ...ask.collection import Filters
from ...ask.next_ads import MOST_ADS, AllCoded
from ...ask.surveys import Book
from ..collected_warnings import collected_warnings

RANDOM, HARD, CHOSEN = "random", "hard", "chosen"
_IN_HAND = 24


class Offer(NamedTuple):
    """An ad to code."""

    ad: str
    sample: str
    probabilities: dict[str, float]


class Progress(NamedTuple):
    agreement: pd.DataFrame | None = None
    shares: pd.DataFrame | None = None
    warnings: tuple[str, ...] = ()


class Desk:
    def __init__(self, coatt: Coatt, book: Book, path: Path | None) -> None:
        assert coatt.store
        name = book.codebook.stem if isinstance(book.codebook, Path) else book.codebook
        path = (path or coatt.store.path.with_name(f"{coatt.store.path.stem}-{name}-coded.csv")).absolute()
        self.coatt, self.codes = coatt, coatt.codes_of(book)
        self.fingerprint = checksum(repr(self.codes).encode())
        self.answers = Answers(path, self.codes)
        self._others = book._replace(coded=tuple(table for table in book.coded if not _is_same_file(table, path)))
        self.has_other_coders = bool(self._others.coded)
        self._offers: dict[str, Offer] = {}
        self._samples: dict[str, str] = {}  # of all ads that were ever offered
        self._progress: tuple[object, Progress] = None, Progress()
        self._offering, self._following, self._is_due = threading.Lock(), threading.Lock(), threading.Event()
        threading.Thread(target=self._follow_answers, daemon=True).start()

    @property
    def book(self) -> Book:
        """With the page's own answers, once there are any."""
        if all(answer.is_skipped for answer in self.answers.by_ad().values()):
            return self._others
        return self._others._replace(coded=(*self._others.coded, self.answers.path))

    def next_offer(self) -> Offer | None:
        """Random and hard ads come in turns. None if every ad has been seen."""
        answered = self.answers.by_ad()
        if not self._offers.keys() - answered.keys():
            self._renew_offers()
        samples = [answer.sample for answer in answered.values()]
        due = HARD if samples.count(HARD) < samples.count(RANDOM) else RANDOM
        offers = [offer for ad, offer in self._offers.items() if ad not in answered]
        return min(offers, key=lambda offer: offer.sample != due, default=None)

    def offer_of(self, ad: str) -> Offer:
        """An ad that the coder picked is no part of the random sample."""
        if not self._samples:
            self._renew_offers()
        answer = self.answers.by_ad().get(ad)
        probabilities = self._offers[ad].probabilities if ad in self._offers else self._probabilities([ad])[ad]
        return Offer(ad, answer.sample if answer else self._samples.get(ad, CHOSEN), probabilities)

    def save(self, ad: str, sample: str, marks: Marks) -> None:
        self.answers.save(ad, Answer(sample, marks))
        self._is_due.set()

    def progress(self) -> Progress:
        """As of the last answer. It waits until that is known."""
        with self._following:
            book = self.book
            if (stamp := book.stamp()) != self._progress[0]:
                self._progress = stamp, self._measured(book) if book.coded else Progress()
            return self._progress[1]

    def _measured(self, book: Book) -> Progress:
        codebook, coded, one_choice = book
        agreement = self.coatt.check(codebook, coded, one_choice=one_choice)  # its table shows what it warns of
        with collected_warnings() as warnings:
            shares = self.coatt.shares(codebook, coded=coded, one_choice=one_choice)
        return Progress(agreement, shares, tuple(warnings))

    def _follow_answers(self) -> None:
        while self._is_due.wait():
            self._is_due.clear()
            try:
                self._renew_offers()
                self.coatt.select(Filters(), self.book)
            except CoattError:  # the next view meets it again, and shows it
                continue

    def _renew_offers(self) -> None:
        with self._offering:
            answered, (codebook, coded, one_choice) = self.answers.by_ad(), self.book
            count = min(_IN_HAND + 2 * sum(answer.is_skipped for answer in answered.values()), MOST_ADS)
            try:
                table = self.coatt.next_to_code(codebook, count, coded=coded, one_choice=one_choice)
            except AllCoded:
                self._offers = {}
                return
            samples = {
                ad: sample for ad, sample in zip(table.image, table["sample"], strict=True) if ad not in answered
            }
            probabilities = self._probabilities(list(samples))
            self._samples |= samples
            self._offers = {ad: Offer(ad, sample, probabilities[ad]) for ad, sample in samples.items()}

    def _probabilities(self, ads: list[str]) -> dict[str, dict[str, float]]:
        table = self.coatt.suggestions(self.coatt.stored(ads), self.book)
        return {
            ad: dict(zip(table.columns, row, strict=True))
            for ad, row in zip(ads, table.to_numpy().tolist(), strict=True)
        }


def _is_same_file(table: object, path: Path) -> bool:
    return isinstance(table, Path) and path.exists() and os.path.samefile(table, path)
