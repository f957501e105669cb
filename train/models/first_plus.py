"""coatt-plus as models of format version 1 have it. They keep their answers, and cannot be trained further.

B ads, S statements.
"""

import functools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...data.codes.coder import Coder
from ...data.labels.statements import words
from ...data.store.ads import Ads, Rows, embeddings
from ...data.text.spaces import Embedder, Pair, Vectors, embed
from ..description import FirstPlusFacts
from ..settings import PlusSettings
from .printed_words import match_printed
from .ranker import AdView, Ranker
from .searcher import Searcher
from .shared_space import Attended, co_attend

# Each gain's starting value, of which training learned a multiple.
_START = {
    "whole ad": 38.0,
    "regions": 42.0,
    "symbols": 2.0,
    "printed words": 7.0,
    "printed meaning": 2.8,
    "length": 0.75,
    "typical": 15.0,
    "generic": 40.0,
    "region focus": 8.0,
    "symbol focus": 10.0,
}
_PRIOR_ADS = 200  # what the text encoder's word frequencies are worth
_LINK_SCALE = 10.0
_MOST_SAMPLE_ADS = 1024
_RUNNERS_UP = slice(3, 6)  # a statement's 4th to 6th best training ads; the first may be its own


class FirstPlus(Ranker):
    settings: PlusSettings
    facts: FirstPlusFacts
    log_gains: Tensor
    links: Tensor  # from what is shown to what is said
    sample_ads: Tensor  # the embeddings of some training ads
    typical_picture: Tensor  # the mean training statement, in each space
    typical_text: Tensor

    def __init__(self, settings: PlusSettings, facts: FirstPlusFacts, coder: Coder, embedder: Embedder) -> None:
        super().__init__(settings, coder)
        self.facts, self.embedder = facts, embedder
        sizes = coder.directions.map(lambda rows: rows.shape[1])
        self.log_gains = nn.Buffer(torch.zeros(len(_START)))
        self.links = nn.Buffer(torch.zeros(sizes))
        self.sample_ads = nn.Buffer(torch.zeros(min(facts.ads, _MOST_SAMPLE_ADS), sizes.picture))
        self.typical_picture, self.typical_text = (nn.Buffer(torch.zeros(size)) for size in sizes)

    def gains(self) -> dict[str, float]:
        factors = self.log_gains.exp().tolist()
        return {name: start * factor for (name, start), factor in zip(_START.items(), factors, strict=True)}

    def view(self, ads: Ads, rows: Rows) -> AdView:
        gain, regions = self.gains(), self.tensor(ads.read("region_embeddings", rows))
        z, focus = self.tensor(self.coder.directions.picture), (gain["region focus"], gain["symbol focus"])
        attended = co_attend(regions, z, self.symbol_scores(ads, rows), self.settings.hops, focus)
        whole, printed = embeddings(ads, rows).map(self.tensor), [ads.printed(row) for row in rows]
        return AdView(attended.hops, functools.partial(self._cues, whole, attended, printed))

    def _cues(
        self, whole: Pair[Tensor], attended: Attended, printed: Sequence[str], statements: Sequence[str]
    ) -> dict[str, Tensor]:
        gain, said = self.gains(), embed(self.embedder, statements).map(self.tensor)
        cosines = {
            "whole ad": whole.picture @ said.picture.T,
            "regions": attended.regions @ said.picture.T,
            "symbols": attended.symbols @ said.picture.T,
            "printed meaning": whole.text @ said.text.T,
        }
        cues = {name: gain[name] * cosine for name, cosine in cosines.items()}
        cues["printed words"] = gain["printed words"] * self.tensor(match_printed(printed, statements, self.rarity))
        # Long statements match more by chance, as do generic ones, which match many other ads.
        lengths = said.picture.new_tensor([math.log(len(set(words(text))) or 1) for text in statements])
        wording = -gain["length"] * lengths
        if len(self.sample_ads) >= _RUNNERS_UP.stop:
            generic = (self.sample_ads @ said.picture.T).topk(_RUNNERS_UP.stop, 0).values[_RUNNERS_UP].mean(0)
            wording = wording + gain["typical"] * said.picture @ self.typical_picture - gain["generic"] * generic
            shown = whole.picture - self.sample_ads.mean(0)
            cues["learned links"] = _LINK_SCALE * shown @ self.links @ (said.text - self.typical_text).T
        cues["wording"] = wording.expand(len(printed), -1)
        return {name: cue for name, cue in cues.items() if name not in self.settings.without}

    def searcher(self) -> Searcher:
        return Searcher(self._search_directions, float(self.gains()["printed words"]), self.rarity)

    @torch.no_grad()
    def _search_directions(self, query: Vectors) -> Vectors:
        gain, said = self.gains(), query.map(self.tensor)
        linked = _LINK_SCALE * self.links @ (said.text - self.typical_text)
        directions = Pair(
            (gain["whole ad"] + gain["regions"]) * said.picture + linked, gain["printed meaning"] * said.text
        )
        return directions.map(lambda direction: direction.cpu().numpy())

    def rarity(self, word: str) -> float:
        """Inverse document frequency among the training ads, leaning on the text encoder's while they are few."""
        expected = self.facts.word_counts.get(word, 0) + _PRIOR_ADS * self.embedder.word_frequency(word)
        return math.log((self.facts.ads + _PRIOR_ADS) / expected) / 8
