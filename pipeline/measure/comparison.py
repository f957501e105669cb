"""Put runs side by side. Each is paired with the first, ad by ad."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.errors import CoattError
from ...data.tables import some_of
from ...train.metrics import Figure, chance_figures, repeated_interval, top1_interval
from ..arguments import as_texts, public
from .ranks import MODEL, SHUFFLED
from .runs import Run, Validation, read_run

log = logging.getLogger(__name__)


@public
def compare(runs: Sequence[Path | str]) -> pd.DataFrame:
    """A row for each run and each set of lists that they share. A difference is the run's figure less the first's."""
    folders = [Path(name).expanduser() for name in as_texts(runs, "runs")]
    if len(folders) < 2:
        raise CoattError("Name two runs or more. coatt evaluate --out RUN makes one.")
    read = list(map(read_run, folders))
    shared = [names for lists in read[0].about.lists if (names := _same_lists(read, lists))]
    if not shared:
        raise CoattError(_why_not(folders, read))
    return pd.DataFrame([row for names in shared for row in _rows(folders, read, names)])


def _same_lists(runs: Sequence[Run], lists: str) -> list[str] | None:
    """What each run calls the first one's `lists`. They are told by their content, on the ads that both have."""
    wanted = runs[0].ranks(lists).checksums

    def is_same(found: dict[str, str]) -> bool:
        return bool(ads := found.keys() & wanted.keys()) and all(found[ad] == wanted[ad] for ad in ads)

    names = [next((name for name in run.about.lists if is_same(run.ranks(name).checksums)), "") for run in runs]
    return names if all(names) else None


def _why_not(folders: Sequence[Path], runs: Sequence[Run]) -> str:
    first = runs[0]
    for folder, run in zip(folders, runs, strict=True):
        if not any(run.ranks(lists).checksums for lists in run.about.lists):
            return f"{folder} has no ranks, since none of its lists has a known true statement."
        if not any(_same_lists([first, run], lists) for lists in first.about.lists):
            ours, theirs = (some_of(list(one.about.lists)) for one in (first, run))
            return (
                f"{folders[0]} ({ours}) and {folder} ({theirs}) ranked different lists, so they cannot be paired. "
                "Run both on one store, with the same --candidates, or the same --protocol and --seed."
            )
    return "These runs have no set of lists that all of them ranked. Compare them two at a time."


def _rows(folders: Sequence[Path], runs: Sequence[Run], names: Sequence[str]) -> Iterator[dict[str, object]]:
    best = [found for run, name in zip(runs, names, strict=True) if (found := run.best_ranks(name))]
    if not (ads := sorted(set.intersection(*(set(found.ads) for found in best)))):
        raise CoattError("These runs have no test ad in common. Give each --folds 5.")
    if (most := max(len(found.ads) for found in best)) > len(ads):
        log.warning(
            "On the lists %s, only the %d ads that every run has are compared, of up to %d.", names[0], len(ads), most
        )
    first, whole = best[0].on(ads), runs[0].ranks(names[0])
    chance = chance_figures([(whole.sizes[ad], len(whole.ranks[MODEL][ad])) for ad in ads])["mean_rank"]["value"]
    validations = _validations(runs)
    for at, (folder, run, name, found) in enumerate(zip(folders, runs, names, best, strict=True)):
        own, shuffled, validation = found.on(ads), run.best_ranks(name, SHUFFLED), validations[at]
        yield {
            "lists": names[0],
            "run": str(folder),
            "model": run.about.model,
            "settings": _own_settings(run, runs),
            "seeds": len(run.seeds),
            "ads": len(ads),
            "validation": validation.mean_rank if validation else np.nan,
            **_columns("mean_rank", repeated_interval(own, least=1)),
            **_columns("mean_rank_difference", repeated_interval(own, first) if at else None),
            **_columns("top1", top1_interval(own)),
            **_columns("top1_difference", repeated_interval(own.firsts(), first.firsts()) if at else None),
            "shuffled_images": shuffled.on(ads).values.mean() if shuffled else np.nan,
            "chance": chance,
        }


def _validations(runs: Sequence[Run]) -> list[Validation | None]:
    """On the folds that all have. One that was taken on other lists than the first is left out."""
    validated = [run.folds for run in runs if run.validation()]
    found = [run.validation(set.intersection(*validated)) if validated else None for run in runs]
    first = next(filter(None, found), None)
    return [one if one and first and (one.lists, one.ads) == (first.lists, first.ads) else None for one in found]


def _columns(name: str, figure: Figure | None) -> dict[str, float]:
    values = (figure["value"], figure["low"], figure["high"]) if figure else (np.nan,) * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def _own_settings(run: Run, runs: Sequence[Run]) -> str:
    """Those in which it differs from another run of the same model."""
    others = [other.about.settings for other in runs if other.about.model == run.about.model]
    own = run.about.settings.items()
    return ", ".join(f"{name} {value}" for name, value in own if any(other.get(name) != value for other in others))
