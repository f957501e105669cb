"""The two products with an ad's regions, which bound a training step. B ads, R regions, C values each.

Regions may stay in the store's float16, while the vectors that go in and come out do not. Each vector is
scaled so that its sizes add up to 1, so small gradients are not lost and no sum outgrows a region's values.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def _match(regions: Tensor, query: Tensor) -> Tensor:
    return (query[:, None] @ regions.mT)[:, 0]


def _sum(regions: Tensor, weights: Tensor) -> Tensor:
    """On a CPU an embedding bag is three times as fast at this as a batched product."""
    if not regions.is_cpu:
        return (weights[:, None] @ regions)[:, 0]
    rows = torch.arange(weights.numel()).view_as(weights)
    return F.embedding_bag(rows, regions.flatten(0, 1), mode="sum", per_sample_weights=weights)


def _product(regions: Tensor, vectors: Tensor, summing: bool) -> Tensor:
    scales = vectors.abs().sum(1, keepdim=True).clamp(min=1e-30)
    return scales * (_sum if summing else _match)(regions, (vectors / scales).to(regions.dtype))


class _Product(torch.autograd.Function):
    """Each product is the other's gradient, so both directions get the faster kernels."""

    @staticmethod
    def forward(context: Any, regions: Tensor, vectors: Tensor, summing: bool) -> Tensor:
        context.save_for_backward(regions, vectors)
        context.summing = summing
        return _product(regions, vectors, summing)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        regions, vectors = context.saved_tensors
        by_region, by_value = (vectors, gradient) if context.summing else (gradient, vectors)
        of_regions = by_region[:, :, None] * by_value[:, None] if context.needs_input_grad[0] else None
        return of_regions, _product(regions, gradient, not context.summing), None


def match_regions(regions: Tensor, query: Tensor) -> Tensor:
    """B x R products of B x R x C regions with a B x C query."""
    return _Product.apply(regions, query, False)


def sum_regions(weights: Tensor, regions: Tensor) -> Tensor:
    """B x C sums of B x R x C regions under B x R weights."""
    return _Product.apply(regions, weights, True)
