"""Compose a statement for each ad from the catalogue and the ad's own print."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from ...data.codes.codebooks import SYMBOLS, TOPICS
from ...data.codes.coder import in_float32
from ...data.codes.topics import PUBLIC_SERVICE
from ...data.labels.negation import stance_of
from ...data.labels.statements import tidy, words
from ...data.shipped.sentences import ShippedFirst
from ...data.shipped.weights import Shipped
from ...data.store.ads import Ads, Rows
from ...data.text.spaces import Embedder, Pair, embed, unit
from ...data.writing import phrasing
from ...data.writing.catalogue import Action, Catalogue
from ...data.writing.claims import FORMS, Claim, claim_in, is_quotable
from ...data.writing.english import is_disparaging
from ...data.writing.passages import Line, Passage, headline, passages, printed_lines
from ..heads.stance import causes
from ..models.plus import Plus
from .brand_finder import Brand, BrandFinder
from .evidence import Evidence, Scales, by_kind

_CLOSE = 0.2  # of the best action's chance, from which another may be chosen for being nearer to the rest
_MOST_CLAIMS = 4  # the tallest
_LEAST_GAIN = 0.015  # by which a claim must be expected to beat the stock reason
_MAY_WARN = 0.3
_LEAST_KINSHIP = 0.1
_MOST_WORDS = 25
_ANY_TOPIC = 0.1  # the chance that stands in for that of an action's topic, if it has none


class Written(NamedTuple):
    action: str
    reason: str
    brand: str | None
    quote: str | None


class Reading(NamedTuple):
    """What is known of one ad before anything is chosen."""

    lines: list[Line]
    brand_likeness: np.ndarray
    warns: float
    shares: np.ndarray  # of the shipped fits
    actions: Evidence
    reasons: Evidence


class Draft(NamedTuple):
    action: Action
    reason: str  # from the catalogue
    brand: Brand | None
    is_branded: bool  # whether the action names it
    passages: list[Passage]
    claims: list[tuple[Passage, Claim]]


class Writer:
    def __init__(self, catalogue: Catalogue, shipped: Shipped, embedder: Embedder) -> None:
        """It chooses with the untrained coatt-plus, for which its weights were fitted."""
        embedder = ShippedFirst(shipped, embedder)
        self.catalogue, self.embedder = catalogue, embedder
        self.ranker = Plus.untrained(SYMBOLS.coder(shipped, embedder).zero_shot, shipped, embedder)
        self.shipped, self.topics = shipped, TOPICS.coder(shipped, embedder)
        self.brands = BrandFinder(shipped, embedder)
        self.scales = {section: Scales(shipped, section) for section in ("actions", "reasons", "claims")}
        self.statements = [f"I should {action.plain}" for action in catalogue.actions]
        self.action_vectors = embedder.in_text_space([action.plain for action in catalogue.actions]).astype(np.float32)
        pictured = embedder.in_picture_space([stance_of(text).subject for text in self.statements]).astype(np.float32)
        self.pictured_actions = unit(pictured - pictured.mean(0))
        self.reason_vectors = in_float32(embed(embedder, catalogue.reasons))
        self.in_topic = np.array(
            [[name in action.topics for action in catalogue.actions] for name in self.topics.names]
        )

    @torch.no_grad()
    def read(self, ads: Ads, rows: Rows) -> list[Reading]:
        seen = self.ranker.see(ads, rows)
        actions, reasons = (
            {name: cue.expand(len(rows), -1).cpu().numpy() for name, cue in self.ranker.cues(seen, texts).items()}
            for texts in (self.statements, self.catalogue.reasons)
        )
        topics, pictures = self.topics.score_rows(ads, rows), ads.read("embedding", rows).astype(np.float32)
        topic_chances = np.where(self.in_topic.any(0), topics @ self.in_topic, _ANY_TOPIC)
        actions |= {"topic": np.log(topic_chances + 1e-4), "stance": actions.get("stance", 0 * topic_chances)}
        for space, usual, vectors in zip(Pair._fields, seen.of_its_topic, self.reason_vectors, strict=True):
            reasons[f"{space} of the topic"] = 10 * usual.cpu().numpy() @ vectors.T
        likeness = self.brands.likeness(pictures)
        warns = causes(topics, pictures, self.shipped)[:, -len(PUBLIC_SERVICE) :].sum(1)
        boxes = ads.read("printed_boxes", rows)
        return [
            Reading(
                printed_lines(ads.printed(row), boxes[at]),
                likeness[at],
                float(warns[at]),
                seen.shares[at].cpu().numpy(),
                *({name: values[at] for name, values in evidence.items()} for evidence in (actions, reasons)),
            )
            for at, row in enumerate(rows)
        ]

    def brand(self, ad: Reading) -> Brand | None:
        return self.brands.find(ad.lines, ad.brand_likeness, ad.warns, ad.shares)

    def action_evidence(self, ad: Reading, brand: Brand | None) -> Evidence:
        return {**ad.actions, "suits the brand": self.brands.kinship(brand, self.pictured_actions)}

    def action(self, ad: Reading, brand: Brand | None) -> Action:
        """Of the likely ones, that which is nearest to them all. In doubt, that is the more general."""
        scores = self.scales["actions"].weigh(self.action_evidence(ad, brand), ad.shares)
        chances = np.exp(scores - scores.max())
        nearness = self.action_vectors @ (chances @ self.action_vectors)
        return self.catalogue.actions[np.where(chances >= _CLOSE, nearness, -np.inf).argmax()]

    def reason_evidence(self, ad: Reading, action: Action) -> Evidence:
        """For each of the action's reasons."""
        found = {name: values[list(action.reasons)] for name, values in ad.reasons.items() if name != "stance"}
        return found | {"its own": np.arange(len(action.reasons)) < action.own_reasons}

    def draft(self, ad: Reading) -> Draft:
        brand = self.brand(ad)
        action = self.action(ad, brand)
        scores = self.scales["reasons"].weigh(self.reason_evidence(ad, action), ad.shares)
        best_first = (self.catalogue.reasons[action.reasons[at]] for at in np.argsort(-scores))
        printed = {word for line in ad.lines for word in words(line.text)}
        reason = next(
            text for text in best_first if text not in self.catalogue.proofs or printed & self.catalogue.proofs[text]
        )
        found = passages(ad.lines, brand.name if brand else None)
        tallest_first = sorted(found, key=lambda passage: -passage.height)
        claims = [(one, claim) for one in tallest_first if (claim := claim_in(one.text, brand.name if brand else None))]
        claims = [(passage, claim) for passage, claim in claims if _supports(claim, action, ad.warns)]
        return Draft(action, reason, brand, self._can_name(brand, action), found, claims[:_MOST_CLAIMS])

    def _can_name(self, brand: Brand | None, action: Action) -> bool:
        """Better "these clothes" than "Häagen-Dazs clothes"."""
        kinship = self.brands.kinship(brand, self.pictured_actions[self.catalogue.actions.index(action), None])
        return not brand or brand.name not in self.brands.place or kinship[0] > _LEAST_KINSHIP

    def claim_evidence(self, drafts: Sequence[Draft], readings: Sequence[Reading]) -> Iterator[Evidence]:
        """For each draft's claims. They are embedded together, which is many times faster."""
        texts = [claim.reason for draft in drafts for _, claim in draft.claims]
        said = iter(self.embedder.in_text_space(texts, keep=False).astype(np.float32) if texts else np.zeros((0, 0)))
        for draft, ad in zip(drafts, readings, strict=True):
            found = []
            for (passage, claim), vector in zip(draft.claims, said, strict=False):
                nearness = self.reason_vectors.text @ vector
                rarities = list(map(self.ranker.background.rarity, words(claim.reason)))
                found.append(
                    {
                        **{f"a {form}": claim.form == form for form in FORMS},
                        "offset": 1,
                        "height": np.log(passage.height),
                        "words": np.log(len(rarities)),
                        "rarest word": max(rarities),
                        "ends as a sentence": passage.text[-1] in ".!",
                        "in a warning": ad.warns,
                        "like the stock reason": nearness[self.catalogue.reasons.index(draft.reason)],
                        "like any of the action's reasons": nearness[list(draft.action.reasons)].max(),
                        "like any reason": nearness.max(),
                        "like the action": self.action_vectors[self.catalogue.actions.index(draft.action)] @ vector,
                    }
                )
            yield by_kind(found) if found else {}

    def write(self, ads: Ads, rows: Rows) -> list[Written]:
        """For a few hundred ads at most."""
        readings = self.read(ads, rows)
        drafts = list(map(self.draft, readings))
        return [
            _finished(draft, self.scales["claims"].weigh(evidence, ad.shares) if evidence else np.zeros(0))
            for draft, ad, evidence in zip(drafts, readings, self.claim_evidence(drafts, readings), strict=True)
        ]


def _supports(claim: Claim, action: Action, warns: float) -> bool:
    if tidy(claim.reason).endswith(tidy(action.plain)):  # it would explain nothing
        return False
    if claim.form == "command" and warns > _MAY_WARN:  # "I can ..." would turn a warning into a promise
        return False
    is_a_cause = stance_of(f"I should {action.plain}").sign < 0 or set(action.topics) & set(PUBLIC_SERVICE)
    return bool(is_a_cause) or not is_disparaging(claim.reason)


def _finished(draft: Draft, claim_gains: np.ndarray) -> Written:
    """The ad's own claim, if it is likely to beat the stock reason. Else that, with the ad's headline beside it."""
    brand, product = draft.brand or (None, "")
    action = phrasing.action_phrase(draft.action, brand if draft.is_branded else None, product)
    quoted = headline(draft.passages)
    reasons = [phrasing.agreeing(draft.reason, draft.action)]
    if quoted and is_quotable(quoted.text, brand):
        reasons.append(f'{reasons[0]} ("{quoted.text.rstrip(".")}")')
    if claim_gains.max(initial=0) > _LEAST_GAIN:
        quoted, claim = draft.claims[claim_gains.argmax()]
        reasons.append(claim.reason if claim.form == "clause" else phrasing.agreeing(claim.reason, draft.action))
    short_enough = (text for text in reversed(reasons) if len(phrasing.statement(action, text).split()) <= _MOST_WORDS)
    return Written(action, next(short_enough, reasons[0]), brand, quoted.text if quoted else None)
