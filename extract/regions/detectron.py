"""Boxes and region features from a detectron2 C4 model: the RPN's best 70, then res5 on those alone."""

from typing import Any

import numpy as np
import torch
from detectron2.data.transforms import ResizeShortestEdge
from detectron2.modeling.proposal_generator.proposal_utils import find_top_rpn_proposals
from detectron2.structures import Boxes
from PIL import Image
from torch import Tensor

from ...data.store.networks import Detector
from ...data.store.parts import BOXES
from ..runtimes.maths import Runtime
from .boxes import GRID_SIDE, OBJECT, Proposals, Regions, filled
from .detectron_files import load_model
from .detectron_stages import channels_first, load_stages
from .roi import roi_align

_FEW_ANCHORS = 600
_BATCHES_OF_BOXES = 6  # all at once would take hundreds of megabytes in each worker


class Detectron:
    """The RPN's last layers and its suppression stay on the CPU, in float32, for the boxes' sake."""

    def __init__(self, record: Detector, runtime: Runtime) -> None:
        model, self._config = load_model(record)
        head = self._config.MODEL.ROI_BOX_HEAD
        self._is_usual_pooler = head.POOLER_TYPE == "ROIAlignV2" and head.POOLER_SAMPLING_RATIO == 0
        self._stages = load_stages(model, runtime, may_skip_bins=self._is_usual_pooler)
        self._rpn: Any = model.proposal_generator
        self._pooler, self._stride = model.roi_heads.pooler, model.backbone.output_shape()["res4"].stride

    @torch.inference_mode()
    def __call__(self, image: Image.Image) -> Regions:
        settings = self._config.INPUT
        shape = ResizeShortestEdge.get_output_shape(
            image.height, image.width, settings.MIN_SIZE_TEST, settings.MAX_SIZE_TEST
        )
        height, width = (max(side, 1) for side in shape)
        pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
        features, hidden = self._stages.trunk((pixels[..., ::-1] if settings.FORMAT == "BGR" else pixels)[None].copy())
        sides = np.array([width, height] * 2, np.float32)
        boxes, objectness = self._propose(channels_first(hidden), (height, width))
        chosen = filled(Proposals.of(boxes.numpy() / sides, OBJECT, objectness.sigmoid().numpy()))
        batches = np.array_split(np.vstack([chosen.boxes * sides, sides * (0, 0, 1, 1)]), _BATCHES_OF_BOXES)
        maps = np.concatenate([self._stages.res5(self._pooled(features, some))[0] for some in batches])
        grid = torch.nn.functional.adaptive_avg_pool2d(channels_first(maps[-1:])[0], GRID_SIDE)
        return Regions(chosen, maps[:-1].mean((1, 2)), grid.permute(1, 2, 0).numpy())

    def _pooled(self, features: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        if self._is_usual_pooler:
            bins = self._config.MODEL.ROI_BOX_HEAD.POOLER_RESOLUTION
            return roi_align(features[0], boxes / self._stride, bins, self._stages.every)
        pooled = self._pooler([channels_first(features)], [Boxes(torch.tensor(boxes))])
        return pooled.permute(0, 2, 3, 1).contiguous().numpy()

    def _propose(self, hidden: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
        rpn = self._rpn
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
