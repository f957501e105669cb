"""Boxes and region features from one pass of DETR's ResNet."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.ops import box_convert
from transformers import DetrForObjectDetection

from ...data.device import Device
from ...data.store.networks import Detector
from ...data.text_files import read_json
from .. import hub
from ..layers import FusedBlock, FusedConv, fused_stem
from ..pixels import bucket_size, channel_statistics, normalised
from .boxes import GRID_SIDE, Regions, choose_boxes
from .roi import roi_align

_TIMM_RESNETS = ("resnet50", "resnet101", "resnet152")


class _LastStage(nn.Module):
    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, pixels: Tensor) -> Tensor:
        stages = self.backbone(pixels)
        return getattr(stages, "feature_maps", stages)[-1]


class _AlreadyComputed(nn.Module):
    """Takes the backbone's place in DETR, which is then handed the feature map instead of pixels."""

    def forward(self, features: Tensor) -> list[Tensor]:
        return [features]


def _fused(resnet: Any, device: Device) -> nn.Module:
    layers = [fused_stem(resnet.conv1, resnet.bn1, device)]
    for block in (*resnet.layer1, *resnet.layer2, *resnet.layer3, *resnet.layer4):
        convs = [FusedConv(getattr(block, f"conv{n}"), getattr(block, f"bn{n}"), device) for n in (1, 2, 3)]
        down = block.downsample
        layers.append(FusedBlock(convs, FusedConv(down[0], down[1], device, relu=False) if down else None))
    return nn.Sequential(*layers)


class Detr:
    def __init__(self, record: Detector, device: Device) -> None:
        folder = hub.locate("detector", record, "preprocessor_config.json")
        model = hub.load_model(DetrForObjectDetection, folder, "detr")
        self.device, self.pixels = device, record.pixels
        self.statistics = channel_statistics(read_json(folder / "preprocessor_config.json"))
        backbone, model.model.backbone.model = model.model.backbone.model, _AlreadyComputed()
        plain = getattr(model.config.backbone_config, "backbone", None) in _TIMM_RESNETS
        self.trunk = _fused(backbone, device) if plain else _LastStage(backbone).to(*device)
        self.transformer = model.model.to(*device)
        # Half precision would place a box no finer than 1/256 of the image.
        self.classes = model.class_labels_classifier.to(device.place)
        self.corners = model.bbox_predictor.to(device.place)

    def __call__(self, images: Sequence[Image.Image]) -> list[Regions]:
        by_size = defaultdict(list)
        for at, image in enumerate(images):
            by_size[bucket_size(image, self.pixels)].append(at)
        found = {}
        for size, group in by_size.items():
            resized = [images[at].resize(size, Image.Resampling.BILINEAR) for at in group]
            maps = self.trunk(normalised(resized, *self.statistics, self.device))
            queries = self.transformer(maps).last_hidden_state.float()
            objects = box_convert(self.corners(queries).sigmoid(), "cxcywh", "xyxy").clamp(0, 1).cpu()
            confidence = 1 - self.classes(queries).softmax(-1)[..., -1].cpu()  # the last class is "no object"
            cells = torch.tensor([maps.shape[3], maps.shape[2]] * 2, device=maps.device)
            whole = cells * cells.new_tensor([[0.0, 0.0, 1.0, 1.0]], dtype=torch.float32)
            for place, at in enumerate(group):
                chosen = choose_boxes(objects[place], confidence[place])
                features = roi_align(maps[place].float(), chosen.boxes.to(maps.device) * cells, 1).flatten(1)
                found[at] = Regions(chosen, features, roi_align(maps[place], whole, GRID_SIDE)[0].permute(1, 2, 0))
        return [found[at] for at in range(len(images))]
