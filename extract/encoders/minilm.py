"""The text encoder, a small BERT such as MiniLM, which compares text with text."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from ...data.store.networks import TextEncoder
from ...data.text.spaces import unit
from .. import hub
from ..networks.bert import BertNetwork
from ..networks.weights import Weights
from ..runtimes.maths import FAR_BELOW_ZERO, Graph, Input, Runtime

_MOST_TOKENS, _LENGTH_STEP = 128, 8
_TOKENS_AT_ONCE = 1024


class MiniLM:
    """Embeds text into the text space, where the ads' `printed_embedding` lies."""

    def __init__(self, record: TextEncoder, runtime: Runtime) -> None:
        folder, self._pooling = hub.locate("text_encoder", record, "tokenizer.json"), record.pooling
        with Weights(folder, "bert") as weights:
            self._network = BertNetwork(weights)
            positions, self._size = self._network.positions.shape
            self._run = runtime.load(
                Graph(self._network, [Input((-1, self._size)), Input((1, 1, -1))], is_batched=True)
            )
        self._most_tokens = min(_MOST_TOKENS, positions)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.enable_truncation(self._most_tokens)
        self.tokenizer.no_padding()

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Zeros for an empty text. A text's padding follows from its own length, so a batch changes no result."""
        tokens, by_length = [self.tokenizer.encode(text).ids for text in texts], defaultdict(list)
        for row in (row for row, text in enumerate(texts) if text):
            by_length[min(_LENGTH_STEP * math.ceil(len(tokens[row]) / _LENGTH_STEP), self._most_tokens)].append(row)
        result = np.zeros((len(texts), self._size), np.float32)
        for length, rows in by_length.items():
            for start in range(0, len(rows), _TOKENS_AT_ONCE // length):
                some = rows[start : start + _TOKENS_AT_ONCE // length]
                result[some] = self._embedded([tokens[row] for row in some], length)
        return result

    def _embedded(self, tokens: list[list[int]], length: int) -> np.ndarray:
        is_token = np.arange(length) < np.array(list(map(len, tokens)))[:, None]
        padded = np.zeros(is_token.shape, int)
        padded[is_token] = np.concatenate(tokens)
        padding = np.where(is_token, np.float32(0), FAR_BELOW_ZERO)[:, None, None]
        (states,) = self._run(self._network.look_up(padded), padding)
        return unit(states[:, 0] if self._pooling == "cls" else states.sum(1, where=is_token[..., None]))
