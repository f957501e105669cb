"""Fit the coders of symbols, topics and sentiments.

Ads with no image teach too. Statements and pictures share a space, so what predicts a code from
an ad's statements serves for its picture, and likewise for its printed text.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from coatt.data.codes import own_codes as own
from coatt.data.codes.codebooks import SENTIMENTS, SYMBOLS, TOPICS, Codebook
from coatt.data.codes.coder import Coder, Weights, in_float32
from coatt.data.codes.votes import Coded, sentiment_votes, symbol_marks, topic_votes
from coatt.data.store.ads import embeddings
from coatt.data.text.spaces import Pair, Vectors, embed, products, unit
from coatt.train.heads.coder_fitting import centring_hint, fit_coder, linear_term, ridge, weigh

from .sections import Fifths, Workshop

Labels = Callable[[Sequence[str]], Coded]
_STATEMENT_RIDGE = Pair(2.0, 9.0)
# These bring each hint near the size of log odds, where the pull on its gain expects it.
_REGRESSION_SCALE, _PRINT_SCALE, _COMPANY_SCALE = 10.0, 140.0, 30.0


def statement_vectors(shop: Workshop, ads: Sequence[str]) -> Vectors:
    """The mean of each ad's first two statements."""
    vectors = in_float32(embed(shop.embedder, [text for ad in ads for text in (shop.notes.statements[ad] * 2)[:2]]))
    return vectors.map(lambda rows: unit(rows.reshape(len(ads), 2, -1).sum(1)))


def hints(shop: Workshop, coder: Coder, fifths: Fifths, labels: Labels) -> list[Weights]:
    ads = in_float32(embeddings(shop.store, fifths.rows))
    centre, nothing = ads.map(lambda rows: rows.mean(0)), coder.directions.map(np.zeros_like)
    shares = labels(fifths.without_image).shares
    coded = shares[shares.any(1)]
    told = [at for at, ad in enumerate(fifths.without_image) if ad in shop.notes.statements and shares[at].any()]
    said = statement_vectors(shop, [fifths.without_image[at] for at in told])
    learned = Pair(
        *(
            _REGRESSION_SCALE * ridge(*given)[0]
            for given in zip(said, [shares[told]] * 2, _STATEMENT_RIDGE, strict=True)
        )
    )
    together = coded.T @ coded / np.sqrt(np.outer(coded.sum(0), coded.sum(0)) + 1)
    np.fill_diagonal(together, 0)
    linear = (
        nothing._replace(picture=learned.picture),
        nothing._replace(text=learned.text),
        nothing._replace(text=_PRINT_SCALE * coder.directions.text),
        nothing._replace(picture=_COMPANY_SCALE * together @ coder.directions.picture),
    )
    how_common = np.log((coded.sum(0) + 1) / (len(coded) + 1))
    return [
        *(linear_term(rows, centre) for rows in linear),
        Weights.of(coder.directions, offsets=how_common - how_common.mean()),
        centring_hint(coder, ads),
    ]


def slope_and_offset(shop: Workshop, coder: Coder, rows: np.ndarray, labels: Labels) -> tuple[float, float]:
    """Those that serve all its codes best."""
    marks = labels(shop.ids(rows)).marks
    deviations = coder.deviations(in_float32(embeddings(shop.store, rows)))
    known = np.broadcast_to(marks.any(1, keepdims=True), marks.shape)
    gains, offsets = weigh(coder, deviations[..., None], marks, np.ones(1), known, own_offsets=False)
    return gains[0, 0], offsets[0]


def fit_codebook(shop: Workshop, book: Codebook, start: Coder, labels: Labels) -> None:
    numbers, fitted = [], []
    for fifths in shop.fits():
        rows = fifths.rows[labels(shop.ids(fifths.rows)).shares.any(1)]
        coded = labels(shop.ids(rows))
        slope, offset = slope_and_offset(shop, start, rows, labels)
        numbers.append({"slope": slope, "offset": offset})
        plain = replace(start, weights=Weights.of(start.directions, slope, offset))
        fitted.append(fit_coder(plain, shop.store, rows, coded, hints(shop, start, fifths, labels)).weights)
    arrays = replace(start, weights=Weights(*map(np.concatenate, zip(*fitted, strict=True)))).arrays()
    if all(map(np.array_equal, start.directions, start.reference)):
        arrays = {name: array for name, array in arrays.items() if not name.startswith("reference")}
    about = f"The coder of {book.name}. Its numbers calibrate codes that have no weights of their own."
    shop.write(book.name, about, numbers, arrays)


def symbols(shop: Workshop) -> None:
    """The store's directions count the words of ADVISE's clusters too."""
    fit_codebook(shop, SYMBOLS, shop.store.coder, lambda ads: symbol_marks(shop.notes, ads, list(SYMBOLS.prompts)))


def topics(shop: Workshop) -> None:
    fit_codebook(shop, TOPICS, TOPICS.zero_shot_coder(shop.embedder), lambda ads: topic_votes(shop.notes, ads))


def sentiments(shop: Workshop) -> None:
    start = SENTIMENTS.zero_shot_coder(shop.embedder)
    fit_codebook(shop, SENTIMENTS, start, lambda ads: sentiment_votes(shop.notes, ads))


def own_codes(shop: Workshop) -> None:
    """Our three codebooks stand in for a user's."""
    reference = own.reference_means(shop.embedder)
    coders = {name: own.zero_shot_coder(codes, reference, shop.embedder) for name, codes in own.REFERENCE.items()}
    ads = in_float32(embeddings(shop.store, range(len(shop.store))))
    spread = products(ads, coders["topics"].reference).std(1).mean()
    coders = {name: replace(coder, spread=spread) for name, coder in coders.items()}
    labels: dict[str, Labels] = {
        "topics": lambda ads: topic_votes(shop.notes, ads),
        "sentiments": lambda ads: sentiment_votes(shop.notes, ads),
        "symbols": lambda ads: symbol_marks(shop.notes, ads, list(SYMBOLS.prompts)),
    }
    numbers = []
    for fifths in shop.fits():
        slope, offset = np.mean([slope_and_offset(shop, coders[name], fifths.rows, labels[name]) for name in labels], 0)
        of_a_choice, _ = slope_and_offset(
            shop, replace(coders["topics"], one_choice=True), fifths.rows, labels["topics"]
        )
        numbers.append({"slope": slope, "offset": offset, "slope, one choice": of_a_choice, "offset, one choice": 0})
    about = "The codes that a user's own are measured against, and the calibration of those."
    shop.write(own.SECTION, about, numbers, reference._asdict() | {"spread": np.array([spread])})
