"""How common a word is, as far as the text encoder's vocabulary tells."""

import functools
from collections.abc import Callable

from tokenizers import Tokenizer

from ...data.store.networks import Network
from .. import hub

_RAREST_RANK = 15_000  # beyond it, a word is no more telling for being rarer
_ZIPF = 12  # the word of rank r occurs in about 12 / r of all ads' statements
# How statements are phrased, whatever the ad.
_FRAME = frozenset(
    "i should because buy use get go make want need try look help give good great like will can it its they them "
    "their theyre this these me my be is are has have not dont product products makes".split()
)
_FRAME_SHARE = 0.3


def word_frequency(record: Network) -> Callable[[str], float]:
    """A function from a word to the share of ads whose statements are expected to hold it.

    BERT's vocabulary lists whole words from the commonest down, starting with "the".
    """
    vocabulary = Tokenizer.from_file(str(hub.locate("text_encoder", record, "tokenizer.json") / "tokenizer.json"))
    first = vocabulary.token_to_id("the") or 0

    @functools.lru_cache(maxsize=100_000)
    def share(word: str) -> float:
        if word in _FRAME:
            return _FRAME_SHARE
        token = vocabulary.token_to_id(word)
        rank = _RAREST_RANK if token is None else min(max(token - first, 0) + 1, _RAREST_RANK)
        return min(_ZIPF / rank, _FRAME_SHARE)

    return share
