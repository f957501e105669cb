"""A run's folder: what was measured, and a trial for each fold and seed. docs/formats.md describes it."""

import logging
import shutil
import tempfile
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from ...data.errors import CoattError
from ...data.files import DRAFT_SUFFIX, cache_folder, checksum, publish
from ...train.metrics import Repeats
from .ranks import MODEL, ListRanks

log = logging.getLogger(__name__)
RUN_FILE, TRIAL_FILE, FIGURES_FILE, UNFINISHED_FILE = "run.json", "trial.json", "figures.json", "unfinished.txt"
_FORMAT_VERSION = 1


class About(msgspec.Struct, kw_only=True):
    """All that decides a run's results."""

    format_version: int = _FORMAT_VERSION
    model: str
    settings: dict[str, object]
    lists: dict[str, str]  # by name: a checksum of the file's, or how they are drawn
    data: str  # a checksum of the store's ads, features and labels, and of coatt's code

    def difference(self, other: "About") -> str | None:
        """What the `other` has instead, in words."""
        if self.model != other.model:
            return f"is a run of {other.model}"
        for name in self.settings | other.settings:
            if self.settings.get(name) != other.settings.get(name):
                return f"was run with {name} {other.settings.get(name)}, not {self.settings.get(name)}"
        if self.lists != other.lists:
            return "was run on other lists"
        return "was run on other ads or labels, or by another version of coatt" if self.data != other.data else None


class Validation(msgspec.Struct):
    lists: str
    ads: int
    mean_rank: float
    top1: float


class Trial(msgspec.Struct):
    fold: int | None  # None for a model that was not fitted by fold
    seed: int
    lists: dict[str, ListRanks]  # of the test ads, by the lists' name
    validation: Validation | None = None
    more: dict[str, ListRanks] | None = None  # the other tasks, unless ranking alone was asked for


class Run(NamedTuple):
    about: About
    trials: list[Trial]

    @property
    def seeds(self) -> list[int]:
        """Those that are finished in every fold that is begun."""
        every = sorted({trial.seed for trial in self.trials})
        whole = [seed for seed in every if {trial.fold for trial in self.trials if trial.seed == seed} == self.folds]
        return whole or every[:1]

    def of_seed(self, seed: int) -> list[Trial]:
        return [trial for trial in self.trials if trial.seed == seed]

    def ranks(self, lists: str) -> ListRanks:
        """Of the first seed."""
        return ListRanks.joined(trial.lists[lists] for trial in self.of_seed(self.seeds[0]))

    def best_ranks(self, lists: str, scorer: str = MODEL) -> Repeats | None:
        """Each ad's, with each seed. None if that scorer ranked nothing."""
        by_seed = [
            {
                ad: (trial.fold or 0, places[0])
                for trial in self.of_seed(seed)
                for ad, places in _ranks(trial, lists, scorer)
            }
            for seed in self.seeds
        ]
        if not all(by_seed):
            return None
        ads = sorted(by_seed[0])
        found = np.array([[one[ad] for ad in ads] for one in by_seed])
        return Repeats(ads, found[0, :, 0], found[:, :, 1].astype(float))

    @property
    def folds(self) -> set[int | None]:
        return {trial.fold for trial in self.trials}

    def validation(self, folds: Container[int | None] | None = None) -> Validation | None:
        """Over its seeds, and over its folds or those of them that are given."""
        trials = (trial for trial in self.trials if trial.seed in self.seeds and (folds is None or trial.fold in folds))
        if not (found := [trial.validation for trial in trials if trial.validation]):
            return None
        ads = [one.ads for one in found]
        mean_rank, top1 = np.average([(one.mean_rank, one.top1) for one in found], axis=0, weights=ads).tolist()
        return Validation(found[0].lists, sum(ads) // len(self.seeds), mean_rank, top1)


def _ranks(trial: Trial, lists: str, scorer: str) -> list[tuple[str, list[int]]]:
    return list(trial.lists[lists].ranks.get(scorer, {}).items())


def trial_folder(run: Path, fold: int | None, seed: int) -> Path:
    return run / ("all" if fold is None else f"fold-{fold}-seed-{seed}")


def read_trial(folder: Path) -> Trial | None:
    """None if it is not finished. One that is damaged is made again."""
    try:
        return msgspec.json.decode((folder / TRIAL_FILE).read_bytes(), type=Trial)
    except (FileNotFoundError, msgspec.MsgspecError):
        return None


def _about(folder: Path) -> About:
    try:
        about = msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=About)
    except (FileNotFoundError, NotADirectoryError):
        raise CoattError(f"{folder} is no run. Name a folder that coatt evaluate --out wrote.") from None
    except msgspec.MsgspecError:
        raise CoattError(f"{folder / RUN_FILE} is damaged, or not coatt's. Choose another folder.") from None
    if about.format_version > _FORMAT_VERSION:
        raise CoattError(f"{folder} is a run of a later version. Upgrade coatt.")
    return about


def read_run(folder: Path) -> Run:
    about, trials = _about(folder), []
    for path in sorted(folder.glob(f"*/{TRIAL_FILE}")):
        if not (trial := read_trial(path.parent)):
            raise CoattError(f"{path} is damaged. Run its evaluation again.")
        trials.append(trial)
    if not trials:
        raise CoattError(f"{folder} has no finished fold yet. Run its evaluation again, which goes on.")
    if (folder / UNFINISHED_FILE).exists():
        log.warning("%s is unfinished. Run its evaluation again, which goes on.", folder)
    return Run(about, trials)


def open_run(folder: Path, about: About) -> None:
    """Begin it, or make sure that it is this very run."""
    if not (folder / RUN_FILE).exists():
        if folder.is_file() or (folder.exists() and any(path.suffix != DRAFT_SUFFIX for path in folder.iterdir())):
            raise CoattError(f"{folder} exists, and is no run. Give --out a new folder.")
        publish(folder / RUN_FILE, msgspec.json.format(msgspec.json.encode(about)))
    if difference := msgspec.json.decode(msgspec.json.encode(about), type=About).difference(_about(folder)):
        raise CoattError(f"{folder} {difference}. Choose another --out, or delete that folder.")


@contextmanager
def scratch_folder(about: About, may_resume: bool) -> Iterator[Path]:
    """For a run that is not kept. If it is stopped, its work waits in the cache for the same command."""
    folder = cache_folder() / "evaluations" / checksum(msgspec.json.encode(about))
    try:
        if may_resume:
            cache_folder().mkdir(parents=True, exist_ok=True, mode=0o700)
            open_run(folder, about)
    except (OSError, CoattError):  # a cache never stops an answer
        may_resume = False
    if may_resume:
        yield folder
        shutil.rmtree(folder, ignore_errors=True)
    else:
        with tempfile.TemporaryDirectory(prefix="coatt-") as name:
            yield Path(name)
