"""The paper's visual-semantic embedding. Its variants differ only in how they pool an ad."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data.codes.coder import Coder
from ...data.device import upload
from ...data.errors import CoattError
from ...data.labels.statements import words
from ...data.process import wants_full_precision
from ...data.store.ads import Ads, Rows
from ...data.store.reader import Store
from ...data.text.spaces import Embedder
from ..description import PaperFacts
from ..settings import PaperSettings
from .coattention import Projection
from .dropout import QuickDropout
from .losses import expected_rank, hinge_loss
from .pooling import pooling_for
from .ranker import AdView, Learner
from .sentences import PretrainedSentences, SentenceLSTM

_MAX_VOCABULARY = 50_000
_STATISTICS_ADS = 256
_PRETRAINED = "pretrained-sentences"


class Vse(Learner):
    settings: PaperSettings
    facts: PaperFacts
    symbol_vectors: Tensor

    def __init__(self, settings: PaperSettings, facts: PaperFacts, coder: Coder, embedder: Embedder) -> None:
        super().__init__(settings, coder)
        self.facts = facts
        self.pool = pooling_for(settings, Projection(facts.feature_size, facts.symbol_size))
        self.to_joint = nn.Sequential(QuickDropout(settings.dropout), nn.Linear(facts.symbol_size, settings.joint_size))
        sizes = facts.word_size, settings.joint_size, settings.dropout
        self.read = (
            SentenceLSTM(facts.vocabulary, *sizes)
            if _PRETRAINED not in settings.departures
            else PretrainedSentences(embedder, *sizes)
        )
        self.register_buffer("symbol_vectors", torch.zeros(len(coder.names), facts.symbol_size))

    @classmethod
    def for_training(
        cls, settings: PaperSettings, store: Store, rows: np.ndarray, coder: Coder, embedder: Embedder
    ) -> "Vse":
        array, table = settings.kind.array, store.word_vectors
        _require_array(settings, store)
        pretrained = {word: row for row, word in enumerate(table.words)} if table else {}
        counts = Counter(
            word for row in rows for text in store.annotations.statements[store.ids[row]] for word in words(text)
        )
        # A word that is seen once, and has no vector, trains the unknown word instead.
        vocabulary = [word for word, count in counts.most_common(_MAX_VOCABULARY) if count > 1 or word in pretrained]
        word_size = table.vectors.shape[1] if table else settings.joint_size
        if _PRETRAINED in settings.departures:
            vocabulary, word_size = [], store.shape("printed_embedding")[0]
        facts = PaperFacts(vocabulary, store.shape(array)[-1], store.shape("symbol_vectors")[0], word_size)
        model = cls(settings, facts, coder, embedder).float()
        sample = torch.from_numpy(store.read(array, rows[:: -(-len(rows) // _STATISTICS_ADS)])).float().flatten(0, -2)
        with torch.no_grad():
            model.symbol_vectors.copy_(torch.tensor(store.whole("symbol_vectors")))
            model.pool.project.mean.copy_(sample.mean(0))
            model.pool.project.scale.copy_(sample.var(0).sum().clamp(min=1e-12).rsqrt())
            if (
                isinstance(model.read, SentenceLSTM)
                and table
                and (known := [word for word in vocabulary if word in pretrained])
            ):
                vectors = torch.tensor(table.vectors[[pretrained[word] for word in known]]).float()
                model.read.words.weight[[model.read.token[word] for word in known]] = vectors
        return model

    def view(self, ads: Ads, rows: Rows) -> AdView:
        fused, hops = self.pool(self._regions(ads, rows), self.symbol_vectors, self.symbol_scores(ads, rows))
        vectors = F.normalize(self.to_joint(fused))

        def cues(statements: Sequence[str]) -> dict[str, Tensor]:
            with self.device.exactly():
                return {"joint embedding": vectors @ F.normalize(self.read(statements, self.device.dtype)).T}

        return AdView(hops, cues)

    def _regions(self, ads: Ads, rows: Rows) -> Tensor:
        """Ads x regions x values."""
        if isinstance(ads, Store):
            _require_array(self.settings, ads)
        regions = upload(ads.read(self.settings.kind.array, rows), self.device.place)
        return (regions.float() if wants_full_precision() else regions).view(len(rows), -1, regions.shape[-1])

    def loss(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        return hinge_loss(scores, own, negative, self.settings.margin)

    def validation_error(self, scores: Tensor, own: Tensor, negative: Tensor) -> Tensor:
        return expected_rank(scores, own, negative)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.settings.learning_rate, fused=True)


def _require_array(settings: PaperSettings, store: Store) -> None:
    if settings.kind.array not in store:
        store.read("features", [])  # a store of the light preset says what to do first
        raise CoattError(
            f"{settings.title} needs the feature grid, which {store.name} lacks. "
            f"Add it with extract-features --out {store.name} --grid."
        )
