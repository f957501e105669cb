"""Collect how models, and the controls beside them, rank the lists of ads that they never saw."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ...data.labels.candidates import Candidates
from ...data.labels.pitt import PUBLIC_SERVICE_TOPICS
from ...data.labels.statements import identity
from ...data.store.ads import embeddings
from ...data.store.reader import Store
from ...data.text.spaces import Embedder
from ...train.metrics import RankFigures, Ranks, chance_figures, paired_figures, rank_figures, true_ranks
from ...train.models.ranker import Ranker
from ...train.scoring import score_blind, score_lists

MODEL, ENCODER, BLIND, SHUFFLED = "model", "image encoder alone", "statements only", "shuffled images"
PRODUCTS, PUBLIC_SERVICE = "product ads", "public-service ads"
_BLIND_ADS = 32


def true_marks(store: Store, ad: str, candidates: Candidates) -> np.ndarray:
    """By the list's own answers, or else by the ad's annotations."""
    if candidates.true is not None:
        return np.array([text in candidates.true for text in candidates.statements])
    known = set(map(identity, store.annotations.statements.get(ad, ())))
    return np.array([identity(text) in known for text in candidates.statements])


class RankResults:
    """Scores for candidate lists, by the model and by each of the `rivals`."""

    def __init__(self, store: Store, embedder: Embedder, rivals: Sequence[str] = ()) -> None:
        self.store, self.embedder, self.rivals = store, embedder, rivals
        self.scores: dict[str, dict[str, np.ndarray]] = defaultdict(dict)  # by scorer and ad
        self.true: dict[str, np.ndarray] = {}  # for the ads whose list has a true statement

    def add(self, ranker: Ranker, lists: Mapping[str, Candidates]) -> None:
        if not lists:
            return
        store, rng = self.store, np.random.default_rng(0)
        rows, texts = np.array([store.row_of[ad] for ad in lists]), [entry.statements for entry in lists.values()]
        found = {MODEL: score_lists(ranker, store, rows, texts)}
        if ENCODER in self.rivals:
            found[ENCODER] = self._encoder_scores(rows, texts)
        if BLIND in self.rivals:
            found[BLIND] = score_blind(ranker, store, rows, texts, rng.permutation(rows)[:_BLIND_ADS])
        if SHUFFLED in self.rivals:  # a random cycle, so that no ad keeps its own picture
            order = rng.permutation(len(rows))
            found[SHUFFLED] = score_lists(ranker, store, rows[np.roll(order, 1)[np.argsort(order)]], texts)
        for name, scores in found.items():
            self.scores[name].update(zip(lists, scores, strict=True))
        self.true.update((ad, true) for ad, entry in lists.items() if (true := true_marks(store, ad, entry)).any())

    def _encoder_scores(self, rows: np.ndarray, lists: Sequence[Sequence[str]]) -> list[np.ndarray]:
        distinct = sorted({text for listed in lists for text in listed})
        vectors = dict(zip(distinct, self.embedder.in_picture_space(distinct), strict=True))
        ads = embeddings(self.store, rows).picture.astype(np.float32)
        return [np.stack([vectors[text] for text in listed]) @ ad for listed, ad in zip(lists, ads, strict=True)]

    def ranks(self, name: str = MODEL) -> dict[str, np.ndarray]:
        return {ad: true_ranks(self.scores[name][ad], true) for ad, true in self.true.items()}

    def figures(self) -> dict[str, RankFigures]:
        ranks = {name: self.ranks(name) for name in self.scores}
        figures = {name: rank_figures(found) for name, found in ranks.items()}
        figures["chance"] = chance_figures([(len(true), int(true.sum())) for true in self.true.values()])
        if ENCODER in ranks:
            figures[f"gain over {ENCODER}"] = paired_figures(ranks[MODEL], ranks[ENCODER])
        return figures


def figures_by_kind(store: Store, ranks: Ranks) -> dict[str, RankFigures]:
    """Product and public-service ads apart, where Pitt's topics tell them and there are both."""
    kinds: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for ad, places in ranks.items():
        if (topic := store.annotations.topics.get(ad, "")).isdecimal():
            kinds[PUBLIC_SERVICE if topic in PUBLIC_SERVICE_TOPICS else PRODUCTS][ad] = places
    return {kind: rank_figures(kinds[kind]) for kind in sorted(kinds)} if len(kinds) == 2 else {}
