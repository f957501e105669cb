import numpy as np

from coatt.pipeline import Store
from coatt.train.batches import batches

from ..conftest import run


def negatives(store, rows):
    batch = next(batches(store, rows, 8, np.random.default_rng(0), by_topic=False))
    return {row: set(np.array(batch.statements)[marks]) for row, marks in zip(batch.rows, batch.negative, strict=True)}


def test_a_statement_true_for_an_ad_is_never_its_negative(feats):
    store = Store(feats)
    store.annotations.statements |= dict(zip(store.ids, [["Buy it!"], ["buy  IT", "Sell it"], ["Rest"]], strict=False))
    assert negatives(store, np.arange(3)) == {0: {"Sell it", "Rest"}, 1: {"Rest"}, 2: {"Buy it!", "buy  IT", "Sell it"}}


def test_copies_of_one_file_are_not_each_others_negatives(ads, extract, put):
    put("ads/b.jpg", 0)
    (ads / "statements.csv").write_text("image,statement\na.jpg,One\nb.jpg,Two\nc.jpg,Three\n")
    run(*extract(ads))
    assert negatives(Store("feats.h5"), np.arange(3)) == {0: {"Three"}, 1: {"Three"}, 2: {"One", "Two"}}


def test_batches_by_topic_keep_a_topic_together(feats):
    store = Store(feats)
    every = list(batches(store, np.arange(60), 6, np.random.default_rng(0), by_topic=True))
    topics = [{store.annotations.topics[store.ids[row]] for row in batch.rows} for batch in every]
    assert sum(len(found) > 1 for found in topics) <= 3  # where the four topics meet
    assert sorted(row for batch in every for row in batch.rows) == list(range(60))
