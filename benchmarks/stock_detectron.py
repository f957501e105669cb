"""detectron2 as it comes, and seeded weights for it in the model zoo's format."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.data.transforms import ResizeShortestEdge
from detectron2.modeling import build_model
from PIL import Image

from coatt.extract.regions.detectron_files import read_config


def write_random_weights(config_name: str, path: Path, seed: int = 0) -> None:
    """Scaled so that activations keep a trained network's size, and proposals differ from their anchors."""
    torch.manual_seed(seed)
    config = read_config(config_name)
    weights = build_model(config).state_dict()
    for name, value in weights.items():
        if value.dim() == 4 and "rpn_head" not in name:
            torch.nn.init.kaiming_normal_(value)
        elif name.endswith(("norm.weight", "running_var")):
            value.uniform_(0.05, 0.15) if "conv3.norm.weight" in name else value.uniform_(0.8, 1.2)
        elif name.endswith(("norm.bias", "running_mean")):
            value.normal_(std=0.05)
    weights["backbone.stem.conv1.weight"] *= config.MODEL.PIXEL_STD[0] / 64
    weights["proposal_generator.rpn_head.anchor_deltas.weight"] *= 0.3
    path.write_bytes(
        pickle.dumps(
            {"model": {name: value.numpy() for name, value in weights.items()}, "__author__": "coatt"}, protocol=2
        )
    )


class Stock:
    """The RPN's best 70 boxes and their res5 features, in float32, one image at a time."""

    def __init__(self, config_name: str, weights: Path, device: str = "cpu") -> None:
        self.config = read_config(config_name)
        self.config.MODEL.RPN.POST_NMS_TOPK_TEST, self.config.MODEL.DEVICE = 70, device
        self.model = build_model(self.config).eval()
        DetectionCheckpointer(self.model).load(str(weights))

    @torch.no_grad()
    def __call__(self, image: Image.Image, boxes: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        """Boxes run from 0 to 1. Given some, it pools those instead of its own."""
        settings, pixels = self.config.INPUT, np.asarray(image)
        pixels = pixels[..., ::-1] if settings.FORMAT == "BGR" else pixels
        pixels = (
            ResizeShortestEdge([settings.MIN_SIZE_TEST] * 2, settings.MAX_SIZE_TEST)
            .get_transform(pixels)
            .apply_image(pixels)
        )
        images = self.model.preprocess_image([{"image": torch.as_tensor(pixels.astype("float32").transpose(2, 0, 1))}])
        features = self.model.backbone(images.tensor)
        proposed = self.model.proposal_generator(images, features)[0][0].proposal_boxes
        sides = proposed.tensor.new_tensor([pixels.shape[1], pixels.shape[0]] * 2)
        if boxes is not None:
            proposed.tensor = boxes.to(sides) * sides
        pooled = self.model.roi_heads._shared_roi_transform([features["res4"]], [proposed])
        return (proposed.tensor / sides).cpu(), pooled.mean((2, 3)).cpu()
