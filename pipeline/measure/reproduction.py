"""Train and score every row of the paper's Table 1, and our controls, on the five folds."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec
import pandas as pd

from ...data.errors import CoattError
from ...data.files import checksum, publish, sole_writer, source_checksum
from ...data.labels.candidates import PROTOCOLS
from ...data.labels.splits import FOLDS
from ...data.store.reader import Store
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...train.fitting import run_id
from ...train.folds import Folds, TooFewAds
from ...train.loop import RESUME_FILE
from ...train.models.variants import VARIANTS
from ...train.settings import FOR_SOME_VARIANTS, TrainSettings, option_name
from ..arguments import as_flag, as_path, as_texts, optional_count, public, require_kind
from ..opening import open_store
from .held_out import held_out
from .lists import ListSource
from .ranks import BLIND, SHUFFLED, RankResults
from .reproduction_table import ListRanks, RowResults, Run, require_table_files, write_table

log = logging.getLogger(__name__)


class Row(NamedTuple):
    title: str
    variant: str
    hops: int | None = None
    paper: float | None = None  # its mean rank in Table 1
    symbol_source: str | None = None

    def settings(self, shared: TrainSettings) -> TrainSettings:
        """With those of the shared settings that mean something to this row."""
        taken = set(VARIANTS[self.variant].options) - ({"suppression"} if self.hops == 1 else set())
        changes: dict[str, object] = dict.fromkeys(FOR_SOME_VARIANTS - taken)
        changes |= {"symbol_source": self.symbol_source} if self.symbol_source else {}
        return replace(shared, **changes | {"variant": self.variant, "hops": self.hops})  # type: ignore[arg-type]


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
    runs = _Runs(open_store(feats), out, shared, paths, as_flag(only_with_symbols, "only_with_symbols"))
    not_run = {ROWS[key].title: reason for key in keys if (reason := runs.make(key, fold))}
    if fold is None and len(not_run) == len(set(keys)):
        raise CoattError("{} cannot be run: {}.".format(*next(iter(not_run.items()))))
    for title, reason in not_run.items():
        log.warning("%s was not run: %s.", title, reason)
    finished = {key: [runs.load(key, at) for at in range(FOLDS)] for key in (ROWS if fold is None else ())}
    results = [
        RowResults(ROWS[key].title, ROWS[key].paper, list(filter(None, found)))
        for key, found in finished.items()
        if all(found)
    ]
    return write_table(out, runs.store, results, ROWS[REFERENCE].title, not_run) if results else None


def _refuse_unused(shared: TrainSettings, keys: Sequence[str], fold: int | None) -> None:
    if fold is not None and fold >= FOLDS:
        raise CoattError(f"--fold must be from 0 to {FOLDS - 1}, not {fold}.")
    for name, value in shared.given().items():
        used = (ROWS[key].settings(shared).given().get(name) == value for key in keys)
        if name != "variant" and (name == "hops" or not any(used)):
            raise CoattError(f"None of these rows of the table takes {option_name(name)}. Leave it out.")


class _Runs:
    """The runs in one folder. Each lies in `runs/<row>-<fold>-<checksum of all that decides it>`."""

    def __init__(
        self, store: Store, out: Path, shared: TrainSettings, candidates: Sequence[Path], only_with_symbols: bool
    ) -> None:
        self.store, self.out, self.shared, self.only_with_symbols = store, out, shared, only_with_symbols
        self.folds, self.embedder = Folds(store), SentenceEmbedder(store.networks)
        self.sources = [ListSource(self.folds, path, "paper", shared.seed) for path in candidates]
        self.sources = self.sources or [ListSource(self.folds, None, protocol, shared.seed) for protocol in PROTOCOLS]
        if len({source.name for source in self.sources}) < len(self.sources):
            raise CoattError("Two --candidates files have the same name. Rename one.")
        lists = [(source.name, source.given) for source in self.sources]
        self._common = run_id(store, lists, source_checksum(Path(__file__).parent))

    def _ads(self, key: str) -> Folds:
        """If the annotators' symbols are asked for, every row keeps to the ads that have them."""
        sources = {self.shared.symbol_source, ROWS[key].symbol_source}
        return self.folds.restricted(self.only_with_symbols, "annotators" if "annotators" in sources else None)

    def _folder(self, key: str, fold: int) -> Path:
        decisive = [self._common, ROWS[key].settings(self.shared).complete(), self._ads(key).eligible.tobytes()]
        return self.out / "runs" / f"{key}-{fold}-{checksum(msgspec.json.encode(decisive))[:16]}"

    def load(self, key: str, fold: int) -> Run | None:
        try:
            return msgspec.json.decode((self._folder(key, fold) / "ranks.json").read_bytes(), type=Run)
        except (FileNotFoundError, msgspec.MsgspecError):
            return None

    def make(self, key: str, fold: int | None) -> str | None:
        """Make a row's runs that are not finished. Gives the reason if they cannot be made."""
        row, reason = ROWS[key], None
        folds = range(FOLDS) if fold is None else [fold]
        if VARIANTS[row.variant].array not in self.store:
            reason = "the store has no feature grid; extract with --grid"
        try:
            for at in () if reason else folds:
                if not self.load(key, at):
                    self._train_and_rank(key, at)
        except TooFewAds:
            if not row.symbol_source:
                raise
            reason = "too few ads have annotated symbols"
        if fold is not None:  # DVC needs an output of a fixed name, which it may delete
            publish(self.out / "latest" / f"{key}-{fold}.txt", f"{reason or self._folder(key, fold).name}\n")
        return reason

    def _train_and_rank(self, key: str, fold: int) -> None:
        folder, ads, settings = self._folder(key, fold), self._ads(key), ROWS[key].settings(self.shared).complete()
        with sole_writer(folder, "reproduction"):
            ((model, rows),) = held_out(ads, settings, self.embedder, [fold], folder / RESUME_FILE)
            lists = {}
            for source in self.sources:
                results = RankResults(self.store, self.embedder, (BLIND, SHUFFLED))
                results.add(model.ranker, source.lists(rows[ads.eligible[rows]]))
                lists[source.name] = ListRanks.of(results, irregular=source.filled | source.short)
            publish(folder / "ranks.json", msgspec.json.encode(Run(msgspec.to_builtins(settings), lists)))
            (folder / RESUME_FILE).unlink(missing_ok=True)
