import numpy as np
import torch

from coatt.data.codes.coder import Coder
from coatt.data.store.ads import LooseAds
from coatt.data.text.spaces import Pair
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.extract.regions.boxes import WINDOWS
from coatt.pipeline import Store
from coatt.train.heads.coder_fitting import fit_to_ads, fit_to_statements, text_only_ads
from coatt.train.heads.grounding import Grounder, annotated_evidence, box_hits, fit_weights
from coatt.train.metrics import mean_average_precision


def test_a_symbol_is_tied_to_the_region_that_is_like_it():
    directions = Pair(np.eye(2, 3, dtype=np.float32), np.zeros((2, 1), np.float32))
    regions = np.tile(np.float32([0, 0, 1]), (70, 1))
    regions[[11, 40]] = directions.picture
    ad = LooseAds(["ad"], [{"boxes": WINDOWS.numpy(), "region_embeddings": regions, "embedding": np.zeros(3)}])
    by_likeness = Grounder(torch.eye(len(Grounder().weights))[0])
    assert by_likeness.regions(Coder(["one", "two"], directions, directions), ad, 0).tolist() == [11, 40]


def test_a_hit_needs_more_than_half_of_the_union():
    drawn = torch.tensor([[0.0, 0, 1, 0.5], [0, 0.9, 0.1, 1]])
    assert box_hits(torch.tensor([[0.0, 0, 1, 1], [0, 0, 1, 0.9], [0, 0.9, 0.1, 1]]), drawn).tolist() == [0, 1, 1]


def test_fitting_makes_the_annotators_boxes_likelier(feats):
    store = Store(feats)
    evidence, hits = annotated_evidence(store.coder, store, np.arange(60))
    start = Grounder().weights
    before, after = (
        ((evidence @ weights).softmax(1) * hits).sum(1).mean()
        for weights in (start, fit_weights(evidence, hits, start))
    )
    assert after > 2 * before


def test_coded_ads_move_the_coder_towards_their_marks_and_not_on_average(feats):
    store, rows = Store(feats), np.arange(60)
    fitted, marks = fit_to_ads(store.coder, store, rows), store.annotations.marks(store.ids, store.coder.names)
    before, after = (coder.score_rows(store, rows) for coder in (store.coder, fitted))
    assert mean_average_precision(after, marks) > mean_average_precision(before, marks)
    moved = np.arctanh(2 * after.astype(float) - 1) - np.arctanh(2 * before.astype(float) - 1)
    np.testing.assert_allclose(moved.mean(0), 0, atol=1e-2)
    np.testing.assert_array_equal(fitted.zero_shot.score_rows(store, rows), before)


def test_ads_with_no_image_teach_by_their_statements(feats):
    store, rows = Store(feats), np.arange(60)
    notes, embedder = store.annotations, SentenceEmbedder(store.networks)
    for ad, symbol in (("one", "love"), ("two", "danger")):
        notes.statements[ad], notes.symbol_boxes[ad] = (
            [symbol * 9],
            [notes.symbol_boxes[store.ids[0]][0]._replace(symbols=[symbol])],
        )
    coder = fit_to_ads(store.coder, store, rows)
    assert text_only_ads(coder, store) == ["one", "two"]
    taught = fit_to_statements(coder, store, ["one", "two"], rows, embedder)
    added = (taught.correction.weights.picture - coder.correction.weights.picture)[coder.names.index("love")]
    love, danger = embedder.in_picture_space(["love" * 9, "danger" * 9]) @ added
    assert love > danger
