"""The one loop over the folds: each gives a model, and the ads that it never saw."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data.device import pick_device
from ...data.labels.splits import FOLDS
from ...data.text.spaces import Embedder
from ...train.fitting import fit
from ...train.folds import Folds
from ...train.model import Model
from ...train.settings import ModelSettings

log = logging.getLogger(__name__)


class HeldOut(NamedTuple):
    model: Model
    rows: np.ndarray  # with or without annotations


def require_enough_ads(folds: Folds, settings: ModelSettings, which: Iterable[int]) -> None:
    for fold in which:
        folds.statement_split(fold, settings)


def held_out(
    folds: Folds,
    settings: ModelSettings,
    embedder: Embedder,
    which: Iterable[int] = range(FOLDS),
    resume: Path | None = None,
) -> Iterator[HeldOut]:
    which = list(which)
    require_enough_ads(folds, settings, which)  # if a later fold has too few, say so before any is trained
    for fold in which:
        log.info("%s, fold %d of %d, on %s", settings.title, fold + 1, FOLDS, pick_device().name)
        yield HeldOut(fit(folds, fold, settings, embedder, resume), folds.split(fold).test)
