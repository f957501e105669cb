"""How the paper's models read a statement."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...data.device import upload
from ...data.labels.statements import words
from ...data.text.spaces import Embedder
from .dropout import QuickDropout

_UNKNOWN = 0
_MAX_WORDS = 48
_LSTM_CHUNK = 64
_LONGEST = 12  # statements, which get a chunk of their own since they are far longer than the rest


class SentenceLSTM(nn.Module):
    def __init__(self, vocabulary: Sequence[str], word_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.token = {word: at for at, word in enumerate(vocabulary, _UNKNOWN + 1)}
        self.words = nn.Embedding(len(vocabulary) + 1, word_size)
        nn.init.normal_(self.words.weight, std=0.1)
        self.dropout = QuickDropout(dropout)
        self.lstm = nn.LSTM(word_size, size, batch_first=True)
        with torch.no_grad():  # start by remembering: the second quarter is the forget gate
            self.lstm.get_parameter("bias_hh_l0")[size : 2 * size] += 1

    def forward(self, statements: Sequence[str], dtype: torch.dtype) -> Tensor:
        """The state after each statement's last word. Those of like length run together, to spare padding."""
        tokens = [
            [self.token.get(word, _UNKNOWN) for word in words(text)[:_MAX_WORDS]] or [_UNKNOWN] for text in statements
        ]
        lengths = np.array(list(map(len, tokens)))
        padded = np.zeros((len(tokens), lengths.max()), np.int64)
        padded[np.arange(lengths.max()) < lengths[:, None]] = np.concatenate(tokens)
        order, place = np.argsort(lengths, kind="stable"), self.words.weight.device
        chunks = _chunks(order) if place.type == "cpu" else [order]  # a GPU has more time for padding than for calls
        blocks = [padded[chunk, : lengths[chunk[-1]]] for chunk in chunks]
        # One look-up for all, since each costs a gradient as large as the whole table.
        vectors = self.dropout(self.words(upload(np.concatenate(blocks, axis=None), place)))
        # Under autocast, cuDNN would run the LSTM in float16 whatever is asked for, with no scaling of the loss.
        is_half = place.type == "cpu" and dtype == torch.bfloat16
        states = []
        for chunk, block in zip(chunks, vectors.split([block.size for block in blocks]), strict=True):
            with torch.autocast(place.type, torch.bfloat16, enabled=is_half):
                outputs = self.lstm(block.view(len(chunk), -1, vectors.shape[1]))[0]
            last = upload(lengths[chunk] - 1, place)[:, None, None]
            states.append(outputs.take_along_dim(last, 1)[:, 0].to(vectors.dtype))
        return torch.cat(states).index_select(0, upload(np.argsort(order), place))


def _chunks(shortest_first: np.ndarray) -> list[np.ndarray]:
    *chunks, last = np.array_split(shortest_first, -(-len(shortest_first) // _LSTM_CHUNK))
    return chunks + np.split(last, [-_LONGEST] if len(last) > 2 * _LONGEST else [])


class PretrainedSentences(nn.Module):
    """In place of the LSTM: the text encoder, which stays as it is, and a linear map."""

    def __init__(self, embedder: Embedder, text_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.embedder, self.dropout, self.linear = embedder, QuickDropout(dropout), nn.Linear(text_size, size)

    def forward(self, statements: Sequence[str], _: torch.dtype) -> Tensor:
        vectors = upload(self.embedder.in_text_space(statements), self.linear.weight.device)
        return self.linear(self.dropout(vectors.to(self.linear.weight.dtype)))
