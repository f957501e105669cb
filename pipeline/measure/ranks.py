"""How a model, and the controls beside it, rank the lists of ads that it never saw."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from ...data.files import checksum
from ...data.labels.candidates import Candidates
from ...data.labels.pitt import PUBLIC_SERVICE_TOPICS
from ...data.labels.statements import identity
from ...data.store.ads import embeddings
from ...data.store.reader import Store
from ...data.text.spaces import Embedder
from ...train.metrics import RankFigures, Ranks, chance_figures, paired_figures, rank_figures, true_ranks
from .scorers import Lists, Scorer

MODEL, ENCODER, BLIND, SHUFFLED = "model", "image encoder alone", "statements only", "shuffled images"
PRODUCTS, PUBLIC_SERVICE = "product ads", "public-service ads"
_BLIND_ADS = 32
Scores = dict[str, list[np.ndarray]]  # by scorer: for each list, the scores of its statements


def true_marks(store: Store, ad: str, candidates: Candidates) -> np.ndarray:
    """By the list's own answers, or else by the ad's annotations."""
    if candidates.true is not None:
        return np.array([text in candidates.true for text in candidates.statements])
    known = set(map(identity, store.annotations.statements.get(ad, ())))
    return np.array([identity(text) in known for text in candidates.statements])


def scores_beside(
    rivals: Sequence[str], scorer: Scorer, store: Store, lists: Mapping[str, Candidates], embedder: Embedder
) -> Scores:
    if not lists:
        return {}
    rng = np.random.default_rng(0)
    rows, texts = np.array([store.row_of[ad] for ad in lists]), [entry.statements for entry in lists.values()]
    found = {MODEL: scorer(rows, texts)}
    if ENCODER in rivals:
        found[ENCODER] = _encoder_scores(store, rows, texts, embedder)
    if BLIND in rivals:
        found[BLIND] = _blind_scores(scorer, rows, texts, rng.permutation(rows)[:_BLIND_ADS])
    if SHUFFLED in rivals:  # a random cycle, so that no ad keeps its own picture
        order = np.random.default_rng(1).permutation(len(rows))
        found[SHUFFLED] = scorer(rows[np.roll(order, 1)[np.argsort(order)]], texts)
    return found


def _encoder_scores(store: Store, rows: np.ndarray, lists: Lists, embedder: Embedder) -> list[np.ndarray]:
    distinct = sorted({text for listed in lists for text in listed})
    vectors = dict(zip(distinct, embedder.in_picture_space(distinct), strict=True))
    ads = embeddings(store, rows).picture.astype(np.float32)
    return [np.stack([vectors[text] for text in listed]) @ ad for listed, ad in zip(lists, ads, strict=True)]


def _blind_scores(scorer: Scorer, rows: np.ndarray, lists: Lists, others: np.ndarray) -> list[np.ndarray]:
    """Each statement's mean score for `others`, less the ad in question."""
    column = {text: at for at, text in enumerate(dict.fromkeys(text for texts in lists for text in texts))}
    scores, means = np.stack(scorer(others, [list(column)] * len(others))), []
    for row, texts in zip(rows, lists, strict=True):
        rest = scores[np.ix_(others != row, [column[text] for text in texts])]
        means.append(rest.sum(0) / max(len(rest), 1))
    return means


class ListRanks(msgspec.Struct):
    """Of some ads' lists. Only those that have a true statement have ranks."""

    scores: dict[str, list[float]] = {}  # the model's, by ad
    ranks: dict[str, dict[str, list[int]]] = {}  # of the true statements, by scorer and ad
    sizes: dict[str, int] = {}
    checksums: dict[str, str] = {}  # of each list with its answers, in any order

    @classmethod
    def of(cls, store: Store, lists: Mapping[str, Candidates], scores: Scores) -> "ListRanks":
        found = cls()
        for at, (ad, entry) in enumerate(lists.items()):
            found.scores[ad] = scores[MODEL][at].tolist()
            if (true := true_marks(store, ad, entry)).any():
                found.sizes[ad] = len(true)
                marked = sorted(zip(entry.statements, true.tolist(), strict=True))
                found.checksums[ad] = checksum(msgspec.json.encode(marked))[:16]
                for scorer, by_list in scores.items():
                    found.ranks.setdefault(scorer, {})[ad] = true_ranks(by_list[at], true).tolist()
        return found

    @classmethod
    def joined(cls, parts: Iterable["ListRanks"]) -> "ListRanks":
        whole = cls()
        for part in parts:
            whole.scores |= part.scores
            whole.sizes |= part.sizes
            whole.checksums |= part.checksums
            for scorer, ranks in part.ranks.items():
                whole.ranks.setdefault(scorer, {}).update(ranks)
        return whole

    def by(self, scorer: str = MODEL) -> dict[str, np.ndarray]:
        return {ad: np.array(places) for ad, places in self.ranks.get(scorer, {}).items()}

    def chance(self) -> RankFigures:
        return chance_figures([(size, len(self.ranks[MODEL][ad])) for ad, size in self.sizes.items()])

    def figures(self) -> dict[str, RankFigures]:
        figures = {scorer: rank_figures(self.by(scorer)) for scorer in self.ranks} | {"chance": self.chance()}
        if ENCODER in self.ranks:
            figures[f"gain over {ENCODER}"] = paired_figures(self.by(), self.by(ENCODER))
        return figures


def figures_by_kind(store: Store, ranks: Ranks) -> dict[str, RankFigures]:
    """Product and public-service ads apart, where there are both. Only Pitt's own votes tell them."""
    kinds: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for ad, places in ranks.items():
        if ad in store.annotations.topic_votes and (topic := store.annotations.topics.get(ad, "")).isdecimal():
            kinds[PUBLIC_SERVICE if topic in PUBLIC_SERVICE_TOPICS else PRODUCTS][ad] = places
    return {kind: rank_figures(kinds[kind]) for kind in sorted(kinds)} if len(kinds) == 2 else {}
