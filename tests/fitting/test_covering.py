import torch

from coatt.train.heads.grounding import box_hits
from fitting.covering import fit_windows, greedy_order

LEFT, NEARLY_LEFT, RIGHT = [0.0, 0, 0.4, 1], [0.0, 0, 0.42, 1], [0.6, 0, 1, 1]


def test_a_greedy_choice_counts_only_the_boxes_that_are_left():
    drawn = torch.tensor([LEFT] * 3 + [RIGHT])
    assert greedy_order(torch.tensor([RIGHT, LEFT, NEARLY_LEFT]), drawn, 3) == [1, 0, 2]


def test_the_gradient_finds_a_window_that_is_better_than_any_drawn_box():
    drawn = torch.tensor([[0.1, 0.1, 0.6, 0.9], [0.3, 0.1, 0.8, 0.9]])  # their IoU is 3/7, and 5/7 with their union
    assert box_hits(drawn, drawn[:1]).tolist() == [True, False]
    assert box_hits(drawn, fit_windows(drawn, count=1, always_used=1) / 100).all()


def test_the_most_useful_window_comes_first():
    drawn = torch.tensor([LEFT] + [RIGHT] * 3)
    first, second = fit_windows(drawn, count=2, always_used=2)[:, None] / 100
    assert box_hits(drawn, first).tolist() == [False, True, True, True]
    assert box_hits(drawn, second).tolist() == [True, False, False, False]
