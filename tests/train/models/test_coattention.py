"""The tensor code against plain loops that are written from the paper's equations."""

import math

import pytest
import torch

from coatt.train.models.coattention import CoAttention, Projection
from coatt.train.models.dropout import QuickDropout
from coatt.train.models.losses import hinge_loss, listwise_loss
from coatt.train.models.region_products import match_regions, sum_regions
from coatt.train.models.sentences import SentenceLSTM


def softmax(scores):
    total = sum(score.exp() for score in scores)
    return [score.exp() / total for score in scores]


def by_the_equations(W, phi, z, p, hops, weighted, suppression):
    K = len(z)
    s = sum(p[k] * z[k] for k in range(K)) / sum(p) if weighted else sum(z) / K
    fused, alpha, suppressed = 0, None, 0
    for _ in range(hops):
        scores = [torch.tanh(s @ W.T @ region) for region in phi]
        for i in range(len(phi)) if alpha and suppression else ():
            if alpha[i] >= 0.7 * max(alpha):
                scores[i], suppressed = torch.tensor(-2.0).double(), suppressed + 1
        alpha = softmax(scores)
        b = sum(weight * region for weight, region in zip(alpha, phi, strict=True))
        beta = softmax([torch.tanh(z[k] @ W.T @ b) for k in range(K)])
        s = sum(beta[k] * p[k] * z[k] for k in range(K))
        fused = fused + W.T @ b + s
    assert bool(suppressed) == (suppression and hops > 1)
    return fused


@pytest.mark.parametrize("suppression", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("hops", [1, 2, 3])
def test_values_and_gradients_follow_the_equations(hops, weighted, suppression):
    torch.manual_seed(hops)
    project = Projection(6, 4).double()
    project.mean.normal_()
    project.scale.fill_(0.7)
    regions, z, p = (
        tensor.double().requires_grad_() for tensor in (torch.randn(3, 7, 6), torch.randn(5, 4), torch.rand(3, 5))
    )
    fused, _ = CoAttention(project, hops, weighted, suppression)(regions, z, p)
    phi = (regions - project.mean) * project.scale
    expected = torch.stack(
        [by_the_equations(project.weight, phi[ad], z, p[ad], hops, weighted, suppression) for ad in range(3)]
    )
    torch.testing.assert_close(fused, expected)
    inputs, direction = (project.weight, regions, z, p), torch.randn_like(fused)
    torch.testing.assert_close(
        torch.autograd.grad(fused, inputs, direction), torch.autograd.grad(expected, inputs, direction)
    )


def test_half_precision_regions_are_summed_in_full_precision():
    regions, weights = torch.rand(2, 70, 256).bfloat16(), torch.full((2, 70), 1 / 64)
    torch.testing.assert_close(sum_regions(weights, regions), regions.float().sum(1) / 64, rtol=0.005, atol=0)


def test_the_loss_is_equation_6_in_both_directions():
    torch.manual_seed(0)
    scores, owner = torch.rand(3, 5, requires_grad=True), [0, 0, 1, 2, 2]
    own = torch.arange(3)[:, None] == torch.tensor(owner)
    negative = ~own
    negative[1, 0] = False  # the same text is true for ad 1 too
    total = 0
    for j, ad in enumerate(owner):
        total += sum((0.2 - scores[ad, j] + scores[ad, other]).relu() for other in range(5) if negative[ad, other])
        total += sum((0.2 - scores[ad, j] + scores[other, j]).relu() for other in range(3) if negative[other, j])
    loss = hinge_loss(scores, own, negative, 0.2)
    torch.testing.assert_close(loss, total / 5)
    torch.testing.assert_close(torch.autograd.grad(loss, scores), torch.autograd.grad(total / 5, scores))


def test_the_listwise_loss_of_a_tie_among_three_is_log_3():
    own = torch.tensor([[True, False, False, False]])
    assert listwise_loss(torch.zeros(1, 4), own, torch.tensor([[False, True, True, False]])) == pytest.approx(
        math.log(3)
    )


def test_the_lstm_reads_each_statement_as_if_alone():
    torch.manual_seed(0)
    reader = SentenceLSTM(["buy", "it", "now"], 4, 6, dropout=0)
    texts = ["Buy it, NOW", "it", "", "buy something"] * 40
    alone = [reader.lstm(reader.words(torch.tensor(tokens)))[0][-1] for tokens in ([1, 2, 3], [2], [0], [1, 0])]
    torch.testing.assert_close(reader(texts, torch.float32), torch.stack(alone * 40))


def test_regions_in_half_precision_keep_small_gradients_and_large_sums():
    regions = (6e4 * torch.rand(2, 70, 2048, generator=torch.manual_seed(0))).half()
    found = []
    for given in (regions, regions.double()):
        query = torch.linspace(-1, 2, 2048, dtype=torch.float64).repeat(2, 1).requires_grad_()
        matched = match_regions(given, query)
        found.append((matched, *torch.autograd.grad(1e-12 * sum_regions(matched, given).sum(), query)))
    torch.testing.assert_close(*found, rtol=0.005, atol=0)


def test_dropout_drops_its_share_as_the_seed_decides():
    dropout, masks = QuickDropout(0.3), []
    for seed in (0, 0, 1):
        torch.manual_seed(seed)
        masks.append(dropout(torch.ones(333, 301)))
    assert masks[0].equal(masks[1]) and not masks[0].equal(masks[2]) and dropout.eval()(torch.ones(9)).sum() == 9
    assert [(masks[0] == 0).float().mean(), masks[0].mean()] == pytest.approx([0.3, 1], abs=0.01)
