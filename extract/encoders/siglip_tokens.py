"""Split sentences into SigLIP's tokens.

SigLIP 2's tokenizer takes over a second to build. For the first few sentences of a process, it is built
from just those pieces that occur in them, which gives the same tokens in a quarter of the time.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from tokenizers import Tokenizer

from ...data.errors import CoattError
from ...data.store.networks import Network
from .. import hub

_FEW_LETTERS = 2000
_Fields = dict[str, msgspec.Raw]
# Settings of a BPE under which a token is not simply a piece of the text.
_AFFIXES = ("continuing_subword_prefix", "end_of_word_suffix")


class SiglipTokens:
    def __init__(self, record: Network, path: Path, length: int) -> None:
        self._record, self._path, self._length, self._is_new = record, path, length, True

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Texts x the fixed length that the network was trained on."""
        is_brief, self._is_new = self._is_new and sum(map(len, texts)) <= _FEW_LETTERS, False
        partial = partial_tokenizer(self._path, texts) if is_brief else None
        tokenizer = self._padding(partial) if partial else self._whole
        return np.array([tokenizer.encode(text).ids for text in texts])

    @cached_property
    def _whole(self) -> Tokenizer:
        return self._padding(Tokenizer.from_file(str(self._path)))

    def _padding(self, tokenizer: Tokenizer) -> Tokenizer:
        pad = _pad_token(self._record, tokenizer)
        tokenizer.enable_truncation(self._length)
        tokenizer.enable_padding(length=self._length, pad_id=tokenizer.token_to_id(pad), pad_token=pad)
        return tokenizer


def partial_tokenizer(path: Path, texts: Sequence[str]) -> Tokenizer | None:
    """Right for these texts alone. None for a tokenizer that is not of SigLIP 2's kind."""
    fields = msgspec.json.decode(path.read_bytes(), type=_Fields)
    model = msgspec.json.decode(fields["model"], type=_Fields)
    settings = {name: msgspec.json.decode(value) for name, value in model.items() if name not in ("vocab", "merges")}
    if settings.get("type") != "BPE" or not settings.get("byte_fallback") or any(map(settings.get, _AFFIXES)):
        return None

    def built(vocabulary: dict[str, int], merges: list[tuple[str, str]]) -> Tokenizer:
        content = fields | {"model": settings | {"vocab": vocabulary, "merges": merges}}
        return Tokenizer.from_buffer(msgspec.json.encode(content))

    try:
        merges = msgspec.json.decode(model["merges"], type=list[tuple[str, str]])
    except msgspec.ValidationError:  # an older file, with a space between the two
        return None
    added = {token["content"] for token in msgspec.json.decode(fields["added_tokens"])}
    if any(token in text for token in added for text in texts):  # each side of it is normalised alone
        return None
    pieces = "\n".join(_as_the_model_sees(built({}, []), text) for text in texts)
    always = {*added, settings["unk_token"], *(f"<0x{byte:02X}>" for byte in range(256))}
    vocabulary = msgspec.json.decode(model["vocab"], type=dict[str, int])
    kept = {token: number for token, number in vocabulary.items() if token in pieces or token in always}
    if not added <= kept.keys():  # their numbers would follow from the vocabulary's size
        return None
    return built(kept, [pair for pair in merges if pair[0] in kept and pair[1] in kept and "".join(pair) in kept])


def _as_the_model_sees(tokenizer: Tokenizer, text: str) -> str:
    text = tokenizer.normalizer.normalize_str(text) if tokenizer.normalizer else text
    if not tokenizer.pre_tokenizer:
        return text
    return "\n".join(piece for piece, _ in tokenizer.pre_tokenizer.pre_tokenize_str(text))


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
