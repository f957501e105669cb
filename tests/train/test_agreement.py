import numpy as np
import pytest
from nltk.metrics.agreement import AnnotationTask

from coatt.train.agreement import agreement, alpha


def test_alpha_is_nltks_with_any_number_of_coders_for_an_ad():
    rng = np.random.default_rng(0)
    truth = rng.random(80) < 0.3
    said = [
        (coder, ad, bool(truth[ad] ^ (rng.random() < 0.15)))
        for coder in "abc"
        for ad in range(80)
        if rng.random() < 0.7
    ]
    ads, values = np.array([entry[1:] for entry in said]).T
    assert alpha(np.bincount(ads, values), np.bincount(ads)) == pytest.approx(AnnotationTask(said).alpha())


def test_figures_worked_out_on_paper():
    """The coders tie on the fifth ad, and nobody coded the sixth."""
    found = agreement(np.array([1, 1, 0, 0, 1, 1], bool), np.array([2, 0, 1, 1, 1, 0]), np.array([2, 2, 1, 1, 2, 0]))
    assert found[:5] == (4, 3, 1 / 2, 1 / 3, 2 / 5) and found.double_coded == 3 and not found.enough_examples
    assert found.alpha == pytest.approx(1 - 3 / (5 * 3 / 7)) and found.alpha_between_coders == pytest.approx(4 / 9)


def test_what_is_not_defined_is_nan():
    found = agreement(np.zeros(30, bool), np.zeros(30, int), np.ones(30, int))
    assert np.isnan([*found[2:6], found.alpha_between_coders]).all() and not found.enough_examples
