import numpy as np
import pytest

from coatt.data.codes.coder import Coder, Correction
from coatt.data.codes.symbols import DEFAULT_SYMBOLS
from coatt.data.text.spaces import Pair
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.pipeline import Store


def test_a_score_worked_out_on_paper():
    """The ad's similarities to the standard symbols are 1 and 3: a mean of 2, and a deviation of 1."""
    reference = Pair(np.float32([[1], [3]]), np.zeros((2, 1), np.float32))
    directions = Pair(np.float32([[3], [2]]), np.float32([[0.5], [0]]))
    ad = Pair(np.ones((1, 1)), np.ones((1, 1)))
    assert Coder(["a", "b"], directions, reference).scores(ad)[0] == pytest.approx([0.5, 1 / (1 + np.e**3)])
    correction = Correction(Pair(np.float32([[0], [1]]), np.float32([[0], [0.25]])), np.float32([0, 0.25]))
    assert Coder(["a", "b"], directions, reference, correction).scores(ad)[0] == pytest.approx([0.5, 0.5])


def test_the_stored_scores_are_those_of_the_descriptions(feats):
    store = Store(feats)
    coder = Coder.from_descriptions(DEFAULT_SYMBOLS, SentenceEmbedder(store.networks))
    np.testing.assert_allclose(coder.score_rows(store, range(60)), store.whole("symbol_scores"), atol=1e-4)
    lengths = coder.directions.map(lambda rows: np.linalg.norm(rows, axis=1).mean())
    assert lengths == pytest.approx((1, 0.07))
