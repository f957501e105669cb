"""Whatever can be measured. For a fold and a seed, each gives scores for lists of ads that it never saw."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from ...data.device import pick_device
from ...data.errors import CoattError
from ...data.files import file_checksum
from ...data.labels.candidates import Candidates
from ...data.labels.splits import Split
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...train.checkpoint import save_model
from ...train.fitting import fit
from ...train.folds import Folds
from ...train.loop import RESUME_FILE
from ...train.model import Model
from ...train.settings import ModelSettings, PlusSettings
from ..opening import open_model
from .ranks import MODEL, SHUFFLED, Scores, scores_beside
from .scorers import ScoreFile, Scorer, ranker_scorer

log = logging.getLogger(__name__)


Fitted = Callable[[Mapping[str, Candidates], Sequence[str]], Scores]  # of these lists, beside these rivals


class Contender(ABC):
    title: str
    settings: dict[str, object]  # all that decides its results, but for the data and the lists
    is_fitted_by_fold = True
    takes_any_list = True

    def __init__(self, ads: Folds, embedder: SentenceEmbedder) -> None:
        self.ads, self.store, self.embedder = ads, ads.store, embedder

    def held_out(self, fold: int | None) -> np.ndarray:
        """With or without annotations."""
        return self.ads.split(fold).test

    def split(self, fold: int, seed: int) -> Split:
        """Of the ads with statements that it learns from. It raises `TooFewAds`."""
        return self.ads.statement_split(fold, PlusSettings(seed=seed))

    @abstractmethod
    def fitted(self, fold: int | None, seed: int, folder: Path) -> Fitted:
        """It may keep its model in `folder`."""

    def model(self, folder: Path) -> Model | None:
        """If it is one of ours, and once it is fitted."""
        return None

    def _scoring(self, scorer: Scorer) -> Fitted:
        return lambda lists, rivals: scores_beside(rivals, scorer, self.store, lists, self.embedder)


class OneOfOurs(Contender):
    def __init__(self, ads: Folds, embedder: SentenceEmbedder, settings: ModelSettings) -> None:
        super().__init__(ads, embedder)
        self._settings, self.settings = settings, msgspec.to_builtins(settings)
        self.title = settings.title + ", given the annotators' symbols" * (settings.symbols_from == "annotators")

    def split(self, fold: int, seed: int) -> Split:
        return self.ads.statement_split(fold, msgspec.structs.replace(self._settings, seed=seed))

    def fitted(self, fold: int | None, seed: int, folder: Path) -> Fitted:
        """What is judged is the model as it was saved, so a run that was resumed ends like any other."""
        try:
            model = self.model(folder)
        except CoattError:  # there is none yet, or it is damaged
            log.info("Training %s for fold %s with seed %d, on %s.", self.title, fold, seed, pick_device().name)
            settings = msgspec.structs.replace(self._settings, seed=seed)
            save_model(fit(self.ads, fold, settings, self.embedder, folder / RESUME_FILE), folder)
            model = self.model(folder)
        (folder / RESUME_FILE).unlink(missing_ok=True)
        return self._scoring(ranker_scorer(model.ranker, self.store))

    def model(self, folder: Path) -> Model:
        return open_model(folder, self.embedder, self.store)


class Finished(Contender):
    """A saved model, or the untrained one."""

    is_fitted_by_fold = False

    def __init__(self, ads: Folds, embedder: SentenceEmbedder, model: Model) -> None:
        super().__init__(ads, embedder)
        self._model, self.title = model, model.title
        self.settings = msgspec.to_builtins(model.ranker.settings) | {
            "weights": getattr(model.experience, "weights", None)
        }

    def held_out(self, fold: int | None) -> np.ndarray:
        return np.flatnonzero(~self._model.has_seen(self.store))

    def fitted(self, fold: int | None, seed: int, folder: Path) -> Fitted:
        return self._scoring(ranker_scorer(self._model.ranker, self.store))

    def model(self, folder: Path) -> Model:
        return self._model


class Given(Contender):
    """Another program's scores. Several files are those of several seeds."""

    is_fitted_by_fold = takes_any_list = False

    def __init__(self, ads: Folds, embedder: SentenceEmbedder, paths: Sequence[Path], first_seed: int) -> None:
        super().__init__(ads, embedder)
        self._files = {
            seed: ScoreFile(path, self.store, (MODEL, SHUFFLED)) for seed, path in enumerate(paths, first_seed)
        }
        self.title, self.settings = (
            f"the scores in {paths[0].name}",
            {"scores": [file_checksum(path)[:8] for path in paths]},
        )

    def fitted(self, fold: int | None, seed: int, folder: Path) -> Fitted:
        return lambda lists, _: self._files[seed].scores({ad: entry.statements for ad, entry in lists.items()})
