"""The two costly stages of a detectron2 C4 model, on one of our runtimes. Maps come and go with channels last."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from detectron2.layers import FrozenBatchNorm2d
from detectron2.modeling.backbone.resnet import BasicStem, BottleneckBlock
from torch import Tensor, nn

from ...data.device import pick_device
from ..networks.resnet import Block, Stem, folded, through
from ..runtimes.maths import Conv, Graph, Input, Maths, Runtime, Value


class Stages(NamedTuple):
    trunk: Callable[[np.ndarray], list[np.ndarray]]  # from bytes to res4 and the RPN's hidden map
    res5: Callable[[np.ndarray], list[np.ndarray]]
    every: int  # res5 takes only each such bin of a region


def load_stages(model: Any, runtime: Runtime, may_skip_bins: bool) -> Stages:
    """Any other kind of block or norm than the usual ones runs as detectron2 wrote it."""
    modules = [model.backbone.stem, *(block for stage in model.backbone.stages for block in stage)]
    rpn_conv = model.proposal_generator.rpn_head.conv
    if not (all(map(_is_plain, [*modules, *model.roi_heads.res5])) and isinstance(rpn_conv, nn.Conv2d)):
        return _as_written(model)
    blocks: list[Stem | Block] = [Stem(_conv(modules[0].conv1)), *map(_block, modules[1:])]
    hidden = _conv(rpn_conv)
    statistics = [values.flatten().tolist() for values in (model.pixel_mean, model.pixel_std)]
    first, *rest = map(_block, model.roi_heads.res5)
    every = 1
    if may_skip_bins and first.shortcut and first.convs[0].stride == 2:  # it would drop three bins of every four
        every, first = (
            2,
            Block([first.convs[0]._replace(stride=1), *first.convs[1:]], first.shortcut._replace(stride=1)),
        )

    def trunk(maths: Maths, pictures: Value) -> list[Value]:
        features = through(maths, blocks, maths.pixels(pictures, *statistics))
        return [maths.transpose(maps, 0, 2, 3, 1) for maps in (features, maths.relu(maths.conv(features, hidden)))]

    def res5(maths: Maths, regions: Value) -> list[Value]:
        return [maths.transpose(through(maths, [first, *rest], maths.transpose(regions, 0, 3, 1, 2)), 0, 2, 3, 1)]

    return Stages(
        runtime.load(Graph(trunk, [Input((-1, -1, 3), np.uint8)])),
        runtime.load(Graph(res5, [Input((-1, -1, hidden.weight.shape[1]))], is_batched=True)),
        every,
    )


def _is_plain(module: Any) -> bool:
    if type(module) not in (BasicStem, BottleneckBlock):
        return False
    has_groups = isinstance(module, BottleneckBlock) and module.conv2.groups > 1
    return isinstance(module.conv1.norm, FrozenBatchNorm2d | nn.BatchNorm2d) and not has_groups


def _conv(module: Any) -> Conv:
    bias = np.zeros(module.out_channels, np.float32) if module.bias is None else module.bias.numpy()
    conv = Conv("", module.weight.numpy(), bias, module.stride[0], module.padding[0], module.dilation[0])
    if not (norm := module.norm):
        return conv
    scale, shift, mean, variance = (
        part.numpy() for part in (norm.weight, norm.bias, norm.running_mean, norm.running_var)
    )
    return folded(conv, scale, shift, mean, variance, norm.eps)


def _block(module: Any) -> Block:
    return Block(
        list(map(_conv, (module.conv1, module.conv2, module.conv3))), module.shortcut and _conv(module.shortcut)
    )


def channels_first(maps: np.ndarray) -> Tensor:
    return torch.from_numpy(maps).permute(0, 3, 1, 2)


def _as_written(model: Any) -> Stages:
    place, rpn_head = pick_device().place, model.proposal_generator.rpn_head
    backbone, hidden, res5 = (part.to(place) for part in (model.backbone, rpn_head.conv, model.roi_heads.res5))

    def channels_last(*maps: Tensor) -> list[np.ndarray]:
        return [one.permute(0, 2, 3, 1).cpu().numpy() for one in maps]

    def trunk(pictures: np.ndarray) -> list[np.ndarray]:
        features = backbone(((channels_first(pictures) - model.pixel_mean) / model.pixel_std).to(place))["res4"]
        return channels_last(features, hidden(features))

    return Stages(trunk, lambda regions: channels_last(res5(channels_first(regions).to(place))), every=1)
