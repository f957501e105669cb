"""The text encoder, a small BERT such as MiniLM, which compares text with text."""

from collections.abc import Sequence

import numpy as np
import torch
from tokenizers import Tokenizer
from torch.nn import functional as F
from transformers import BertModel

from ...data.device import Device
from ...data.store.networks import TextEncoder
from .. import hub

_MOST_TOKENS = 128


class MiniLM:
    """Embeds text into the text space, where the ads' `printed_embedding` lies."""

    def __init__(self, record: TextEncoder, device: Device) -> None:
        folder = hub.locate("text_encoder", record, "tokenizer.json")
        self.model, self.pooling = hub.load_model(BertModel, folder, "bert").to(*device), record.pooling
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(_MOST_TOKENS)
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
                states = self.model(batch).last_hidden_state.float()
                result[rows] = F.normalize(states[:, 0] if self.pooling == "cls" else states.mean(1)).cpu().numpy()
        return result
