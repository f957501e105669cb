"""Read DETR's ResNet, as timm or transformers saves one."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..runtimes.maths import Conv
from .resnet import Block, Stem, folded
from .weights import Weights

_ROOT = "model.backbone.conv_encoder.model"
_TIMM_RESNETS = ("resnet18", "resnet34", "resnet50", "resnet101", "resnet152", "wide_resnet50_2", "wide_resnet101_2")
_NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def read_backbone(weights: Weights) -> list[Stem | Block]:
    config = weights.config.get("backbone_config") or {}
    kind = config.get("model_type", "timm_backbone")
    if kind == "resnet" or f"{_ROOT}.embedder.embedder.convolution.weight" in weights:
        return list(_of_transformers(weights, config))
    name = config.get("backbone", kind) if config else weights.config.get("backbone") or "resnet50"
    if name.partition(".")[0] not in _TIMM_RESNETS:
        raise weights.unsupported(f"the backbone {name}")
    return list(_of_timm(weights, bool(weights.config.get("dilation")) or config.get("output_stride") == 16))


def _conv(weights: Weights, name: str, norm: str, stride: int = 1, dilation: int = 1) -> Conv:
    weight = weights[f"{_ROOT}.{name}.weight"]
    conv = Conv(name, weight, np.zeros(len(weight), np.float32), stride, dilation * (weight.shape[-1] // 2), dilation)
    scale, bias, mean, variance = (weights[f"{_ROOT}.{norm}.{part}"] for part in _NORM_PARTS)
    return folded(conv, scale, bias, mean, variance, 1e-5)


def _numbered(weights: Weights, pattern: str, first: int = 0) -> list[int]:
    return list(
        itertools.takewhile(lambda at: f"{_ROOT}.{pattern.format(at)}.weight" in weights, itertools.count(first))
    )


def _of_timm(weights: Weights, is_dilated: bool) -> Iterator[Stem | Block]:
    """A dilated one's last stage keeps its resolution, and widens its kernels after the first block."""
    yield Stem(_conv(weights, "conv1", "bn1", stride=2))
    for stage in (1, 2, 3, 4):
        keeps_size = is_dilated and stage == 4
        for block in _numbered(weights, f"layer{stage}.{{}}.conv1"):
            name = f"layer{stage}.{block}"
            stride, dilation = 2 if stage > 1 and not block and not keeps_size else 1, 2 if keeps_size and block else 1
            numbers = _numbered(weights, f"{name}.conv{{}}", first=1)
            if len(numbers) == 2 and keeps_size:
                raise weights.unsupported("a dilated backbone without bottlenecks")
            convs = [
                _conv(weights, f"{name}.conv{at}", f"{name}.bn{at}", stride if at == numbers[-2] else 1, dilation)
                for at in numbers
            ]
            has_shortcut = f"{_ROOT}.{name}.downsample.0.weight" in weights
            yield Block(
                convs, _conv(weights, f"{name}.downsample.0", f"{name}.downsample.1", stride) if has_shortcut else None
            )


def _of_transformers(weights: Weights, config: dict[str, Any]) -> Iterator[Stem | Block]:
    def conv(name: str, stride: int) -> Conv:
        return _conv(weights, f"{name}.convolution", f"{name}.normalization", stride)

    weights.require(config, hidden_act="relu", downsample_in_first_stage=False, downsample_in_bottleneck=False)
    yield Stem(conv("embedder.embedder", 2))
    for stage in _numbered(weights, "encoder.stages.{}.layers.0.layer.0.convolution"):
        for block in _numbered(weights, f"encoder.stages.{stage}.layers.{{}}.layer.0.convolution"):
            name, stride = f"encoder.stages.{stage}.layers.{block}", 2 if stage and not block else 1
            numbers = _numbered(weights, f"{name}.layer.{{}}.convolution")
            convs = [conv(f"{name}.layer.{at}", stride if at == numbers[-2] else 1) for at in numbers]
            has_shortcut = f"{_ROOT}.{name}.shortcut.convolution.weight" in weights
            yield Block(convs, conv(f"{name}.shortcut", stride) if has_shortcut else None)
