"""The one loop's body: fit a contender for a fold and a seed, and rank the lists of the ads that it never saw."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from ...data.errors import CoattError
from ...data.files import checksum, publish, sole_writer, source_checksum
from ...data.labels.candidates import Candidates
from ...train.fitting import run_id
from .contenders import Contender, Fitted
from .lists import ListSource
from .ranks import BLIND, ENCODER, SHUFFLED, ListRanks
from .runs import TRIAL_FILE, About, Trial, Validation, read_trial, trial_folder


class Trials:
    """Of one contender on some sets of lists. Validation lists are always drawn, so that none of a file is tuned on."""

    def __init__(self, contender: Contender, sources: Sequence[ListSource], for_validation: ListSource | None) -> None:
        self.contender, self.sources, self._for_validation = contender, sources, for_validation
        self._store, self._eligible = contender.store, contender.ads.eligible

    def about(self, **more_settings: object) -> About:
        code = source_checksum(Path(__file__).parent)
        return About(
            model=self.contender.title,
            settings=self.contender.settings | more_settings,
            lists={source.name: _identity(source) for source in self.sources},
            data=run_id(self._store, checksum(self._eligible.tobytes()), code),
        )

    def lists(self, source: ListSource, fold: int | None) -> dict[str, Candidates]:
        rows = self.contender.held_out(fold)
        return source.lists(rows[self._eligible[rows]])

    def require_work(self, folds: Sequence[int], seed: int) -> None:
        """Before any training: every fold has enough ads, and some list can be ranked."""
        for fold in folds:
            self.contender.split(fold, seed)
        if not any(self.lists(source, fold) for source in self.sources for fold in folds):
            if self.sources[0].given:
                raise CoattError(f"{self.sources[0].name} has no list for a test ad of these folds. Give --folds 5.")
            raise CoattError(
                "No list can be drawn, since the test ads' statements are all among the training ads' too. "
                "If the labels are categories, use coatt code --check. Else give lists with --candidates."
            )

    def finish(self, run: Path, fold: int | None, seed: int, in_full: bool) -> Trial:
        """One that is finished already is read. Without `in_full`, it ranks the lists and does nothing else."""
        folder = trial_folder(run, fold, seed)
        if (kept := read_trial(folder)) and (kept.more is not None or not in_full):
            return kept
        with sole_writer(folder, "evaluation"):
            fitted, rivals = self.contender.fitted(fold, seed, folder), (ENCODER,) * in_full + (BLIND, SHUFFLED)
            lists = {source.name: self._ranked(fitted, self.lists(source, fold), rivals) for source in self.sources}
            more = self._more(fitted, fold) if in_full else None
            trial = Trial(fold, seed, lists, self._validation(fitted, fold), more)
            publish(folder / TRIAL_FILE, msgspec.json.encode(trial))
        return trial

    def _ranked(self, fitted: Fitted, lists: Mapping[str, Candidates], rivals: Sequence[str] = ()) -> ListRanks:
        return ListRanks.of(self._store, lists, fitted(lists, rivals))

    def _validation(self, fitted: Fitted, fold: int | None) -> Validation | None:
        """On all the fold's validation ads, however few it learned from."""
        if fold is None or not self._for_validation:
            return None
        rows = self.contender.ads.split(fold).validation
        ranks = self._ranked(fitted, self._for_validation.lists(rows[self._eligible[rows]])).by()
        if not len(best := np.array([places[0] for places in ranks.values()])):
            return None
        return Validation(self._for_validation.name, len(best), float(best.mean()), float((best == 1).mean()))

    def _more(self, fitted: Fitted, fold: int | None) -> dict[str, ListRanks]:
        source = self.sources[0]
        ads = list(self.lists(source, fold))
        tasks = {
            "swapped_reasons": source.swapped_reasons(ads),
            "should": source.opposites(ads, denials=False),
            "should_not": source.opposites(ads, denials=True),
        }
        return {name: self._ranked(fitted, lists, (ENCODER,)) for name, lists in tasks.items()}


def _identity(source: ListSource) -> str:
    return checksum(msgspec.json.encode(source.given, order="sorted")) if source.given else f"seed {source.seed}"
