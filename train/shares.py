"""Estimate the share of ads that have a code, from a model's probabilities and a random sample of coded ads.

The sample's own values are known. For the rest, the model's log odds are shifted until they agree
with the sample: the model-assisted (logistic regression) estimator of survey sampling. The interval
holds the shares of all shifts that the sample does not reject, by a score test. So it stays inside
0 to 1, stays wide for a rare code, and is Wilson's interval where the model knows nothing.

N ads, K codes, L levels of log odds, S shifts.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

CONFIDENCE = 0.95
CONTINUITY = 1 / 3  # of a coded ad. With none, intervals for rare codes hold too seldom; a half is too much.
_Z = ndtri((1 + CONFIDENCE) / 2)
# Some shift fits fewer coded ads whatever the model's errors. Their interval then covers that of the sample alone.
_LEAST_TO_JUDGE_THE_MODEL = 10
_STEP = 0.1  # ads with nearly the same log odds are pooled, so that the cost hardly grows with their number
_LEVELS, _SHIFTS = _STEP * np.arange(-100, 101), _STEP * np.arange(-250, 251)
_CHANCES = expit(_LEVELS[:, None] + _SHIFTS)  # L x S
_VARIANCES = _CHANCES * (1 - _CHANCES)


class Evidence(NamedTuple):
    """What is known of N ads."""

    probabilities: np.ndarray  # N x K; for a coded ad, by a model that never saw it
    values: np.ndarray  # N x K, from 0 to 1; NaN where nobody coded it
    is_random: np.ndarray  # N: whether it was drawn at random for coding
    weights: np.ndarray  # N: how much it counts
    stands_for: np.ndarray  # N: if drawn, for how many of the ads that were not, up to a common factor


class Shares(NamedTuple):
    """K each."""

    coded: np.ndarray  # the size of the random sample
    share: np.ndarray
    low: np.ndarray
    high: np.ndarray


def estimate(ads: Evidence, generalise: bool = False) -> Shares:
    """Among these very ads, so that the interval closes as the last are coded.

    With `generalise` the interval is for the source that these ads came from, and few ads leave it wide.
    """
    weights = (ads.weights / ads.weights.sum())[:, None]
    is_coded, values = ~np.isnan(ads.values), np.nan_to_num(ads.values)
    sampled = is_coded & ads.is_random[:, None] & (weights > 0)
    share, low, high = _corrected(ads, weights, sampled, values)
    # Ads that were picked for being hard correct nothing, but the share cannot be less than what was seen.
    least, most = (weights * values).sum(0), 1 - (weights * (1 - values) * is_coded).sum(0)
    share, low, high = (np.clip(found, least, np.maximum(least, most)).clip(0, 1) for found in (share, low, high))
    if generalise:
        below, above = _wilson(share, 1 / np.square(weights).sum())
        low, high = share - np.hypot(share - low, share - below), share + np.hypot(high - share, above - share)
    return Shares(sampled.sum(0), share, low.clip(0, 1), high.clip(0, 1))


def _corrected(ads: Evidence, weights: np.ndarray, sampled: np.ndarray, values: np.ndarray) -> np.ndarray:
    """3 x K: the share and its bounds. For a code with no sample, the model's share, 0 and 1."""
    levels = np.rint((logit(ads.probabilities).clip(_LEVELS[0], _LEVELS[-1]) - _LEVELS[0]) / _STEP).astype(np.int16)
    found = np.empty((3, values.shape[1]))
    for code, (in_sample, level) in enumerate(zip(sampled.T, levels.T, strict=True)):
        own, rest = weights[in_sample, 0], weights[~in_sample, 0]
        if not in_sample.any():
            found[:, code] = weights[:, 0] @ ads.probabilities[:, code], 0, 1
            continue
        found[:, code] = own @ values[in_sample, code]
        if rest.any():
            standing = own * ads.stands_for[in_sample]
            sample = _Sample(level[in_sample], values[in_sample, code], standing * rest.sum() / standing.sum())
            found[:, code] += _among_the_rest(sample, level[~in_sample], rest)
            if len(own) < _LEAST_TO_JUDGE_THE_MODEL:
                low, high = _wilson(values[in_sample, code].mean(), len(own))
                found[1:, code] = min(found[1, code], low), max(found[2, code], high)
    return found


class _Sample(NamedTuple):
    levels: np.ndarray
    values: np.ndarray
    weights: np.ndarray  # which add up to those of the rest


def _among_the_rest(sample: _Sample, levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the other ads that have the code, and its bounds."""

    def pooled(at: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        return np.bincount(at, amounts, len(_LEVELS))

    # S each: what a shift implies for the rest, and by how much it overshoots the sample.
    implied = pooled(levels, weights) @ _CHANCES
    excess = pooled(sample.levels, sample.weights) @ _CHANCES - sample.weights @ sample.values
    variance = (pooled(levels, weights**2) + pooled(sample.levels, sample.weights**2)) @ _VARIANCES

    # Where the model errs more than its probabilities admit, its errors add to the variance.
    fitted = _CHANCES[sample.levels, np.abs(excess).argmin()]
    surprise = np.average((sample.values - fitted) ** 2 - fitted * (1 - fitted), weights=sample.weights**2)
    variance += max(surprise, 0) * (weights @ weights + sample.weights @ sample.weights)
    margin = _Z * np.sqrt(variance) + CONTINUITY * sample.weights.mean()

    # The outermost shifts that are not rejected.
    to_low, to_high = np.maximum.accumulate(excess + margin), np.minimum.accumulate((excess - margin)[::-1])[::-1]
    return np.array([np.interp(0, rising, implied, 0, weights.sum()) for rising in (excess, to_low, to_high)])


def _wilson(share: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray]:
    """scipy's takes only whole counts."""
    centre, half = share + _Z**2 / (2 * count), _Z * np.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
    return (centre - half) / (1 + _Z**2 / count), (centre + half) / (1 + _Z**2 / count)
