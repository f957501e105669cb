"""The two sentence encoders: SigLIP's text tower, and a small model that compares text with text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F

from ...data.device import Device
from .. import hub
from ..layers import pack_siglip_layers


class CaptionEncoder:
    """Embeds text into the space of the ads' `embedding`."""

    def __init__(self, record: Mapping[str, Any], device: Device) -> None:
        from transformers import SiglipTextModel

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
        self.tokenizer.enable_padding(length=length, pad_id=self.tokenizer.token_to_id("<pad>"), pad_token="<pad>")

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        tokens = torch.tensor([self.tokenizer.encode(text).ids for text in texts])
        hidden = self.model.embeddings(input_ids=tokens).to(*self.device)
        *layers, last = self.model.encoder.layers
        for layer in layers:
            hidden = layer(hidden, None)
        hidden = hidden[:, -1] + last.self_attn(last.layer_norm1(hidden), None)[0][:, -1]
        hidden = hidden + last.mlp(last.layer_norm2(hidden))
        return _unit(self.model.head(self.model.final_layer_norm(hidden)))


class TextEncoder:
    """Embeds text into the space of the ads' `printed_embedding`: a BERT with mean pooling."""

    def __init__(self, record: Mapping[str, Any], device: Device) -> None:
        from transformers import BertModel

        folder = hub.locate("text_encoder", record, "tokenizer.json")
        self.model = hub.load_model(BertModel, folder, "bert").to(*device)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(128)
        self.tokenizer.no_padding()

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Texts of one length go together, so that no padding lets a batch change a result."""
        tokens = [self.tokenizer.encode(text).ids for text in texts]
        result = np.zeros((len(texts), self.model.config.hidden_size), np.float32)
        for length in set(map(len, tokens)):
            rows = [row for row, ids in enumerate(tokens) if len(ids) == length and texts[row]]
            if rows:
                batch = torch.tensor([tokens[row] for row in rows], device=self.model.device)
                result[rows] = _unit(self.model(batch).last_hidden_state.float().mean(1))
        return result


def _unit(vectors: Tensor) -> np.ndarray:
    return F.normalize(vectors.float(), dim=-1).cpu().numpy()
