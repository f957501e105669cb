"""Find ads in a store. Every ad is scored, from the store's index alone, so the order does not depend on the count."""

import logging
import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.codes.own_codes import Code, own_coder
from ...data.errors import CoattError
from ...data.labels.statements import checked, words
from ...data.store.ads import embeddings, similarities
from ...data.store.reader import Store
from ...data.text.print_index import printed_words
from ...data.text.spaces import Pair, Vectors, embed
from ...train.models.searcher import Searcher
from .ad_source import Chosen
from .resources import Resources
from .slips import require_text

log = logging.getLogger(__name__)
_LIKE_TEXT_WEIGHT = 0.15  # the printed text's, beside the picture's, between two ads
_CENTRING = 0.6  # of the mean statement. Taken off a query, it holds back the ads that suit any.
_EXCLUDED_FROM = 0.03  # a probability
_FITS_FROM = 6.0  # a score; docs/page.md says what it keeps
_MEANINGLESS_FROM, _COMMON_FROM = 0.91, 0.001  # a cosine with texts that say nothing; a word's frequency
_WITHOUT = re.compile(r"(?i)(.*?)(?:^|,? )(?:without|with no|but no|but not|except(?: for)?) (.+)")
_MEANT_AS_IT_STANDS = re.compile(r'(?i)\b(?:should|because)\b|["“”]')  # a statement, or a quotation
_ARTICLE = re.compile(r"(?i)^(?:an?|the|any) ")


class Question(NamedTuple):
    sentence: str | None
    example: Chosen | None
    printed: str | None
    excluded: list[str]


class Scored(NamedTuple):
    """For each ad."""

    scores: np.ndarray
    is_listed: np.ndarray  # false for a subject that the sentence leaves out
    fits: np.ndarray  # whether the score is high enough to say so


def require_question(
    store: Store, sentence: str | None, has_example: bool, printed: str | None, excluded: list[str]
) -> None:
    if (sentence is not None and has_example) or (
        sentence is None and printed is None and not (has_example or excluded)
    ):
        raise CoattError("Search needs either a sentence or --like with an ad; or else --printed or --not.")
    if sentence is not None:
        require_subject(sentence, "The query")
        require_text(
            sentence, "a sentence", store, f"For ads like it, give --like {sentence}.", "Give the sentence itself."
        )
    for subject in excluded:
        require_subject(subject, "--not")
    if printed is not None and not printed_words(checked(printed, "--printed")):
        raise CoattError(f"--printed needs a word or a number, and {printed[:40]!r} has none.")


def require_subject(text: str, where: str) -> None:
    if not words(checked(text, where)) and not any(map(_is_emoji, text)):
        raise CoattError(f"{where} needs a word or an emoji, and {text[:40]!r} has none.")


def find(resources: Resources, question: Question, top: int | None) -> pd.DataFrame:
    store, (sentence, example, printed, excluded) = resources.require_store(), question
    scores, is_listed = np.zeros(len(store), np.float32), np.ones(len(store), bool)
    if sentence:
        scores, is_listed, _ = by_sentence(resources, sentence)
    elif example:
        scores = _by_example(resources, example)
    elif printed:
        scores = resources.print_index.printing(printed).astype(np.float32)
    if printed:
        if store.networks.is_light:
            log.warning("%s has only the larger print, since it was made with --preset light.", store.name)
        is_listed &= resources.print_index.printing_all(printed)
    for subject in excluded:
        chances = _chances_of(resources, subject)
        is_listed &= chances < _EXCLUDED_FROM
        scores = scores if sentence or example or printed else scores - chances
    return _best(store, scores, np.flatnonzero(is_listed), top)


def by_sentence(resources: Resources, sentence: str) -> Scored:
    """Those that print the sentence word for word come first."""
    is_verbatim = resources.print_index.printing(sentence)
    is_listed = np.ones_like(is_verbatim)
    if not _MEANT_AS_IT_STANDS.search(sentence) and (parts := _WITHOUT.fullmatch(sentence)):
        sentence, subject = parts[1] or "an ad", parts[2]
        log.warning(
            'Searching for "%s", and leaving out ads with "%s". Quotation marks keep it whole.', sentence, subject
        )
        is_listed = is_verbatim | (_chances_of(resources, subject) < _EXCLUDED_FROM)
    store, searcher = resources.require_store(), _searcher(resources)
    directions = searcher.directions(_query(resources, sentence))
    scores = similarities(store, directions)
    scores += searcher.gain_of_words * resources.print_index.likeness(sentence, searcher.rarity)
    # For other encoders than the shipped weights', it is not known how high a score must be.
    is_high = scores >= _FITS_FROM if resources.shipped.arrays("pictures") else np.ones_like(is_verbatim)
    fits = is_listed & (is_verbatim | (is_high & has_a_meaning(resources, sentence)))
    return Scored(scores + is_verbatim * (np.ptp(scores) + 1), is_listed, fits)


def _query(resources: Resources, sentence: str) -> Vectors:
    query = embed(resources.embedder, [_emoji_named(sentence)]).map(lambda rows: rows[0].astype(np.float32))
    if mean := resources.shipped.arrays("search"):
        return Pair(query.picture - _CENTRING * mean["picture"], query.text - _CENTRING * mean["text"])
    return query


def has_a_meaning(resources: Resources, text: str) -> bool:
    """The encoder reads nonsense as if it were an empty text, which suits every ad a little."""
    pictures = resources.shipped.arrays("pictures")
    if not pictures or any(resources.embedder.word_frequency(word) > _COMMON_FROM for word in words(text)):
        return True
    return bool(resources.embedder.in_picture_space([_emoji_named(text)])[0] @ pictures["vague"] < _MEANINGLESS_FROM)


def _searcher(resources: Resources) -> Searcher:
    if resources.trained:
        if searcher := resources.trained.ranker.searcher():
            return searcher
        log.warning(
            "Search does not use --model %s, since only coatt-plus can search.", resources.trained.ranker.settings.title
        )
    return resources.untrained_searcher


def _is_emoji(character: str) -> bool:
    return unicodedata.category(character) == "So" and character not in "®©™°"


def _emoji_named(text: str) -> str:
    """The text encoder knows none. A flag is made of letters that have no telling names, and stays."""
    names = (unicodedata.name(mark, "") if _is_emoji(mark) else "" for mark in text)
    return "".join(
        f" {name} " if name and "REGIONAL" not in name else mark for mark, name in zip(text, names, strict=True)
    )


def _chances_of(resources: Resources, subject: str) -> np.ndarray:
    """That each ad shows the subject; 1 if it prints it."""
    store, coder = (
        resources.require_store(),
        own_coder([Code(_emoji_named(subject))], resources.shipped, resources.embedder),
    )
    is_printed = resources.print_index.printing(_ARTICLE.sub("", subject))
    return np.maximum(coder.score_rows(store, np.arange(len(store)))[:, 0], is_printed)


def _by_example(resources: Resources, example: Chosen) -> np.ndarray:
    if resources.trained:
        log.warning("Search by an example does not use --model.")
    return likeness(resources.require_store(), example)


def likeness(store: Store, example: Chosen) -> np.ndarray:
    picture, text = embeddings(*example).map(lambda rows: rows[0])
    return similarities(store, Pair(picture, _LIKE_TEXT_WEIGHT * text)) / np.float32(1 + _LIKE_TEXT_WEIGHT * text.any())


def _best(store: Store, scores: np.ndarray, rows: np.ndarray, count: int | None) -> pd.DataFrame:
    """Of ads with the same score, the first id comes first."""
    if count and count < len(rows):
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    found = Chosen(store, rows[np.argsort(-scores[rows], kind="stable")][:count])
    columns = {"image": found.ids, "score": scores[found.rows], "printed_text": found.printed_on_one_line()}
    return pd.DataFrame(columns).astype({"image": str, "printed_text": str})
