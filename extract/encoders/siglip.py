"""SigLIP's embeddings of a whole ad, and of each of its boxes in the same space."""

from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from transformers import SiglipVisionModel

from ...data.device import Device
from ...data.text_files import read_json
from .. import hub
from ..layers import pack_siglip_layers
from ..pixels import channel_statistics, normalised
from ..regions.roi import covered


class ImageEncoder:
    def __init__(self, record: Mapping[str, Any], device: Device) -> None:
        folder = hub.locate("encoder", record, "preprocessor_config.json")
        self.model = hub.load_model(SiglipVisionModel, folder, "siglip").to(*device)
        pack_siglip_layers(self.model.encoder.layers, device)
        settings = read_json(folder / "preprocessor_config.json")
        self.statistics, self.resample = channel_statistics(settings), Image.Resampling(settings["resample"])
        self.device, self.side = device, self.model.config.image_size

    def __call__(self, images: Sequence[Image.Image], boxes: Tensor) -> Tensor:
        """B x R x D unit vectors for B x R x 4 boxes.

        The model's own attention head pools the patches inside each box, so the box of the whole
        image gives the model's usual embedding.
        """
        resized = [image.resize((self.side, self.side), self.resample) for image in images]
        patches = self.model.embeddings(normalised(resized, *self.statistics, self.device)).contiguous()
        patches = self.model.post_layernorm(self.model.encoder(inputs_embeds=patches).last_hidden_state)
        head = self.model.head
        inside = covered(boxes.to(patches.device), self.side // self.model.config.patch_size).clamp(min=1e-30).log()
        mask = inside.to(patches.dtype).repeat_interleave(head.attention.num_heads, 0)
        probes = head.probe.expand(*boxes.shape[:2], -1)
        pooled = head.attention(probes, patches, patches, attn_mask=mask, need_weights=False)[0]
        return F.normalize((pooled + head.mlp(head.layernorm(pooled))).float(), dim=-1)
