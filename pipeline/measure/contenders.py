"""Whatever can be measured. For a fold and a seed, each gives scores for lists of ads that it never saw."""

import copy
import inspect
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch

from ...data.device import pick_device
from ...data.errors import CoattError
from ...data.files import checksum, file_checksum
from ...data.labels.candidates import Candidates
from ...data.labels.splits import Split
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...train.checkpoint import save_model
from ...train.dataset import USUAL_ARRAYS, AdDataset
from ...train.description import DESCRIPTION_FILE
from ...train.fitting import fit
from ...train.folds import Folds
from ...train.loop import RESUME_FILE
from ...train.model import Model
from ...train.settings import ModelSettings, PlusSettings
from ..opening import open_model
from .ranks import MODEL, SHUFFLED, Scores, scores_beside
from .scorers import OwnModel, ScoreFile, Scorer, own_scorer, ranker_scorer

log = logging.getLogger(__name__)
_PLAIN = (bool, int, float, str, type(None))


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
        if not (folder / DESCRIPTION_FILE).exists():
            log.info("Training %s for fold %s with seed %d, on %s.", self.title, fold, seed, pick_device().name)
            settings = msgspec.structs.replace(self._settings, seed=seed)
            save_model(fit(self.ads, fold, settings, self.embedder, folder / RESUME_FILE), folder)
        (folder / RESUME_FILE).unlink(missing_ok=True)
        return self._scoring(ranker_scorer(self.model(folder).ranker, self.store))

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


class Anyones(Contender):
    def __init__(self, ads: Folds, embedder: SentenceEmbedder, model: OwnModel) -> None:
        super().__init__(ads, embedder)
        if isinstance(model, type) or not all(callable(getattr(model, name, None)) for name in ("fit", "score")):
            raise CoattError(
                "model must be a folder that train-coatt wrote, or an object (not its class) with the methods "
                "fit(train, validation, seed) and score(ad, statements)."
            )
        self._model, self.title = model, str(getattr(model, "name", type(model).__name__))
        self._every_ad = AdDataset.of_store(self.store, getattr(model, "arrays", USUAL_ARRAYS))
        self.settings = _settings_of(model)

    def fitted(self, fold: int | None, seed: int, folder: Path) -> Fitted:
        """Each fold gets a copy of its own, so none knows the test ads from another's training."""
        assert fold is not None
        log.info("Fitting %s for fold %d with seed %d.", self.title, fold, seed)
        try:
            model = copy.deepcopy(self._model)
        except (TypeError, RuntimeError, copy.Error) as error:
            raise CoattError(f"{self.title} cannot be copied for each fold ({error}). Make that in fit.") from error
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            torch.manual_seed(seed)
            train, validation, _ = map(self._every_ad.only, self.split(fold, seed))
            model.fit(train, validation, seed)
        if callable(save := getattr(model, "save", None)):
            save(folder)
        return self._scoring(own_scorer(model, self._every_ad))


def _settings_of(model: OwnModel) -> dict[str, object]:
    """Its plain attributes, those in its `settings`, and a checksum of its class."""

    def is_plain(value: object) -> bool:
        return all(map(is_plain, value)) if isinstance(value, list | tuple) else isinstance(value, _PLAIN)

    own = {
        name: getattr(model, name, None) for name in dir(model) if not name.startswith("_") and _is_data(model, name)
    }
    own = {name: value.item() if isinstance(value, np.generic) else value for name, value in own.items()}
    found = {name: value for name, value in own.items() if is_plain(value) and name not in dir(torch.nn.Module())}
    stated = getattr(model, "settings", None)
    found |= {str(name): value for name, value in stated.items()} if isinstance(stated, Mapping) else {}
    code = [getattr(member, "__code__", None) for _, member in inspect.getmembers(type(model), inspect.isfunction)]
    found["code"] = checksum(repr(list(map(_instructions, code))).encode())[:8]
    return msgspec.json.decode(msgspec.json.encode(found, enc_hook=repr))


def _is_data(model: object, name: str) -> bool:
    return not isinstance(inspect.getattr_static(model, name, None), property)


def _instructions(code: object) -> object:
    """Without line numbers and addresses. A notebook's classes have no source to read."""
    if inspect.iscode(code):
        return code.co_code, code.co_names, list(map(_instructions, code.co_consts))
    return sorted(map(repr, code)) if isinstance(code, frozenset) else repr(code)


class Given(Contender):
    """Another program's scores. Several files are those of several seeds."""

    is_fitted_by_fold = takes_any_list = False

    def __init__(self, ads: Folds, embedder: SentenceEmbedder, paths: Sequence[Path], first_seed: int) -> None:
        super().__init__(ads, embedder)
        self._files = {
            seed: ScoreFile(path, self.store, (MODEL, SHUFFLED)) for seed, path in enumerate(paths, first_seed)
        }
        self.title, self.settings = paths[0].stem, {"scores": [file_checksum(path)[:8] for path in paths]}

    def fitted(self, fold: int | None, seed: int, folder: Path) -> Fitted:
        return lambda lists, _: self._files[seed].scores({ad: entry.statements for ad, entry in lists.items()})
