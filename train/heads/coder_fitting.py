"""Move a coder by coded ads, and calibrate it.

A ridge regression learns what the coder leaves unexplained. A logistic regression then weighs the
coder against it, on predictions that each leave their own ad out. N ads, K codes, T terms.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ...data.codes.coder import Coder, Weights, in_float32
from ...data.codes.votes import Coded
from ...data.store.ads import Ads, embeddings
from ...data.text.spaces import Pair, Vectors, joined, parted

RIDGE = 3.0
_TEXT_SHARE = 0.4  # of the regression's inputs, beside the picture's
_RESIDUAL_SCALE = 10.0  # what the regression is worth in log odds, until the ads say otherwise
_PULL_ON_GAINS, _PULL_ON_OWN_GAINS, _PULL_ON_OFFSETS = 10.0, 20.0, 4.0
_MOST_ADS = 12_000


def ridge(inputs: np.ndarray, targets: np.ndarray, strength: float = RIDGE) -> tuple[np.ndarray, np.ndarray]:
    """K x D weights for centred N x D inputs, and N x K predictions that each leave their own row out."""
    inputs, targets = inputs - inputs.mean(0), targets - targets.mean(0)
    pull = strength * np.eye(min(inputs.shape), dtype=np.float32)
    if len(inputs) < inputs.shape[1]:  # the same, by the smaller system
        solved = np.linalg.solve(inputs @ inputs.T + pull, inputs).T
    else:
        solved = np.linalg.solve(inputs.T @ inputs + pull, inputs.T)
    weights, leverage = solved @ targets, (inputs * solved.T).sum(1)[:, None]
    return weights.T, (inputs @ weights - leverage * targets) / (1 - leverage)


def _ridge_on_known(inputs: np.ndarray, targets: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One regression for all codes that were coded on the same ads."""
    weights, left_out = np.zeros((targets.shape[1], inputs.shape[1]), np.float32), np.zeros_like(targets)
    patterns, pattern_of = np.unique(known, axis=1, return_inverse=True)
    for at, rows in enumerate(patterns.T):
        if rows.any():
            cells = np.ix_(rows, pattern_of == at)
            weights[pattern_of == at], left_out[cells] = ridge(inputs[rows], targets[cells])
    return weights, left_out


def linear_term(rows: Vectors, centre: Vectors) -> Weights:
    """K x D weights, with offsets that make the term zero for an ad at the `centre`."""
    offsets = -(joined(rows) @ joined(centre))[None]
    return Weights(np.zeros_like(offsets), rows.picture[None], rows.text[None], offsets)


def centring_hint(coder: Coder, vectors: Vectors) -> Weights:
    """Some descriptions resemble all ads of a collection. Its gain comes out negative where that says nothing."""
    usual = coder.deviations(vectors).mean(0)
    return Weights.of(coder.directions, offsets=usual - usual.mean())


def fit_coder(
    coder: Coder, ads: Ads, rows: np.ndarray, coded: Coded, hints: Sequence[Weights] = (), own_gains: bool = False
) -> Coder:
    """Learn from what `coded` says of `rows`. `hints` are further terms, which count as far as they prove useful.

    With `own_gains` each code may weigh the terms its own way, for codebooks whose descriptions are of uneven worth.
    """
    assert coder.weights, "a coder is calibrated before it is fitted"
    some = np.arange(len(rows))[:: -(-len(rows) // _MOST_ADS)]
    rows, coded = rows[some], coded.take(some)
    known = np.ones(coded.marks.shape, bool) if coded.known is None else coded.known
    vectors, terms = in_float32(embeddings(ads, rows)), [coder.weights, *hints]
    deviations, shares = coder.deviations(vectors), coder.fits.shares(ads, rows)
    values = np.stack([term.log_odds(vectors, deviations, shares) for term in terms], axis=2)
    start = np.eye(len(terms))[0]

    first = weigh(coder, values, coded.shares, start, known)
    unexplained = _RESIDUAL_SCALE * (coded.shares - coder.probabilities(first.log_odds(values)))
    inputs = joined(Pair(vectors.picture, _TEXT_SHARE * vectors.text))
    found, left_out = _ridge_on_known(inputs, unexplained.astype(np.float32), known)
    picture, text = parted(found, vectors.picture.shape[1])
    terms.append(linear_term(Pair(picture, _TEXT_SHARE * text), vectors.map(lambda rows: rows.mean(0))))

    known = known & coded.marks.any(1, keepdims=True) if coded.known is None else known
    last = weigh(coder, np.dstack([values, left_out]), coded.marks, np.append(start, 1), known, own_gains=own_gains)
    return replace(coder, weights=last.sum_of(terms))


class Weighing(NamedTuple):
    gains: np.ndarray  # K x T
    offsets: np.ndarray  # K

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        return np.einsum("nkt,kt->nk", values, self.gains) + self.offsets

    def sum_of(self, terms: Sequence[Weights]) -> Weights:
        slopes, picture, text, offsets = (
            np.einsum("tfk...,kt->fk...", np.stack(np.broadcast_arrays(*fields)), self.gains).astype(np.float32)
            for fields in zip(*terms, strict=True)
        )
        return Weights(slopes, picture, text, offsets + self.offsets.astype(np.float32))


def weigh(
    coder: Coder,
    values: np.ndarray,
    targets: np.ndarray,
    start: np.ndarray,
    known: np.ndarray,
    own_offsets: bool = True,
    own_gains: bool = False,
) -> Weighing:
    """What turns N x K x T `values` into log odds of the N x K `targets`, as far as those are `known`.

    Each gain and offset is one that all codes share, plus the code's own.
    """
    values, targets = values.astype(float), targets * known.astype(float)
    votes = targets.sum(1, keepdims=True) if coder.one_choice else known
    # A point has a row for what is shared and one for each code; it has a column for each term and one for the offset.
    pulls = np.full((1 + targets.shape[1], len(start) + 1), _PULL_ON_OWN_GAINS)
    pulls[0, :-1], pulls[0, -1], pulls[1:, -1] = _PULL_ON_GAINS, 1, _PULL_ON_OFFSETS
    is_free, is_coded = np.ones(pulls.shape, bool), known.any(0, keepdims=True).T
    is_free[1:, :-1], is_free[1:, -1] = own_gains, own_offsets

    def weighing(point: np.ndarray) -> Weighing:
        by_code = (point[0] + point[1:]) * is_coded  # a code that nobody coded stays as it was
        return Weighing(start + by_code[:, :-1], by_code[:, -1])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        point = flat.reshape(pulls.shape)
        log_odds = weighing(point).log_odds(values)
        total = np.logaddexp.reduce(log_odds, 1, keepdims=True) if coder.one_choice else np.logaddexp(0, log_odds)
        errors = votes * np.exp(log_odds - total) - targets
        by_code = np.column_stack([np.einsum("nk,nkt->kt", errors, values), errors.sum(0)])
        slopes = (np.vstack([by_code.sum(0), by_code]) + pulls * point) * is_free
        return (votes * total).sum() - (targets * log_odds).sum() + (pulls * point**2).sum() / 2, slopes.ravel()

    return weighing(minimize(loss, np.zeros(pulls.size), jac=True, method="L-BFGS-B").x.reshape(pulls.shape))


def out_of_fold_scores(
    coder: Coder, ads: Ads, rows: np.ndarray, folds: np.ndarray, fit: Callable[[np.ndarray], Coder]
) -> np.ndarray:
    """N x K: each row's scores by a coder that `fit` made from the other `folds`, which it is given as a mask."""
    scores = np.empty((len(rows), len(coder.names)), np.float32)
    for fold in np.unique(folds):
        held = folds == fold
        scores[held] = (coder if held.all() else fit(~held)).score_rows(ads, rows[held])
    return scores
