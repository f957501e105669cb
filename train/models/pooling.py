"""The poolings of the paper's baselines and of our controls. All are called like CoAttention."""

import torch
from torch import Tensor, nn

from ..settings import PaperSettings
from .coattention import CoAttention, Hop, Projection
from .region_products import sum_regions


class Average(nn.Module):
    def __init__(self, project: Projection, use_regions: bool = True, use_symbols: bool = False) -> None:
        super().__init__()
        self.project, self.use_regions, self.use_symbols = project, use_regions, use_symbols

    def forward(self, regions: Tensor, z: Tensor, p: Tensor) -> tuple[Tensor, list[Hop]]:
        picture = self.project(sum_regions(p.new_full(regions.shape[:2], 1 / regions.shape[1]), regions))
        symbols = p @ z / p.sum(1, keepdim=True).clamp(min=1e-6)
        return self.use_regions * picture + self.use_symbols * symbols, []


class Attention(nn.Module):
    """Equations 2 and 3 with one learned template, the same for every ad, in place of the symbols."""

    def __init__(self, project: Projection) -> None:
        super().__init__()
        self.project = project
        self.template = nn.Parameter(torch.zeros(project.weight.shape[1]))

    def forward(self, regions: Tensor, z: Tensor, p: Tensor) -> tuple[Tensor, list[Hop]]:
        alpha = self.project.match(regions, self.template.expand(len(regions), -1)).tanh().softmax(1)
        return self.project(sum_regions(alpha, regions)), [Hop(alpha, None)]


def pooling_for(settings: PaperSettings, project: Projection) -> CoAttention | Attention | Average:
    variant = settings.kind
    if variant.pooling == "co-attention":
        return CoAttention(project, settings.hops, variant.weighted, settings.suppression, settings.departures)
    if variant.pooling == "attention":
        return Attention(project)
    return Average(project, variant.sees_regions, variant.sees_symbols)
