"""Measure a model on ads that it never saw, beside its controls."""

import json
import logging
import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from ...data.errors import CoattError
from ...data.files import publish
from ...data.labels.splits import FOLDS
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...train.folds import Folds, TooFewAds
from ...train.model import Model
from ...train.settings import TrainSettings, option_name
from ..arguments import as_flag, as_texts, optional_count, optional_path, public, require_kind
from ..opening import open_model, open_store
from .codes import AllCodeFigures
from .contenders import Contender, Finished, Given, OneOfOurs
from .judging import Evaluation, judged, way_out
from .lists import ListSource
from .own_models import Anyones, Recipe
from .runs import FIGURES_FILE, UNFINISHED_FILE, Run, open_run, scratch_folder
from .trials import Trials

log = logging.getLogger(__name__)
MOST_SEEDS = 100


@public
def evaluate(
    feats: Path | str,
    *,
    model: Path | str | Recipe | None = None,
    folds: int | None = None,
    settings: TrainSettings | None = None,
    scores: Sequence[Path | str] | Path | str | None = None,
    candidates: Path | str | None = None,
    protocol: str | None = None,
    annotations: Path | str | None = None,
    only_with_symbols: bool = False,
    if_labelled: bool = False,
    seeds: int | None = None,
    ranking_only: bool = False,
    out: Path | str | None = None,
) -> Evaluation:
    """Judge a saved `model`, your own, another program's `scores`, ours with `settings`, or else the untrained one.

    The lists are those of the file `candidates`, or else drawn by `protocol`: "paper", unless "challenge".
    With `if_labelled`, too few labels are no error: it judges the untrained model on what there is.
    The folder `out` keeps the run, for `compare`.
    """
    settings = require_kind(settings, TrainSettings, "settings") or TrainSettings()
    count, repeats = optional_count(folds, "--folds"), optional_count(seeds, "--seeds")
    files, lists_file = list(map(Path, as_texts(scores, "scores"))), optional_path(candidates, "candidates")
    own = None if model is None or isinstance(model, str | os.PathLike) else model
    saved, kept = None if own is not None else optional_path(model, "model"), optional_path(out, "out")
    only_with_symbols, if_labelled = (
        as_flag(only_with_symbols, "only_with_symbols"),
        as_flag(if_labelled, "if_labelled"),
    )
    _refuse_clashes(saved, own, files, count, repeats, settings)
    if lists_file and protocol:
        raise CoattError("--protocol draws lists, and --candidates gives them. Leave one out.")
    store = open_store(feats, annotations)
    embedder, ads = SentenceEmbedder(store.networks), Folds(store).restricted(only_with_symbols, settings.symbol_source)

    contender: Contender | None = None
    if files:
        contender, count, repeats = Given(ads, embedder, files, settings.seed), count or FOLDS, len(files)
    elif own is not None:
        contender, count = Anyones(ads, embedder, own, repeats or 1), count or FOLDS
    elif count:
        contender = OneOfOurs(ads, embedder, settings.complete())
        if if_labelled and (problem := _too_few(contender, count, settings.seed)):
            log.warning("Judging the untrained model. %s", problem)
            contender = count = repeats = None
    if not contender:
        one = open_model(saved, embedder, store) if saved else Model.for_store(store, embedder)
        contender = Finished(ads.restricted(only_with_symbols, one.ranker.settings.symbols_from), embedder, one)

    source = ListSource(ads, lists_file, protocol or "paper", settings.seed, any_negatives=count is None)
    # Beside given lists, drawn ones are many more sentences to embed. So only a run that is kept gets them.
    is_validated = contender.is_fitted_by_fold and (kept or not lists_file)
    trials = Trials(
        contender, [source], ListSource(ads, None, protocol or "paper", settings.seed) if is_validated else None
    )
    which: Sequence[int | None] = range(count) if count else [None]
    if count and contender.is_fitted_by_fold and not if_labelled:
        trials.require_work(range(count), settings.seed)
    in_full = contender.takes_any_list and not as_flag(ranking_only, "ranking_only")
    about = trials.about(seed=settings.seed, only_with_symbols=only_with_symbols)
    if kept:
        open_run(kept, about)
        publish(kept / UNFINISHED_FILE, "Run its evaluation again, which goes on.\n")
    with nullcontext(kept) if kept else scratch_folder(about, isinstance(contender, OneOfOurs)) as folder:
        finished = [
            trials.finish(folder, fold, settings.seed + repeat, in_full and not repeat)
            for repeat in range(repeats or 1)
            for fold in which
        ]
        done = judged(trials, Run(about, finished), folder, in_full)
    if not (done.candidates or done.figures.keys() & AllCodeFigures.__annotations__ or if_labelled):
        raise CoattError(f"There are no ads to evaluate on. {way_out(done.figures['left_out'])}")
    if kept:
        publish(kept / FIGURES_FILE, json.dumps(done.figures))
        (kept / UNFINISHED_FILE).unlink(missing_ok=True)
    return done


def _too_few(contender: Contender, folds: int, seed: int) -> TooFewAds | None:
    try:
        for fold in range(folds):
            contender.split(fold, seed)
    except TooFewAds as error:
        return error
    return None


def _refuse_clashes(
    saved: Path | None,
    own: object,
    scores: Sequence[Path],
    folds: int | None,
    seeds: int | None,
    settings: TrainSettings,
) -> None:
    if saved and folds is not None:
        raise CoattError("Give --model or --folds, not both.")
    if scores and (saved or own is not None):
        raise CoattError("Give --model or --scores, not both.")
    if folds is not None and folds > FOLDS:
        raise CoattError(f"There are {FOLDS} fixed folds. Give --folds a number from 1 to {FOLDS}.")
    if seeds and (scores or (folds is None and own is None)):
        advice = "Give --scores once for each seed." if scores else "Add --folds 5."
        raise CoattError(f"--seeds trains a model several times. {advice}")
    if seeds and seeds > MOST_SEEDS:
        raise CoattError(f"--seeds can be at most {MOST_SEEDS}.")
    unchanged = TrainSettings(seed=settings.seed).given()
    if given := [option_name(name) for name, value in settings.given().items() if unchanged.get(name) != value]:
        if scores or own is not None:
            raise CoattError(f"Training options such as {given[0]} are for coatt's own models. Leave them out.")
        if folds is None:
            raise CoattError(f"Training options such as {given[0]} go with --folds. Add --folds 5, or leave them out.")
