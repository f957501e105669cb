"""coatt-plus: co-attention inside the picture space, joined with the printed text.

Regions, symbols and statements already share that space, so the model works with no training, and
training only adjusts it. B ads, R regions, K symbols, S statements, D values in the picture space.
"""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.codes.coder import Coder
from ...data.labels.statements import words
from ...data.store.ads import Ads, Rows, embeddings
from ...data.store.reader import Store
from ...data.text.spaces import Embedder, Pair, Vectors, embed
from ...data.text_files import read_json
from ..description import PlusFacts
from ..settings import PlusSettings
from .coattention import Hop
from .losses import listwise_loss
from .printed_words import match_printed
from .ranker import AdView, Ranker
from .region_products import match_regions, sum_regions

# Where training starts, and so the untrained model. A saved model keeps its own copy.
START_FILE = Path(__file__).with_name("plus_start.json")
START: dict[str, float] = read_json(START_FILE)["gains"]
_PULL_TO_START = 10.0  # in ads: with so many, the data and the start have about an equal say
_PRIOR_ADS = 200  # what the text encoder's word frequencies are worth
_LINK_SCALE = 10.0
_MOST_SAMPLE_ADS = 1024
_RUNNERS_UP = slice(3, 6)  # a statement's 4th to 6th best training ads; the first may be its own


class _Summary(NamedTuple):
    """Of each of B ads."""

    embeddings: Pair[Tensor]
    regions: Tensor  # what was attended to, averaged over the hops
    symbols: Tensor  # likewise
    printed: list[str]


class Plus(Ranker):
    batch_by_topic = True
    settings: PlusSettings
    facts: PlusFacts
    symbol_directions: Tensor
    sample_ads: Tensor  # the embeddings of some training ads
    typical_picture: Tensor  # the mean training statement, in each space
    typical_text: Tensor

    def __init__(self, settings: PlusSettings, facts: PlusFacts, coder: Coder, embedder: Embedder) -> None:
        super().__init__(settings, coder)
        self.facts, self.embedder = facts, embedder
        sizes = coder.directions.map(lambda rows: rows.shape[1])
        self.log_gains = nn.Parameter(torch.zeros(len(facts.start)))
        self.links = nn.Parameter(torch.zeros(sizes.picture, sizes.text))  # from what is shown to what is said
        self.register_buffer("symbol_directions", torch.tensor(coder.directions.picture), persistent=False)
        self.register_buffer("sample_ads", torch.zeros(min(facts.ads, _MOST_SAMPLE_ADS), sizes.picture))
        self.register_buffer("typical_picture", torch.zeros(sizes.picture))
        self.register_buffer("typical_text", torch.zeros(sizes.text))

    @classmethod
    def untrained(cls, coder: Coder, embedder: Embedder) -> "Plus":
        return cls(PlusSettings(), PlusFacts(list(START.items())), coder, embedder).ready()

    @classmethod
    def for_training(
        cls, settings: PlusSettings, store: Store, rows: np.ndarray, coder: Coder, embedder: Embedder
    ) -> "Plus":
        said = [store.annotations.statements[store.ids[row]] for row in rows]
        counts = Counter(word for statements in said for word in set(words(" ".join(statements))))
        # Less one, so that a word that only this ad uses is as rare in training as it will be later.
        others = {word: count - 1 for word, count in sorted(counts.items()) if count > 1}
        model = cls(settings, PlusFacts(list(START.items()), len(rows), others), coder, embedder)
        sample = np.linspace(0, len(rows) - 1, len(model.sample_ads)).astype(int)
        statements = embed(embedder, [text for at in sample for text in said[at]])
        model.sample_ads.copy_(torch.from_numpy(embeddings(store, rows[sample]).picture))
        model.typical_picture, model.typical_text = statements.map(lambda rows: torch.from_numpy(rows).float().mean(0))
        return model

    def gains(self) -> dict[str, Tensor]:
        factors = self.log_gains.exp()
        return {name: start * factor for (name, start), factor in zip(self.facts.start, factors, strict=True)}

    def view(self, ads: Ads, rows: Rows) -> AdView:
        gain = self.gains()
        regions = self.tensor(ads.read("region_embeddings", rows))  # B x R x D
        z, p = self.symbol_directions, self.symbol_scores(ads, rows)  # K x D, B x K
        s, b = F.normalize(p @ z), regions.mean(1)
        summaries, hops = [], []
        for _ in range(self.settings.hops):
            alpha = (gain["region focus"] * match_regions(regions, s)).softmax(1)
            b = sum_regions(alpha, regions)
            beta = (gain["symbol focus"] * b @ z.T + p.clamp(min=1e-9).log()).softmax(1)
            s = F.normalize(beta @ z)
            summaries.append(torch.stack([b, s]))
            hops.append(Hop(alpha, beta))
        b, s = torch.stack(summaries).mean(0) if hops else (b, s)
        summary = _Summary(embeddings(ads, rows).map(self.tensor), b, s, [ads.printed(row) for row in rows])
        return AdView(hops, functools.partial(self._cues, summary))

    def _cues(self, ads: _Summary, statements: Sequence[str]) -> dict[str, Tensor]:
        gain, said = self.gains(), embed(self.embedder, statements).map(self.tensor)
        cosines = {
            "whole ad": ads.embeddings.picture @ said.picture.T,
            "regions": ads.regions @ said.picture.T,
            "symbols": ads.symbols @ said.picture.T,
            "printed meaning": ads.embeddings.text @ said.text.T,
        }
        cues = {name: gain[name] * cosine for name, cosine in cosines.items()}
        cues["printed words"] = self.printed_words(ads.printed, statements)
        # Long statements match more by chance, as do generic ones, which match many other ads.
        lengths = said.picture.new_tensor([math.log(len(set(words(text))) or 1) for text in statements])
        wording = -gain["length"] * lengths
        if len(self.sample_ads) >= _RUNNERS_UP.stop:
            generic = (self.sample_ads @ said.picture.T).topk(_RUNNERS_UP.stop, 0).values[_RUNNERS_UP].mean(0)
            wording = wording + gain["typical"] * said.picture @ self.typical_picture - gain["generic"] * generic
            shown = ads.embeddings.picture - self.sample_ads.mean(0)
            cues["learned links"] = _LINK_SCALE * shown @ self.links @ (said.text - self.typical_text).T
        cues["wording"] = wording.expand(len(ads.printed), -1)
        return {name: cue for name, cue in cues.items() if name not in self.settings.without}

    def printed_words(self, printed: Sequence[str], statements: Sequence[str]) -> Tensor:
        return self.gains()["printed words"] * self.tensor(match_printed(printed, statements, self.rarity))

    def search_directions(self, query: str) -> Vectors:
        """What to multiply an ad's two embeddings by. The whole ad stands in for its regions."""
        gain, said = self.gains(), embed(self.embedder, [query]).map(lambda rows: self.tensor(rows)[0])
        linked = _LINK_SCALE * self.links @ (said.text - self.typical_text)
        directions = Pair(
            (gain["whole ad"] + gain["regions"]) * said.picture + linked, gain["printed meaning"] * said.text
        )
        return directions.map(lambda direction: direction.cpu().numpy())

    def rarity(self, word: str) -> float:
        """Inverse document frequency among the training ads, leaning on the text encoder's while they are few."""
        expected = self.facts.word_counts.get(word, 0) + _PRIOR_ADS * self.embedder.word_frequency(word)
        return math.log((self.facts.ads + _PRIOR_ADS) / expected) / 8

    def loss(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        pull = _PULL_TO_START * self.log_gains.square().sum() / 2 + self.links.square().sum()
        return listwise_loss(scores, own, negative) + pull / self.facts.ads

    def validation_error(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        return listwise_loss(scores, own, negative)

    def optimiser(self) -> torch.optim.Optimizer:
        # A large eps makes Adam's steps follow the gradient's size, so that rare links stay near zero.
        groups = [{"params": [self.log_gains]}, {"params": [self.links], "eps": 1e-2}]
        return torch.optim.Adam(groups, self.settings.learning_rate, fused=True)  # type: ignore[arg-type]
