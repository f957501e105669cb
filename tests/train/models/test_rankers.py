from pathlib import Path

import numpy as np
import pytest
import torch

from coatt.data.labels.splits import Split
from coatt.data.shipped.weights import shipped_for
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.pipeline import Store, TrainSettings
from coatt.train.fitting import new_ranker
from coatt.train.models.coattention import Projection
from coatt.train.models.losses import expected_rank
from coatt.train.models.pooling import pooling_for

from ...conftest import run


def ranker_for(store, settings):
    rows = np.arange(len(store))
    split = Split(rows, rows[:0], rows[:0])
    return new_ranker(
        settings.complete(), store, split, store.coder, shipped_for(store.networks), SentenceEmbedder(store.networks)
    )


@pytest.fixture
def three_ads(ads, extract):
    (ads / "statements.csv").write_text("image,statement\na.jpg,red car\na.jpg,red bus\nb.jpg,old car\nc.jpg,a car\n")
    Path("words.txt").write_text("car 1 2\nbus 3 4\n")
    Path("symbols.txt").write_text("car\n")
    run(*extract(ads, "feats.h5", "--word-vectors", "words.txt", "--symbols", "symbols.txt"))
    return Store("feats.h5")


def test_the_papers_words_start_from_their_vectors(three_ads):
    reader = ranker_for(three_ads, TrainSettings("vse")).read
    assert reader.token.keys() == {"car", "red", "bus"}  # "old" and "a" occur once, and have no vector
    assert reader.words.weight[[reader.token["car"], reader.token["bus"]]].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("variant", "regions", "symbols"),
    [("vse-p", True, False), ("vse-p-att", True, False), ("vse-p-symbols", True, True), ("symbols-only", False, True)],
)
def test_each_baseline_and_control_sees_only_what_its_name_says(variant, regions, symbols):
    torch.manual_seed(0)
    pool = pooling_for(TrainSettings(variant).complete(), Projection(6, 4))
    features, vectors, scores = torch.randn(2, 1, 7, 6), torch.randn(5, 4), torch.rand(2, 1, 5)
    first = pool(features[0], vectors, scores[0])[0]
    assert first.equal(pool(features[1], vectors, scores[0])[0]) != regions
    assert first.equal(pool(features[0], vectors, scores[1])[0]) != symbols


def test_the_expected_rank_worked_out_on_paper():
    """One negative in four is above the best true statement."""
    own = torch.tensor([[True, True, False, False, False, False]])
    assert expected_rank(torch.tensor([[0.0, 5, 6, 1, 2, 3]]), own, ~own) == 1 + 47 / 4
