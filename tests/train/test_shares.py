"""The estimator against scipy and statsmodels, and against populations whose shares are known."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import binomtest

from coatt.train import shares
from coatt.train.shares import Evidence, estimate


def evidence(probabilities, truth, drawn, weights=None, hard=()):
    values, ones = np.full(len(truth), np.nan), np.ones(len(truth))
    values[[*drawn, *hard]] = truth[[*drawn, *hard]]
    is_random = np.isin(np.arange(len(truth)), drawn)
    return Evidence(probabilities[:, None], values[:, None], is_random, ones if weights is None else weights, ones)


def population(count, seed=0):
    """The model's odds are too high, so counting its answers is biased."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-3, 4, count).round(1)
    return expit(log_odds + 1.5), (rng.random(count) < expit(log_odds)) * 1.0


@pytest.mark.parametrize(("continuity", "method"), [(0, "wilson"), (0.5, "wilsoncc")])
@pytest.mark.parametrize("yeses", [0, 3, 40, 100])
def test_with_a_model_that_knows_nothing_it_is_wilsons_interval(monkeypatch, continuity, method, yeses):
    monkeypatch.setattr(shares, "CONTINUITY", continuity)
    found = estimate(evidence(np.full(500_000, 0.3), (np.arange(500_000) < yeses) * 1.0, range(100)))
    expected = binomtest(yeses, 100).proportion_ci(method=method)
    np.testing.assert_allclose(np.ravel(found[1:]), [yeses / 100, *expected], atol=1e-3)


def test_the_share_is_that_of_a_logistic_regression_with_an_offset():
    (probabilities, truth), weights = population(3000), np.random.default_rng(1).uniform(1, 5, 3000)
    offsets = logit(probabilities).clip(-10, 10)
    fit = sm.GLM(
        truth[:200], np.ones(200), sm.families.Binomial(), offset=offsets[:200], var_weights=weights[:200]
    ).fit()
    expected = np.average([*truth[:200], *expit(offsets[200:] + fit.params[0])], weights=weights)
    assert estimate(evidence(probabilities, truth, range(200), weights)).share == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("case", ["plain", "weighted", "overconfident", "useless"])
def test_intervals_hold_the_true_share(case):
    (probabilities, truth), rng = population(2000), np.random.default_rng(2)
    weights = rng.lognormal(0, 1, 2000) if case == "weighted" else np.ones(2000)
    if case in ("overconfident", "useless"):
        probabilities = expit(3 * logit(probabilities if case == "overconfident" else rng.permutation(probabilities)))
    true, draws = np.average(truth, weights=weights), [rng.choice(2000, 150, replace=False) for _ in range(300)]
    _, share, low, high = np.hstack([estimate(evidence(probabilities, truth, drawn, weights)) for drawn in draws])
    assert np.mean((low <= true) & (true <= high)) > 0.92 and share.mean() == pytest.approx(true, abs=0.01)
    if case == "plain":
        assert probabilities.mean() > true + 0.08 and np.mean(high - low) < 0.7 * 2 * 1.96 * truth.std() / 150**0.5


def test_hard_ads_correct_nothing():
    probabilities, truth = population(2000)
    missed = [at for at in np.flatnonzero((truth == 1) & (probabilities < 0.9)) if at >= 150]
    without, with_hard = (estimate(evidence(probabilities, truth, range(150), hard=hard)) for hard in ((), missed))
    np.testing.assert_array_equal(without, with_hard)


def test_coding_every_ad_closes_the_interval_unless_it_is_about_their_source():
    ads = evidence(np.full(4, 0.5), np.array([1.0, 0, 0, 0]), range(4))
    np.testing.assert_allclose(np.ravel(estimate(ads)[1:]), 0.25)
    wilson = binomtest(1, 4).proportion_ci(method="wilson")
    np.testing.assert_allclose(np.ravel(estimate(ads, generalise=True)[2:]), wilson)


def test_with_no_sample_the_share_is_the_models_and_the_interval_is_everything():
    assert np.ravel(estimate(evidence(np.array([0, 0.5, 1]), np.zeros(3), []))).tolist() == [0, 0.5, 0, 1]


def test_one_coded_ad_that_surprises_the_model_leaves_the_interval_wide():
    probabilities, values = np.full((200, 1), 0.5), np.full((200, 1), np.nan)
    probabilities[0], values[0] = 0.001, 1
    found = estimate(Evidence(probabilities, values, np.arange(200) == 0, np.ones(200), np.ones(200)))
    assert found.low[0] < 0.25 and found.high[0] == 1
