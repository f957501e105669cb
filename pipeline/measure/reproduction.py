"""Train and score every row of the paper's Table 1, and our controls, on the five folds."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import pandas as pd

from ...data.errors import CoattError
from ...data.files import checksum, publish
from ...data.labels.candidates import PROTOCOLS
from ...data.labels.splits import FOLDS
from ...data.store.reader import Store
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...train.folds import Folds, TooFewAds
from ...train.models.variants import VARIANTS
from ...train.settings import FOR_SOME_VARIANTS, TrainSettings, option_name
from ..arguments import as_flag, as_path, as_texts, optional_count, public, require_kind
from ..opening import open_store
from .contenders import OneOfOurs
from .lists import ListSource
from .reproduction_table import RowResults, require_table_files, write_table
from .runs import About, Run, open_run, read_trial
from .trials import Trials

log = logging.getLogger(__name__)


class Row(NamedTuple):
    title: str
    variant: str
    hops: int | None = None
    paper: float | None = None  # its mean rank in Table 1
    symbol_source: str | None = None
    departures: tuple[str, ...] = ()

    def settings(self, shared: TrainSettings) -> TrainSettings:
        """With those of the shared settings that mean something to this row."""
        taken = set(VARIANTS[self.variant].options) - ({"suppression"} if self.hops == 1 else set())
        changes: dict[str, object] = dict.fromkeys(FOR_SOME_VARIANTS - taken)
        changes |= {"symbol_source": self.symbol_source} if self.symbol_source else {}
        return replace(shared, **changes | {"variant": self.variant, "hops": self.hops, "departures": self.departures})  # type: ignore[arg-type]


REFERENCE = "vse-coatt-2"
ROWS = {
    "vse": Row("VSE", "vse", paper=7.79),
    "vse-att": Row("VSE-Att", "vse-att", paper=8.32),
    "vse-p": Row("VSE-P", "vse-p", paper=7.74),
    "vse-p-att": Row("VSE-P-Att", "vse-p-att", paper=7.35),
    "vse-coatt": Row("VSE-CoAtt", "vse-coatt", 1, paper=6.68),
    REFERENCE: Row("VSE-CoAtt-2", "vse-coatt", 2, paper=6.58),
    "vse-coatt-wt": Row("VSE-CoAtt-wt", "vse-coatt-wt", 1, paper=6.77),
    "vse-coatt-2-wt": Row("VSE-CoAtt-2-wt", "vse-coatt-wt", 2, paper=6.75),
    "classifier": Row("VSE-CoAtt-2, classifier's symbols", "vse-coatt", 2, symbol_source="classifier"),
    "annotators": Row("VSE-CoAtt-2, annotators' symbols", "vse-coatt", 2, symbol_source="annotators"),
    "pretrained": Row(
        "VSE-CoAtt-2, pretrained at both ends", "vse-coatt", 2, departures=("siglip-regions", "pretrained-sentences")
    ),
    "vse-p-symbols": Row("Control: VSE-P with symbols added", "vse-p-symbols"),
    "symbols-only": Row("Control: symbols only", "symbols-only"),
}


@public
def reproduce(
    feats: Path | str,
    out: Path | str = "reproduction",
    settings: TrainSettings | None = None,
    *,
    candidates: Sequence[Path | str] | Path | str = (),
    only_with_symbols: bool = False,
    rows: Sequence[str] | str = (),
    fold: int | None = None,
    seeds: int = 1,
) -> pd.DataFrame | None:
    """Write table.md, table.csv and table.png in `out`, and give the table.

    Each row has its own variant and hops, and takes the other `settings`. Runs are kept by their settings, and
    never repeated. The table has `rows`, and any other row that is finished. With `fold`, only that fold's
    runs are made, and no table.
    """
    out, keys = as_path(out, "out"), as_texts(rows, "--row", known=list(ROWS)) or list(ROWS)
    shared, fold = (
        require_kind(settings, TrainSettings, "settings") or TrainSettings(),
        optional_count(fold, "--fold", 0),
    )
    _refuse_unused(shared, keys, fold)
    if fold is None:
        require_table_files(out)
    paths = list(map(Path, as_texts(candidates, "candidates")))
    repeats = range(shared.seed, shared.seed + (optional_count(seeds, "--seeds") or 1))
    runs = _Runs(open_store(feats), out, shared, paths, as_flag(only_with_symbols, "only_with_symbols"))
    not_run = {ROWS[key].title: reason for key in keys if (reason := runs.make(key, fold, repeats))}
    if fold is None and len(not_run) == len(set(keys)):
        raise CoattError("{} cannot be run: {}.".format(*next(iter(not_run.items()))))
    for title, reason in not_run.items():
        log.warning("%s was not run: %s.", title, reason)
    if fold is not None:
        return None
    results = [RowResults(row.title, row.paper, run) for key, row in ROWS.items() if (run := runs.finished(key))]
    irregular = {source.name: source.irregular() for source in runs.sources}
    return write_table(out, runs.store, results, ROWS[REFERENCE].title, not_run, irregular)


def _refuse_unused(shared: TrainSettings, keys: Sequence[str], fold: int | None) -> None:
    if fold is not None and fold >= FOLDS:
        raise CoattError(f"--fold must be from 0 to {FOLDS - 1}, not {fold}.")
    for name, value in shared.given().items():
        used = (ROWS[key].settings(shared).given().get(name) == value for key in keys)
        if name != "variant" and (name in ("hops", "departures") or not any(used)):
            raise CoattError(f"None of these rows of the table takes {option_name(name)}. Leave it out.")


class _Runs:
    """The runs in one folder. Each is as `evaluate` keeps one, in `runs/<row>-<checksum of all that decides it>`."""

    def __init__(
        self, store: Store, out: Path, shared: TrainSettings, candidates: Sequence[Path], only_with_symbols: bool
    ) -> None:
        self.store, self.out, self.shared, self.only_with_symbols = store, out, shared, only_with_symbols
        self.folds, self.embedder = Folds(store), SentenceEmbedder(store.networks)
        self.sources = [ListSource(self.folds, path, "paper", shared.seed) for path in candidates]
        self.sources = self.sources or [ListSource(self.folds, None, protocol, shared.seed) for protocol in PROTOCOLS]
        if len({source.name for source in self.sources}) < len(self.sources):
            raise CoattError("Two --candidates files have the same name. Rename one.")
        self._for_validation = ListSource(self.folds, None, "paper", shared.seed)

    def _run(self, key: str) -> tuple[Trials, About, Path]:
        """If the annotators' symbols are asked for, every row keeps to the ads that have them."""
        sources = {self.shared.symbol_source, ROWS[key].symbol_source}
        ads = self.folds.restricted(self.only_with_symbols, "annotators" if "annotators" in sources else None)
        contender = OneOfOurs(ads, self.embedder, ROWS[key].settings(self.shared).complete())
        trials = Trials(contender, self.sources, self._for_validation)
        about = trials.about(only_with_symbols=self.only_with_symbols)
        return trials, about, self.out / "runs" / f"{key}-{checksum(msgspec.json.encode(about))[:8]}"

    def finished(self, key: str) -> Run | None:
        """With every seed that has all the folds."""
        _, about, folder = self._run(key)
        found = [trial for path in sorted(folder.glob("fold-*")) if (trial := read_trial(path))]
        whole = [trial for trial in found if sum(other.seed == trial.seed for other in found) == FOLDS]
        return Run(about, whole) if whole else None

    def make(self, key: str, fold: int | None, seeds: range) -> str | None:
        """Make a row's trials that are not finished. Gives the reason if they cannot be made."""
        (trials, about, folder), row, reason = self._run(key), ROWS[key], None
        folds = range(FOLDS) if fold is None else [fold]
        if VARIANTS[row.variant].array not in self.store:
            reason = "the store has no feature grid; extract with --grid"
        try:
            if not reason:
                trials.require_work(folds, seeds[0])
                open_run(folder, about)
                for seed, at in itertools.product(seeds, folds):
                    trials.finish(folder, at, seed, in_full=False)
        except TooFewAds:
            if not row.symbol_source:
                raise
            reason = "too few ads have annotated symbols"
        if fold is not None:  # DVC needs an output of a fixed name, which it may delete
            publish(self.out / "latest" / f"{key}-{fold}.txt", f"{reason or folder.name}\n")
        return reason
