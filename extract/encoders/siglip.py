"""SigLIP's two towers, which embed ads, their boxes and sentences into the picture space."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F
from transformers import SiglipTextModel, SiglipVisionModel

from ...data.device import Device
from ...data.errors import CoattError
from ...data.pictures.geometry import covered, grid_cells
from ...data.store.networks import Network
from ...data.store.parts import CELLS_A_SIDE
from ...data.text_files import read_json
from .. import hub
from ..layers import pack_siglip_layers
from ..pixels import channel_statistics, normalised


class ImageTower:
    def __init__(self, record: Network, device: Device) -> None:
        folder = hub.locate("encoder", record, "preprocessor_config.json")
        self.model = hub.load_model(SiglipVisionModel, folder, "siglip").to(*device)
        pack_siglip_layers(self.model.encoder.layers, device)
        settings = read_json(folder / "preprocessor_config.json")
        self.statistics, self.resample = channel_statistics(settings), Image.Resampling(settings["resample"])
        self.device, self.side = device, self.model.config.image_size
        self.patches_a_side = self.side // self.model.config.patch_size
        shares = covered(torch.from_numpy(grid_cells(CELLS_A_SIDE)), self.patches_a_side)
        self.cell_shares = F.normalize(shares, p=1).to(device.place)

    def __call__(self, images: Sequence[Image.Image], boxes: Tensor) -> tuple[Tensor, Tensor]:
        """B x R x D unit vectors for B x R x 4 boxes, and B x 64 x D for the cells of a grid, row by row."""
        resized = [image.resize((self.side, self.side), self.resample) for image in images]
        patches = self.model.embeddings(normalised(resized, *self.statistics, self.device)).contiguous()
        patches = self.model.post_layernorm(self.model.encoder(inputs_embeds=patches).last_hidden_state)
        return self._boxes(patches, boxes.to(patches.device)), self._cells(patches)

    def _boxes(self, patches: Tensor, boxes: Tensor) -> Tensor:
        """The model's own attention head pools the patches inside each box.

        So the box of the whole image gives the model's usual embedding.
        """
        head = self.model.head
        inside = covered(boxes, self.patches_a_side).clamp(min=1e-30).log()
        mask = inside.to(patches.dtype).repeat_interleave(head.attention.num_heads, 0)
        probes = head.probe.expand(*boxes.shape[:2], -1)
        return self._embedded(head.attention(probes, patches, patches, attn_mask=mask, need_weights=False)[0])

    def _cells(self, patches: Tensor) -> Tensor:
        """The mean of a cell's patches, each embedded as if the head attended to it alone.

        That tells where a thing is far better than pooling does, which mixes in the whole picture.
        """
        attention = self.model.head.attention
        values = F.linear(patches, attention.in_proj_weight.chunk(3)[2], attention.in_proj_bias.chunk(3)[2])
        return self.cell_shares @ self._embedded(attention.out_proj(values))

    def _embedded(self, pooled: Tensor) -> Tensor:
        head = self.model.head
        return F.normalize((pooled + head.mlp(head.layernorm(pooled))).float(), dim=-1)


class TextTower:
    def __init__(self, record: Network, device: Device) -> None:
        folder = hub.locate("encoder", record, "tokenizer.json")
        # The table of 256,000 tokens stays on disk in float32; only the rows in use are read.
        self.model = hub.load_model(SiglipTextModel, folder, "siglip")
        self.device = device
        for part in (self.model.encoder, self.model.final_layer_norm, self.model.head):
            part.to(*device)
        pack_siglip_layers(self.model.encoder.layers, device)
        # It was trained on lower case padded to a fixed length, with no mask, and reads its last position.
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        length = self.model.config.max_position_embeddings
        self.tokenizer.enable_truncation(length)
        pad = _pad_token(record, self.tokenizer)
        self.tokenizer.enable_padding(length=length, pad_id=self.tokenizer.token_to_id(pad), pad_token=pad)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        tokens = torch.tensor([self.tokenizer.encode(text).ids for text in texts])
        hidden = self.model.embeddings(input_ids=tokens).to(*self.device)
        *layers, last = self.model.encoder.layers
        for layer in layers:
            hidden = layer(hidden, None)
        hidden = hidden[:, -1] + last.self_attn(last.layer_norm1(hidden), None)[0][:, -1]
        hidden = hidden + last.mlp(last.layer_norm2(hidden))
        return F.normalize(self.model.head(self.model.final_layer_norm(hidden)).float()).cpu().numpy()


def _pad_token(record: Network, tokenizer: Tokenizer) -> str:
    """SigLIP 2 pads with <pad>, and says so in its tokenizer. SigLIP 1 has that token too, but pads with </s>."""
    if tokenizer.padding:
        return str(tokenizer.padding["pad_token"])
    if tokenizer.token_to_id("</s>") is None and tokenizer.token_to_id("<pad>") is not None:
        return "<pad>"
    token = (hub.settings_file("encoder", record, "tokenizer_config.json") or {}).get("pad_token")
    token = token.get("content") if isinstance(token, dict) else token
    if not isinstance(token, str) or tokenizer.token_to_id(token) is None:
        raise CoattError(f"The encoder {record.name} does not say what it pads with. Add its tokenizer_config.json.")
    return token
