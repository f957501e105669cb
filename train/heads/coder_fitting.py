"""Move a coder by coded ads, and calibrate it.

A ridge regression learns what the coder leaves unexplained. A logistic regression then weighs the
coder against it, on predictions that each leave their own ad out. N ads, K codes, T terms.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from ...data.codes.coder import Coder, Weights, in_float32
from ...data.codes.votes import Coded
from ...data.store.ads import Ads, embeddings
from ...data.text.spaces import Pair, Vectors, joined, parted

RIDGE = 3.0
_TEXT_SHARE = 0.4  # of the regression's inputs, beside the picture's
_RESIDUAL_SCALE = 10.0  # what the regression is worth in log odds, until the ads say otherwise
_PULL_ON_GAINS, _PULL_ON_OFFSETS = 10.0, 4.0
_INNER_FOLDS = 5
_MOST_ADS = 12_000


def ridge(inputs: np.ndarray, targets: np.ndarray, strength: float = RIDGE) -> tuple[np.ndarray, np.ndarray]:
    """K x D weights for centred N x D inputs, and N x K predictions that each leave their own row out."""
    inputs, targets = inputs - inputs.mean(0), targets - targets.mean(0)
    solved = np.linalg.solve(inputs.T @ inputs + strength * np.eye(inputs.shape[1], dtype=np.float32), inputs.T)
    weights, leverage = solved @ targets, (inputs * solved.T).sum(1)[:, None]
    return weights.T, (inputs @ weights - leverage * targets) / (1 - leverage)


def linear_term(rows: Vectors, centre: Vectors) -> Weights:
    """K x D weights, with offsets that make the term zero for an ad at the `centre`."""
    offsets = -(joined(rows) @ joined(centre))[None]
    return Weights(np.zeros_like(offsets), rows.picture[None], rows.text[None], offsets)


def fit_coder(coder: Coder, ads: Ads, rows: np.ndarray, coded: Coded, hints: Sequence[Weights] = ()) -> Coder:
    """Learn from what `coded` says of `rows`. `hints` are further terms, which count as far as they prove useful."""
    assert coder.weights, "a coder is calibrated before it is fitted"
    some = np.arange(len(rows))[:: -(-len(rows) // _MOST_ADS)]
    rows, coded = rows[some], coded.take(some)
    vectors, terms = in_float32(embeddings(ads, rows)), [coder.weights, *hints]
    deviations, shares = coder.deviations(vectors), coder.fits.shares(ads, rows)
    values = np.stack([term.log_odds(vectors, deviations, shares) for term in terms], axis=2)
    start = np.eye(len(terms))[0]

    gains, offsets = weigh(coder, values, coded.shares, start)
    unexplained = _RESIDUAL_SCALE * (coded.shares - coder.probabilities(values @ gains + offsets))
    found, left_out = ridge(joined(Pair(vectors.picture, _TEXT_SHARE * vectors.text)), unexplained.astype(np.float32))
    picture, text = parted(found, vectors.picture.shape[1])
    terms.append(linear_term(Pair(picture, _TEXT_SHARE * text), vectors.map(lambda rows: rows.mean(0))))

    values, marked = np.dstack([values, left_out]), coded.marks.any(1)
    gains, offsets = weigh(coder, values[marked], coded.marks[marked], np.append(start, 1))
    summed = [
        sum(gain * field for gain, field in zip(gains, fields, strict=True)) for fields in zip(*terms, strict=True)
    ]
    weights = Weights(*(np.asarray(field, np.float32) for field in summed))
    return replace(coder, weights=weights._replace(offsets=(weights.offsets + offsets).astype(np.float32)))


def weigh(
    coder: Coder, values: np.ndarray, targets: np.ndarray, start: np.ndarray, by_code: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The T gains and K offsets that turn N x K x T `values` into log odds of the N x K `targets`."""
    values, targets, count = values.astype(float), targets.astype(float), len(start)
    votes = targets.sum(1, keepdims=True) if coder.one_choice else 1

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        gains, shared, own = point[:count], point[count], point[count + 1 :] * by_code
        log_odds = values @ gains + shared + own
        total = np.logaddexp.reduce(log_odds, 1, keepdims=True) if coder.one_choice else np.logaddexp(0, log_odds)
        errors, away = votes * np.exp(log_odds - total) - targets, gains - start
        pull = _PULL_ON_GAINS * away @ away + shared**2 + _PULL_ON_OFFSETS * own @ own
        slopes = (
            np.tensordot(errors, values, 2) + _PULL_ON_GAINS * away,
            [errors.sum() + shared],
            (errors.sum(0) + _PULL_ON_OFFSETS * own) * by_code,
        )
        return (votes * total).sum() - (targets * log_odds).sum() + pull / 2, np.concatenate(slopes)

    best = minimize(loss, np.concatenate([start, np.zeros(1 + targets.shape[1])]), jac=True, method="L-BFGS-B").x
    return best[:count], best[count] + best[count + 1 :]


def out_of_fold_scores(
    coder: Coder, ads: Ads, rows: np.ndarray, coded: Coded, groups: np.ndarray
) -> dict[int, np.ndarray]:
    """Each row's scores by a coder that was fitted without it. Ads of one of the `groups` are left out together."""
    scores: dict[int, np.ndarray] = {}
    for inner_fold in np.unique(groups % _INNER_FOLDS):
        held = groups % _INNER_FOLDS == inner_fold
        fitted = coder if held.all() else fit_coder(coder, ads, rows[~held], coded.take(~held))
        scores.update(zip(rows[held].tolist(), fitted.score_rows(ads, rows[held]), strict=True))
    return scores
