"""coatt-plus: co-attention inside a pretrained vision-language space, joined with the printed text.

Regions, symbols and statements already share a space, so the model works with no training, and
training only adjusts it. B ads, R regions, K symbols, S statements, D values per embedding.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.codes.coder import SymbolSpace
from ...data.labels.statements import words
from ...data.store.ads import Ads, Rows
from ...data.store.reader import Store
from ..settings import TrainSettings
from .coattention import Hop
from .losses import listwise_loss
from .printed_words import match_printed
from .ranker import Ranker, SentenceSource
from .region_products import match_regions, sum_regions

# Where training starts, and so the untrained model. docs/models.md says how they were chosen.
START = {
    "whole ad": 38.0,
    "regions": 42.0,
    "symbols": 2.0,
    "printed words": 7.0,
    "printed meaning": 2.8,
    "length": 0.75,
    "typical": 15.0,
    "crowding": 40.0,
    "region focus": 8.0,
    "symbol focus": 10.0,
}
_PULL_TO_START = 10.0  # in ads: with so many, the data and the start have about an equal say
_PRIOR_ADS = 200  # what the text encoder's word frequencies are worth
_LINK_SCALE = 10.0
_MOST_ADS = 1024  # for the fitted statistics
_CROWD = slice(3, 6)  # a statement's 4th to 6th best training ads; the first may be its own


class SeenAds(NamedTuple):
    whole: Tensor
    regions: Tensor  # the regions' summary, averaged over the hops
    symbols: Tensor  # the symbols' summary, likewise
    printed: list[str]
    printed_meaning: Tensor
    hops: list[Hop]


class Plus(Ranker):
    batch_by_topic = True
    crowd: Tensor
    typical: Tensor

    def __init__(self, settings: TrainSettings, facts: dict[str, Any], sentences: SentenceSource) -> None:
        super().__init__(settings, facts, sentences)
        size, both = facts["symbol_sizes"]
        self.log_gains = nn.Parameter(torch.zeros(len(START)))
        self.links = nn.Parameter(torch.zeros(size, both - size))  # from what is shown to what is said
        self.register_buffer("crowd", torch.zeros(min(facts["ads"], _MOST_ADS), size))
        self.register_buffer("typical", torch.zeros(both))  # the mean statement, by both encoders

    @classmethod
    def untrained(cls, space: SymbolSpace, sentences: SentenceSource) -> "Plus":
        facts = cls.symbol_facts(space) | {"ads": 0, "word_counts": {}}
        model = cls(TrainSettings(), facts, sentences)
        model.symbols.start_from(space)
        return model.to(model.device.place).eval()

    @classmethod
    def for_training(cls, settings: TrainSettings, store: Store, rows: np.ndarray, sentences: SentenceSource) -> "Plus":
        said = [store.annotations.statements[store.ids[row]] for row in rows]
        counts = Counter(word for statements in said for word in set(words(" ".join(statements))))
        # Less one, so that a word that only this ad uses is as rare in training as it will be later.
        others = {word: count - 1 for word, count in sorted(counts.items()) if count > 1}
        facts = cls.symbol_facts(store.symbols) | {"ads": len(rows), "word_counts": others}
        model = cls(settings, facts, sentences)
        sample = np.linspace(0, len(rows) - 1, len(model.crowd)).astype(int)
        texts = [text for at in sample for text in said[at]]
        model.crowd.copy_(torch.from_numpy(store.read("embedding", rows[sample])))
        model.typical.copy_(
            torch.from_numpy(np.hstack([sentences.captions(texts), sentences.meanings(texts)])).float().mean(0)
        )
        return model

    def gains(self) -> dict[str, Tensor]:
        return {name: start * gain for (name, start), gain in zip(START.items(), self.log_gains.exp(), strict=True)}

    def look(self, ads: Ads, rows: Rows) -> SeenAds:
        gain = self.gains()
        regions = self.tensor(ads.read("region_embeddings", rows))  # B x R x D
        z = self.symbols.directions[:, : regions.shape[2]]  # K x D
        p = self.tensor(self.symbols.given(ads, rows, "zero-shot"))  # B x K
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
        whole, meaning = (self.tensor(ads.read(name, rows)) for name in ("embedding", "printed_embedding"))
        return SeenAds(whole, b, s, [ads.printed(row) for row in rows], meaning, hops)

    def cues(self, seen: SeenAds, statements: Sequence[str]) -> dict[str, Tensor]:
        gain, size = self.gains(), seen.whole.shape[1]
        caption = self.tensor(self.sentences.captions(statements))  # S x D
        meaning = self.tensor(self.sentences.meanings(statements))
        cues = {
            "whole ad": seen.whole @ caption.T,
            "regions": seen.regions @ caption.T,
            "symbols": seen.symbols @ caption.T,
            "printed meaning": seen.printed_meaning @ meaning.T,
        }
        cues = {name: gain[name] * cue for name, cue in cues.items()}
        cues["printed words"] = self.printed_words(seen.printed, statements)
        # Long statements match more by chance, as do those that match many other ads.
        wording = -gain["length"] * caption.new_tensor([math.log(len(set(words(text))) or 1) for text in statements])
        if len(self.crowd) >= _CROWD.stop:
            crowding = (self.crowd @ caption.T).topk(_CROWD.stop, 0).values[_CROWD].mean(0)
            wording = wording + gain["typical"] * caption @ self.typical[:size] - gain["crowding"] * crowding
            shown, said = seen.whole - self.crowd.mean(0), meaning - self.typical[size:]
            cues["learned links"] = _LINK_SCALE * shown @ self.links @ said.T
        cues["wording"] = wording.expand(len(seen.whole), -1)
        return {name: cue for name, cue in cues.items() if name not in self.settings.without}

    def printed_words(self, printed: Sequence[str], statements: Sequence[str]) -> Tensor:
        return self.gains()["printed words"] * self.tensor(match_printed(printed, statements, self.rarity))

    def search_directions(self, query: str) -> tuple[np.ndarray, np.ndarray]:
        """What to multiply `embedding` and `printed_embedding` by. The whole ad stands in for its regions."""
        gain, size = self.gains(), len(self.links)
        caption, meaning = (
            self.tensor(embed([query]))[0] for embed in (self.sentences.captions, self.sentences.meanings)
        )
        picture = (gain["whole ad"] + gain["regions"]) * caption + _LINK_SCALE * self.links @ (
            meaning - self.typical[size:]
        )
        return picture.cpu().numpy(), (gain["printed meaning"] * meaning).cpu().numpy()

    def rarity(self, word: str) -> float:
        """Inverse document frequency among the training ads, leaning on the text encoder's while they are few."""
        expected = self.facts["word_counts"].get(word, 0) + _PRIOR_ADS * self.sentences.word_frequency(word)
        return math.log((self.facts["ads"] + _PRIOR_ADS) / expected) / 8

    def loss(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        pull = _PULL_TO_START * self.log_gains.square().sum() / 2 + self.links.square().sum()
        return listwise_loss(scores, own, negative) + pull / self.facts["ads"]

    def validation_error(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        return listwise_loss(scores, own, negative)

    def parameter_groups(self) -> Iterable[dict[str, Any]]:
        # A large eps makes Adam's steps follow the gradient's size, so that rare links stay near zero.
        return [{"params": [self.log_gains], "lr": 0.02}, {"params": [self.links], "lr": 0.02, "eps": 1e-2}]
