"""coatt-plus: co-attention inside the picture space, joined with the printed text.

Regions, symbols and statements already share that space, so the model works with no training.
Training only adjusts how much each cue counts. It learns nothing about subjects, so labels that
are all of one subject cannot turn it against that subject, or towards it.

B ads, R regions, S statements, D values in the picture space.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.codes.coder import Coder
from ...data.labels.negation import Stance, stance_of
from ...data.labels.statements import action_and_reason, words
from ...data.shipped.weights import Shipped
from ...data.store.ads import Ads, Rows, embeddings
from ...data.text.spaces import Embedder, Pair, embed
from ..description import PlusFacts
from ..heads.stance import Deeds, StanceJudge
from ..settings import PlusSettings
from .background import Background, is_empty
from .losses import listwise_loss
from .printed_words import WordMatcher
from .ranker import AdView, Learner
from .searcher import Searcher
from .shared_space import Attended, co_attend

SECTIONS = ("gains", "pictures", "words", "stance", "topics", "plain")  # of the shipped weights
_FOCUS = (8.0, 10.0)  # on regions, and on symbols
_REASON_FOCUS = 50.0
# Annotators' statements cannot teach these gains, since few are labels, vague or each other's opposites.
_STANCE, _LABEL_MEAN, _VAGUENESS, _EMPTINESS = 0.5, 60.0, 60.0, 3.0
_PULL_TO_START = 50.0  # in ads: with so many, the data and the start have about an equal say
_LABEL_WORDS, _SENTENCE_WORDS = 3, 6  # a label such as "a car" has at most the one, and a sentence at least the other
_REASONS_AT_ONCE = 1024
Terms = dict[str, Tensor]  # B x S or S, by "cue" or "cue, which of its terms"


class Seen(NamedTuple):
    """Of each of B ads."""

    whole: Pair[Tensor]
    of_its_topic: Pair[Tensor]  # the same for the usual ad of its topic, less that for all ads
    regions: Tensor  # B x R x D
    attended: Attended
    symbols_as_text: Tensor  # the attended symbols, in the text space
    printed: list[str]
    stances: Tensor | None  # the judge's mixtures
    shares: Tensor  # B x F, of the shipped fits


class Read(NamedTuple):
    """Of each of S texts."""

    texts: list[str]
    vectors: Pair[Tensor]
    match_words: WordMatcher
    log_length: Tensor
    mean: Tensor  # of its cosines with ads at large, less the usual
    spread: Tensor  # likewise


class Said(NamedTuple):
    """Of each of S statements. One with no "because" is its own reason."""

    whole: Read
    reason: Read
    has_reason: Tensor
    deeds: Deeds | None
    handicap: Tensor  # for fitting any ad


class Plus(Learner):
    batch_by_topic = True
    settings: PlusSettings
    facts: PlusFacts

    def __init__(
        self, settings: PlusSettings, facts: PlusFacts, coder: Coder, shipped: Shipped, embedder: Embedder
    ) -> None:
        super().__init__(settings, coder)
        self.facts, self.shipped, self.embedder = facts, shipped.only(*SECTIONS), embedder
        self.background = Background(shipped, embedder)
        self.judge = StanceJudge(shipped, embedder) if shipped.arrays("stance") else None
        self.start = shipped.numbers("gains")
        # Training learns a multiple for each cue. Left to each term, it would neglect the reason.
        cues, self._cue_of_term = np.unique([name.partition(",")[0] for name in self.start], return_inverse=True)
        self.log_gains = nn.Parameter(torch.zeros(len(cues)))
        self._said = functools.lru_cache(maxsize=4)(self._read_statements)  # a bank meets batch after batch of ads

    @classmethod
    def untrained(cls, coder: Coder, shipped: Shipped, embedder: Embedder) -> "Plus":
        return cls(PlusSettings(), PlusFacts(), coder, shipped, embedder).ready()

    def gains(self, shares: Tensor) -> dict[str, Tensor]:
        """B x 1 each."""
        gains = shares @ self.tensor(np.stack(list(self.start.values()), axis=1))
        gains = gains * self.log_gains.exp()[self._cue_of_term.tolist()]
        return dict(zip(self.start, gains.split(1, dim=1), strict=True))

    def see(self, ads: Ads, rows: Rows) -> Seen:
        regions = self.tensor(ads.read("region_embeddings", rows))
        z, p = self.coder.directions.map(self.tensor), self.symbol_scores(ads, rows)
        attended = co_attend(regions, z.picture, p, self.settings.hops, _FOCUS)
        beta = torch.stack([hop.symbols for hop in attended.hops if hop.symbols is not None] or [p]).mean(0)
        return Seen(
            embeddings(ads, rows).map(self.tensor),
            self.background.usual_ads(ads, rows).map(self.tensor),
            regions,
            attended,
            F.normalize(beta @ z.text),
            [ads.printed(row) for row in rows],
            self.tensor(self.judge.mixtures(ads, rows)) if self.judge else None,
            self.tensor(self.shipped.fits.shares(ads, rows)),
        )

    def view(self, ads: Ads, rows: Rows) -> AdView:
        seen = self.see(ads, rows)
        return AdView(seen.attended.hops, functools.partial(self.cues, seen))

    def cues(self, ads: Seen, statements: Sequence[str]) -> dict[str, Tensor]:
        gains = self.gains(ads.shares)
        cues: dict[str, Tensor] = {}
        for name, term in self.terms(ads, statements).items():
            cue = name.partition(",")[0]
            cues[cue] = cues.get(cue, 0) + gains[name] * term
        said = self._said(tuple(statements))
        cues["wording"] = cues["wording"] - said.handicap
        if ads.stances is not None and said.deeds:
            cues["stance"] = _STANCE * said.deeds.agreement(ads.stances, ads.printed)
        return {name: cue for name, cue in cues.items() if name not in self.settings.without}

    def terms(self, ads: Seen, statements: Sequence[str]) -> Terms:
        """Before their gains. Most come twice: for the whole statement, and for its reason."""
        said = self._said(tuple(statements))
        terms = self._matches(ads, said.whole) | {"symbols": ads.attended.symbols @ said.whole.vectors.picture.T}
        for_reason = self._matches(ads, said.reason) | {"symbols": ads.symbols_as_text @ said.reason.vectors.text.T}
        terms |= {f"{name}, reason": term for name, term in for_reason.items()}
        # The action names the subject. A reason should add something, and not merely suit any ad of the topic.
        for name, usual, reason in zip(
            ("whole ad", "printed meaning"), ads.of_its_topic, said.reason.vectors, strict=True
        ):
            terms[f"{name}, reason for the topic"] = said.has_reason * (usual @ reason.T)
        terms["reason's regions"] = _attention_by_reason(ads.regions, said.reason.vectors.picture)
        return terms

    def _matches(self, ads: Seen, read: Read) -> Terms:
        return {
            "whole ad": ads.whole.picture @ read.vectors.picture.T,
            "regions": ads.attended.regions @ read.vectors.picture.T,
            "printed meaning": ads.whole.text @ read.vectors.text.T,
            "printed words": self.tensor(read.match_words(ads.printed)),
            # Long statements match more by chance, as do those that fit many ads, or some ads very well.
            "wording, length": read.log_length,
            "wording, mean": read.mean,
            "wording, spread": read.spread,
        }

    def _read_statements(self, statements: tuple[str, ...]) -> Said:
        """A statement and its opposite have one subject, so that only the stance tells them apart."""
        stances = [stance_of(text) if self.judge else Stance(text, text, 0) for text in statements]
        whole = self._read([stance.subject for stance in stances])
        reason = self._read([(action_and_reason(text) or (text,))[-1] for text in whole.texts])
        deeds = self.judge.deeds(stances, self.device.place) if self.judge else None
        counts = np.array([len(words(text)) for text in whole.texts])
        is_label = self.tensor(np.interp(counts, [_LABEL_WORDS, _SENTENCE_WORDS], [1, 0]))
        handicap = (
            _LABEL_MEAN * is_label * whole.mean
            + _VAGUENESS * self.background.vagueness(whole.vectors.picture)
            + _EMPTINESS * self.tensor(np.array(list(map(is_empty, whole.texts))))
        )
        whole, reason = (read._replace(spread=read.spread * (1 - is_label)) for read in (whole, reason))
        has_reason = self.tensor(np.array([text != part for text, part in zip(whole.texts, reason.texts, strict=True)]))
        return Said(whole, reason, has_reason, deeds, handicap)

    def _read(self, texts: list[str]) -> Read:
        vectors = embed(self.embedder, texts).map(self.tensor)
        log_length = self.tensor(np.log([len(set(words(text))) or 1 for text in texts]))
        matcher = WordMatcher(texts, self.background.rarity)
        return Read(texts, vectors, matcher, log_length, *self.background.mean_and_spread(vectors.picture))

    def searcher(self) -> Searcher:
        gains = self.gains(self.tensor(self.shipped.fits.usual[None]))
        return Searcher.of({name: gain.item() for name, gain in gains.items()}, self.background.rarity)

    def loss(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        pull = _PULL_TO_START * self.log_gains.square().sum() / 2
        return listwise_loss(scores, own, negative) + pull / self.facts.ads

    def validation_error(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        return listwise_loss(scores, own, negative)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam([self.log_gains], self.settings.learning_rate, fused=True)


def _attention_by_reason(regions: Tensor, reasons: Tensor) -> Tensor:
    """B x S: each reason attends to the regions. This is how much better those fit it than the average region."""
    found = []
    for some in reasons.split(_REASONS_AT_ONCE):
        cosines = regions @ some.T
        found.append(((_REASON_FOCUS * cosines).softmax(1) * cosines).sum(1) - cosines.mean(1))
    return torch.cat(found, dim=1)
