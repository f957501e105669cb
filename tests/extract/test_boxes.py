"""Choosing boxes, and pooling features inside them."""

import numpy as np
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st

from coatt.data.pictures.geometry import covered, overlaps
from coatt.extract.regions.boxes import OBJECT, PAIR, WINDOW, WINDOWS, choose_boxes
from coatt.extract.regions.roi import roi_align

corners = st.lists(st.integers(0, 100), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.lists(st.tuples(corners, corners), max_size=30).map(
    lambda pairs: np.float32(pairs).reshape(-1, 2, 2).mT.reshape(-1, 4) / 100
)


@given(boxes)
def test_there_are_always_70_distinct_boxes(objects):
    chosen = choose_boxes(np.vstack([objects, objects, WINDOWS[:2]]), np.linspace(1, 0, 2 * len(objects) + 2)).boxes
    assert len(chosen) == len(np.unique(chosen, axis=0)) == 70
    assert chosen.min() >= 0 and chosen.max() <= 1 and (chosen[:, 2:] > chosen[:, :2]).all()


@given(boxes.filter(len), st.sampled_from([(1, 1), (7, 1), (14, 2)]))
def test_box_geometry_agrees_with_torchvision(shares, pooling):
    features, (bins, every) = torch.randn(3, 19, 33, generator=torch.manual_seed(0)), pooling
    cells, tensor = shares * np.float32([33, 19] * 2), torch.from_numpy(shares)
    expected = torchvision.ops.roi_align(features[None], [torch.from_numpy(cells)], bins, aligned=True)
    ours = roi_align(features.permute(1, 2, 0).numpy(), cells, bins, every)
    np.testing.assert_allclose(ours, expected.permute(0, 2, 3, 1)[:, ::every, ::every], atol=1e-4)
    for given_boxes in (shares, tensor):
        np.testing.assert_allclose(
            overlaps(given_boxes, given_boxes), torchvision.ops.box_iou(tensor, tensor), atol=1e-5
        )
    np.testing.assert_allclose(covered(shares, 6).mean(1), torchvision.ops.box_area(tensor), atol=1e-5)


def test_objects_come_first_then_boxes_around_two_then_windows():
    objects = np.array([[0.6, 0.6, 0.9, 0.9], [0, 0, 0.2, 0.2], [0, 0, 0.2, 0.21], [0.5, 0.5, 0.51, 0.51]])
    chosen = choose_boxes(objects, np.array([0.5, 0.75, 0.25, 1]))  # the third repeats, and the last is a speck
    np.testing.assert_allclose(chosen.boxes[:3], [*objects[[1, 0]], [0, 0, 0.9, 0.9]])
    assert chosen.sources.tolist() == [OBJECT, OBJECT, PAIR] + [WINDOW] * 67
    assert chosen.confidences.tolist() == [0.75, 0.5, 0.5] + [0] * 67


def test_a_busy_ad_has_more_boxes_of_its_own_than_windows():
    corners = np.random.default_rng(0).random((100, 2)) * 0.8
    chosen = choose_boxes(np.hstack([corners, corners + 0.2]), np.linspace(1, 0, 100))
    assert (chosen.sources != WINDOW).sum() == 42 and (chosen.sources == PAIR).any()
