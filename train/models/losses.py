"""Losses over a B x S matrix of scores: B ads and all S of their statements.

`own` (B x S) marks each ad's statements. `negative` marks those that are true for it neither by
id nor by text. No shape depends on their values, so a GPU is not waited for.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def hinge_loss(scores: Tensor, own: Tensor, negative: Tensor, margin: float) -> Tensor:
    """Equation 6 in both directions, per true pair."""
    ads = own.byte().argmax(0)  # each statement's
    bar = (scores * own).sum(0)[:, None] - margin
    other_statements = (scores.index_select(0, ads) - bar).relu() * negative.index_select(0, ads)
    other_ads = (scores.T - bar).relu() * negative.T
    return (other_statements.sum() + other_ads.sum()) / len(ads)


def listwise_loss(scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
    """The cross-entropy of each true statement against the ad's negatives."""
    rivals = scores.masked_fill(~negative, torch.finfo(scores.dtype).min).logsumexp(1, keepdim=True)
    return (F.softplus(rivals - scores) * own).sum() / own.sum()


def expected_rank(scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
    """The mean rank that the best true statement would have among 47 of these negatives."""
    best = scores.masked_fill(~own, -torch.inf).amax(1, keepdim=True)
    return 1 + 47 * (((scores >= best) & negative).sum(1) / negative.sum(1).clamp(min=1)).mean()
