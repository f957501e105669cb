import numpy as np
import pytest
import torch

from coatt.data.codes.codebooks import calibrated
from coatt.data.codes.coder import Coder, Weights
from coatt.data.codes.votes import Coded, symbol_marks
from coatt.data.pictures.geometry import box_hits, centre_hits, grid_cells
from coatt.data.shipped.weights import shipped_for
from coatt.data.store.ads import LooseAds
from coatt.data.text.spaces import Pair, unit
from coatt.extract.regions.boxes import WINDOWS
from coatt.pipeline import Store
from coatt.train.heads.coder_fitting import fit_coder, ridge
from coatt.train.heads.grounding import Grounder, drawn_boxes
from coatt.train.metrics import mean_average_precision


@pytest.mark.parametrize("array", ["cell_embeddings", "region_embeddings"])
def test_each_symbol_is_placed_where_the_picture_is_like_it(feats, array):
    """The second array is all that a store of format version 1 has."""
    directions = Pair(np.eye(2, 3, dtype=np.float32), np.zeros((2, 1), np.float32))
    boxes = grid_cells(8) if array == "cell_embeddings" else WINDOWS
    across = (boxes[:, 0] + boxes[:, 2]) / 2
    likeness = np.stack([0.1 * (across < 0.4), 0.1 * (across > 0.6), np.ones(len(boxes))], axis=1)
    record = {"boxes": WINDOWS, array: likeness, "embedding": np.float32([0, 0, 1])}
    ad = LooseAds(["ad"], [record | {"printed_embedding": np.zeros(1), "look_hashes": np.zeros(32, np.uint8)}])
    grounder = Grounder(shipped_for(Store(feats).networks))
    left, right = grounder.places(Coder(["left", "right"], directions, directions), ad, 0)
    assert left[0] + left[2] < 0.85 and right[0] + right[2] > 1.15


def test_a_hit_needs_more_than_half_of_the_union_or_the_centre_inside():
    drawn = torch.tensor([[0.0, 0, 1, 0.5], [0, 0.9, 0.1, 1]])
    boxes = torch.tensor([[0.0, 0, 1, 1], [0, 0, 1, 0.9], [0, 0.9, 0.1, 1], [0.4, 0.6, 0.6, 0.8]])
    assert box_hits(boxes, drawn).tolist() == [0, 1, 1, 0] and centre_hits(boxes, drawn).tolist() == [1, 1, 1, 0]


def test_fitting_moves_the_places_towards_the_drawn_boxes(feats):
    store = Store(feats)
    start = Grounder(shipped_for(store.networks))

    def distance(grounder):
        drawn = ((row, *found) for row in range(60) for found in drawn_boxes(store.coder, store, row))
        return np.mean(
            [np.abs(grounder.places(store.coder, store, row)[at] - boxes[0].numpy()) for row, at, boxes in drawn]
        )

    assert distance(start.fitted(store.coder, store, np.arange(60))) < 0.8 * distance(start)


def test_ridge_leaves_each_row_out_as_a_refit_would():
    rng = np.random.default_rng(0)
    inputs, targets = (values - values.mean(0) for values in (rng.normal(size=(20, 5)), rng.normal(size=(20, 2))))
    refit = np.linalg.solve(inputs[1:].T @ inputs[1:] + 3 * np.eye(5), inputs[1:].T @ targets[1:])
    np.testing.assert_allclose(ridge(inputs, targets)[1][0], inputs[0] @ refit)


def test_coded_ads_move_the_coder_towards_their_marks(feats):
    store, rows = Store(feats), np.arange(60)
    start, coded = (
        calibrated(store.coder, shipped_for(store.networks)),
        symbol_marks(store.annotations, store.ids, store.coder.names),
    )
    before, after = (coder.score_rows(store, rows) for coder in (start, fit_coder(start, store, rows, coded)))
    assert mean_average_precision(after, coded.marks) > mean_average_precision(before, coded.marks)
    assert after.mean() == pytest.approx(coded.marks.mean(), rel=0.2)


@pytest.mark.parametrize("one_choice", [False, True])
def test_a_fitted_coder_is_calibrated_on_new_ads(one_choice):
    rng = np.random.default_rng(0)
    pictures, truth = unit(rng.normal(size=(3000, 20))).astype(np.float32), 6 * unit(rng.normal(size=(6, 20)))
    directions = Pair(unit(truth + rng.normal(size=(6, 20))).astype(np.float32), np.zeros((6, 1), np.float32))
    start = Coder(list("abcdef"), directions, directions, Weights.of(directions, 3, 2), one_choice=one_choice)
    chances, draws = start.probabilities(pictures @ truth.T), rng.random((3000, 6))
    marks = np.diff(chances.cumsum(1) > draws[:, :1], prepend=False) if one_choice else chances > draws
    ads = LooseAds([""] * 3000, [{"embedding": row, "printed_embedding": np.zeros(1)} for row in pictures])
    fitted = fit_coder(start, ads, np.arange(1500), Coded(marks * 1.0, marks).take(np.arange(1500)))
    errors = [np.abs(coder.score_rows(ads, range(1500, 3000)) - chances[1500:]).mean() for coder in (start, fitted)]
    assert errors[1] < 0.06 < 0.1 < errors[0]
