"""Boxes and region features from a detectron2 C4 model: the RPN's best 70, then res5 on those alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from detectron2.data.transforms import ResizeShortestEdge
from detectron2.layers import FrozenBatchNorm2d
from detectron2.modeling.backbone.resnet import BasicStem, BottleneckBlock
from detectron2.modeling.proposal_generator.proposal_utils import find_top_rpn_proposals
from detectron2.structures import Boxes
from PIL import Image
from torch import Tensor, nn

from ...data.device import Device
from ...data.store.networks import Detector
from ...data.store.parts import BOXES
from ..layers import FusedBlock, FusedConv, fused_stem
from ..pixels import normalised
from .boxes import GRID_SIDE, OBJECT, Proposals, Regions, filled
from .detectron_files import load_model
from .roi import roi_align

_FEW_ANCHORS = 600


def _fused(module: Any, device: Device) -> Any:
    """Any other kind of block or norm runs as detectron2 wrote it."""
    if type(module) not in (BasicStem, BottleneckBlock) or not isinstance(
        module.conv1.norm, FrozenBatchNorm2d | nn.BatchNorm2d
    ):
        return module.to(*device)
    if isinstance(module, BasicStem):
        return fused_stem(module.conv1, module.conv1.norm, device)
    convs = [FusedConv(conv, conv.norm, device) for conv in (module.conv1, module.conv2, module.conv3)]
    shortcut = module.shortcut
    return FusedBlock(convs, FusedConv(shortcut, shortcut.norm, device, relu=False) if shortcut else None)


class Detectron:
    def __init__(self, record: Detector, device: Device) -> None:
        model, self.config = load_model(record)
        self.device = device
        blocks = [model.backbone.stem, *(block for stage in model.backbone.stages for block in stage)]
        self.trunk = nn.Sequential(*(_fused(block, device) for block in blocks))
        self.stride = model.backbone.output_shape()["res4"].stride
        self.rpn = model.proposal_generator.to(device.place)  # stays in float32, for the boxes' sake
        conv = self.rpn.rpn_head.conv
        self.rpn_conv = FusedConv(conv, None, device) if isinstance(conv, nn.Conv2d) else conv.to(*device)
        self.res5: Any = nn.Sequential(*(_fused(block, device) for block in model.roi_heads.res5))
        self.pooler, head = model.roi_heads.pooler, self.config.MODEL.ROI_BOX_HEAD
        self.usual_pooler = head.POOLER_TYPE == "ROIAlignV2" and head.POOLER_SAMPLING_RATIO == 0
        self.every = 1
        first: Any = self.res5[0]
        if self.usual_pooler and hasattr(first, "body") and first.shortcut and first.body[0].skip == 2:
            # res5 would drop three bins of every four, so they are never pooled.
            self.every, first.body[0].skip, first.shortcut.skip = 2, 1, 1

    def __call__(self, images: Sequence[Image.Image]) -> list[Regions]:
        return [self._regions(image) for image in images]

    def _regions(self, image: Image.Image) -> Regions:
        settings, model = self.config.INPUT, self.config.MODEL
        shape = ResizeShortestEdge.get_output_shape(
            image.height, image.width, settings.MIN_SIZE_TEST, settings.MAX_SIZE_TEST
        )
        height, width = (max(side, 1) for side in shape)
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
        pixels = pixels[..., ::-1] if settings.FORMAT == "BGR" else pixels
        features = self.trunk(normalised([pixels], model.PIXEL_MEAN, model.PIXEL_STD, self.device))
        sides = torch.tensor([width, height] * 2)
        boxes, objectness = self._propose(features, (height, width))
        chosen = filled(Proposals.of(boxes.cpu() / sides, OBJECT, objectness.cpu().sigmoid()))
        with_whole = (torch.cat([chosen.boxes, torch.tensor([[0, 0, 1, 1]])]) * sides).to(features.device)
        if self.usual_pooler:
            pooled = roi_align(features[0], with_whole / self.stride, model.ROI_BOX_HEAD.POOLER_RESOLUTION, self.every)
        else:
            pooled = self.pooler([features.float()], [Boxes(with_whole)]).to(features.dtype)
        maps = self.res5(pooled)
        grid = nn.functional.adaptive_avg_pool2d(maps[-1].float(), GRID_SIDE).permute(1, 2, 0)
        return Regions(chosen, maps[:-1].mean((2, 3)), grid)

    def _propose(self, features: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
        rpn, hidden = self.rpn, self.rpn_conv(features).float()
        scores = rpn.rpn_head.objectness_logits(hidden).permute(0, 2, 3, 1).reshape(1, -1)
        deltas = rpn.rpn_head.anchor_deltas(hidden).permute(0, 2, 3, 1).reshape(-1, 4)
        boxes = rpn.box2box_transform.apply_deltas(deltas, rpn.anchor_generator([hidden])[0].tensor)[None]
        # Suppression goes down the scores, so if 70 of the best few survive, the rest change nothing.
        for anchors in (min(_FEW_ANCHORS, rpn.pre_nms_topk[False]), rpn.pre_nms_topk[False]):
            best = find_top_rpn_proposals(
                [boxes], [scores], [size], rpn.nms_thresh, anchors, BOXES, rpn.min_box_size, False
            )[0]
            if len(best) == BOXES:
                break
        return best.proposal_boxes.tensor, best.objectness_logits
