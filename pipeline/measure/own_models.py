"""Anyone's model as a contender, and what tells two of them apart."""

import argparse
import copy
import dataclasses
import inspect
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ...data.errors import CoattError
from ...data.files import checksum
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...train.dataset import USUAL_ARRAYS, AdDataset
from ...train.folds import Folds
from .contenders import Contender, Fitted
from .scorers import OwnModel, own_scorer

log = logging.getLogger(__name__)
Recipe = OwnModel | Callable[[], OwnModel]
_LONGEST_SHOWN = 60
_ADDRESS = re.compile(r" at 0x\w+")


class Anyones(Contender):
    """Each fold gets a model of its own, so none knows the test ads from another's training."""

    def __init__(self, ads: Folds, embedder: SentenceEmbedder, recipe: Recipe, seeds: int) -> None:
        super().__init__(ads, embedder)
        self._recipe = recipe
        self._is_maker = callable(recipe) and (isinstance(recipe, type) or not hasattr(recipe, "fit"))
        with _seeded(0):
            model = self._new_model()
        if not all(callable(getattr(model, name, None)) for name in ("fit", "score")):
            raise CoattError(
                "model must be a folder that train-coatt wrote; or an object with the methods "
                "fit(train, validation, seed) and score(ad, statements); or a function that makes one."
            )
        self.title = str(getattr(model, "name", type(model).__name__))
        weights = (weight for module in _modules(model) for weight in module.parameters())
        if seeds > 1 and not self._is_maker and any(weight.requires_grad for weight in weights):
            raise CoattError(
                f"{self.title} has its weights already, so every seed would start from the same. "
                f"Give a function that makes it, such as model=lambda: {type(model).__name__}(...)."
            )
        self._every_ad = AdDataset.of_store(self.store, getattr(model, "arrays", USUAL_ARRAYS))
        self.settings = _settings_of(model)

    def _new_model(self) -> OwnModel:
        if self._is_maker:
            return self._recipe()  # type: ignore[operator]
        try:
            return copy.deepcopy(self._recipe)  # type: ignore[return-value]
        except (TypeError, RuntimeError, copy.Error) as error:
            raise CoattError(
                f"model cannot be copied for each fold ({error}). Give a function that makes it."
            ) from error

    def fitted(self, fold: int | None, seed: int, folder: Path) -> Fitted:
        assert fold is not None
        log.info("Fitting %s for fold %d with seed %d.", self.title, fold, seed)
        train, validation, _ = map(self._every_ad.only, self.split(fold, seed))
        with _seeded(seed):
            model = self._new_model()
            model.fit(train, validation, seed)
        for module in _modules(model):
            module.eval()
        if callable(save := getattr(model, "save", None)):
            save(folder)
        return self._scoring(own_scorer(model, self._every_ad))


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def _modules(model: object) -> list[nn.Module]:
    return [part for part in (model, *getattr(model, "__dict__", {}).values()) if isinstance(part, nn.Module)]


def _settings_of(model: object) -> dict[str, object]:
    """Its public attributes, those in its `settings`, its layers, and a checksum of its class."""
    is_module = isinstance(model, nn.Module)
    of_the_class = {name: value for name, value in vars(type(model)).items() if not hasattr(value, "__get__")}
    own = of_the_class | getattr(model, "__dict__", {})
    own = {name: value for name, value in own.items() if name[0] != "_" and not (is_module and name == "training")}
    if isinstance(own.get("settings"), Mapping):
        own |= own.pop("settings")
    own["code"] = [method for _, method in inspect.getmembers(type(model), inspect.isfunction)]
    own |= {"layers": model} if is_module else {}
    described = {str(name): _described(value) for name, value in own.items()}
    return {
        name: value if len(repr(value)) <= _LONGEST_SHOWN else checksum(repr(value).encode())[:8]
        for name, value in described.items()
    }


def _described(value: object) -> object:
    """As JSON, and the same in every process."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value)
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, argparse.Namespace) or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
        value = vars(value)
    if isinstance(value, Mapping):
        return {str(name): _described(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_described, value))
    if isinstance(value, set | frozenset):
        return sorted(map(repr, map(_described, value)))
    if isinstance(value, np.ndarray) and value.dtype != object:
        return checksum(value.tobytes())[:8]
    if isinstance(value, torch.Tensor):
        return f"a tensor of {list(value.shape)}"
    if inspect.isfunction(value):
        return _described([value.__code__, value.__defaults__])
    if inspect.iscode(value):  # without its line numbers. A notebook's classes have no source to read.
        return [value.co_code.hex(), list(value.co_names), _described(value.co_consts)]
    return os.fspath(value) if isinstance(value, os.PathLike) else _ADDRESS.sub("", repr(value))
