"""Measure a model on ads that it never saw, beside its controls."""

import json
import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict, TypeVar

import msgspec
import numpy as np

from ...data.errors import CoattError
from ...data.files import publish
from ...data.labels.candidates import Candidates
from ...data.labels.splits import FOLDS
from ...data.labels.statements import identity
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...train.folds import Folds, TooFewAds
from ...train.metrics import Figure, RankFigures, repeated_interval, top1_interval
from ...train.model import Model
from ...train.settings import TrainSettings, option_name
from ..arguments import as_flag, as_texts, optional_count, optional_path, public, require_kind
from ..opening import open_model, open_store
from .attention import AttentionFigures, AttentionResults
from .codes import AllCodeFigures, CodeResults
from .contenders import Contender, Finished, Given, OneOfOurs
from .lists import ListSource
from .own_models import Anyones, Recipe
from .places import BoxAndPlaceFigures, PlaceResults
from .ranks import SHUFFLED, ListRanks, figures_by_kind
from .runs import FIGURES_FILE, UNFINISHED_FILE, Run, open_run, scratch_folder, trial_folder
from .trials import Trials

log = logging.getLogger(__name__)
Value = TypeVar("Value")
_LEARNED = "the model learned from them or from their lookalikes"
MOST_SEEDS = 100


class SeedFigures(TypedDict):
    """The intervals are over ads and seeds."""

    count: int
    mean_rank: Figure
    top1: Figure
    each_mean_rank: list[float]


class Figures(AllCodeFigures, BoxAndPlaceFigures):
    """All but `seeds` and `validation` are of the first seed."""

    variant: str
    lists: str
    left_out: dict[str, int]  # by reason: the ads with statements or a list that were not ranked
    seen_ads_left_out: int
    lists_filled_from_other_topics: int
    short_lists: int
    negatives_trained_on: int  # of a saved model
    validation: NotRequired[dict[str, Any]]  # lists, ads, mean_rank and top1
    seeds: NotRequired[SeedFigures]
    ranking: NotRequired[dict[str, RankFigures]]
    swapped_reasons: NotRequired[dict[str, RankFigures]]
    should: NotRequired[dict[str, RankFigures]]  # a true action against its denial
    should_not: NotRequired[dict[str, RankFigures]]  # a true denial against its action
    attention: NotRequired[AttentionFigures]


@dataclass(frozen=True)
class Evaluation:
    figures: Figures
    scores: dict[str, list[float]]  # for each candidate, in its list's order
    symbol_scores: dict[str, dict[str, float]]
    candidates: dict[str, Candidates]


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
        done = _judged(trials, Run(about, finished), folder, in_full)
    if not (done.candidates or done.figures.keys() & AllCodeFigures.__annotations__ or if_labelled):
        raise CoattError(f"There are no ads to evaluate on. {_way_out(done.figures['left_out'])}")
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


def _judged(trials: Trials, run: Run, folder: Path, in_full: bool) -> Evaluation:
    contender, (source,), first = trials.contender, trials.sources, run.of_seed(run.seeds[0])
    store, ranks = contender.store, run.ranks(source.name)
    codes, places, attention = CodeResults(store, contender.embedder), PlaceResults(store), AttentionResults(store)
    is_held_out, trained_on = np.zeros(len(store), bool), 0
    used: dict[str, Candidates] = {}
    for trial in first:
        rows, lists = contender.held_out(trial.fold), trials.lists(source, trial.fold)
        used |= lists
        is_held_out[rows] = True
        if not (model := contender.model(trial_folder(folder, trial.fold, trial.seed))):
            continue
        trained_on += 0 if source.given else _negatives_trained_on(model, lists)
        learned_from = set(model.experience.text_only_ads if model.experience else ())
        rows = rows[np.array([store.ids[row] not in learned_from for row in rows], bool)]
        if in_full and model.ranker.settings.kind.family == "paper":  # it learns no codes and no places
            codes.add_scores(model, rows)
            attention.add(model.ranker, rows)
        elif in_full:
            codes.add(model, rows)
            places.add(model, rows)

    why_not_held_out = _LEARNED if first[0].fold is None else "they are in other folds"
    figures: Figures = {
        "variant": contender.title,
        "lists": source.name,
        "left_out": _left_out(contender.ads, source, is_held_out, used, ranks, why_not_held_out),
        "seen_ads_left_out": int((~is_held_out).sum()) if why_not_held_out == _LEARNED else 0,
        "lists_filled_from_other_topics": len(source.filled),
        "short_lists": len(source.short),
        "negatives_trained_on": trained_on,
        **codes.figures(),
        **places.figures(),
    }
    if found := attention.figures():
        figures["attention"] = found
    _add_rank_figures(figures, contender, run, in_full)
    scores, candidates = _respelled(ranks.scores, source.spelling), _respelled(used, source.spelling)
    return Evaluation(figures, scores, codes.symbol_scores, candidates)


def _add_rank_figures(figures: Figures, contender: Contender, run: Run, in_full: bool) -> None:
    ranks, first = run.ranks(figures["lists"]), run.of_seed(run.seeds[0])
    if validation := run.validation():
        figures["validation"] = msgspec.structs.asdict(validation)
    if ranks.sizes:
        figures["ranking"] = ranks.figures() | figures_by_kind(contender.store, ranks.by())
    if ranks.sizes and SHUFFLED not in ranks.ranks:
        log.warning('There is no shuffled-images control, since the scores have no part called "%s".', SHUFFLED)
    if (best := run.best_ranks(figures["lists"])) and len(run.seeds) > 1:
        figures["seeds"] = SeedFigures(
            count=len(run.seeds),
            mean_rank=repeated_interval(best, least=1),
            top1=top1_interval(best),
            each_mean_rank=best.values.mean(1).tolist(),
        )
    for task in ("swapped_reasons", "should", "should_not") if in_full else ():
        if (found := ListRanks.joined(trial.more[task] for trial in first if trial.more)).sizes:
            figures[task] = found.figures() | (figures_by_kind(contender.store, found.by()) if task == "should" else {})


def _negatives_trained_on(model: Model, lists: Mapping[str, Candidates]) -> int:
    if not model.experience:
        return 0
    known = set(map(identity, model.experience.bank + model.experience.validation_statements))
    negatives = (text for statements, true in lists.values() for text in statements if text not in (true or ()))
    return sum(identity(text) in known for text in negatives)


def _left_out(
    ads: Folds,
    source: ListSource,
    is_held_out: np.ndarray,
    used: Mapping[str, Candidates],
    ranks: ListRanks,
    why_not_held_out: str,
) -> dict[str, int]:
    def reason(row: int, ad: str) -> str:
        if not is_held_out[row]:
            return why_not_held_out
        if not ads.eligible[row]:
            return "they have no annotated symbol"
        if ad in used:
            return "their lists have no known true statement, so they get scores but no ranks"
        if source.given:
            return f"{source.name} has no list for them"
        return "no negative could be drawn, since the other ads' statements repeat theirs or the training ads'"

    expected = ((row, ad) for row, ad in enumerate(ads.store.ids) if ads.has_statements[row] or ad in source.given)
    return dict(Counter(reason(row, ad) for row, ad in expected if ad not in ranks.sizes))


def _way_out(left_out: Mapping[str, int]) -> str:
    if not left_out:
        return "None has statements: give --annotations or --candidates."
    reasons = "; ".join(f"{count} are left out because {reason}" for reason, count in left_out.items())
    return f"{reasons}. " + ("Use --folds 5." if _LEARNED in left_out else "Give other --annotations or --candidates.")


def _respelled(values: Mapping[str, Value], spelling: Mapping[str, str]) -> dict[str, Value]:
    return {spelling.get(ad, ad): values[ad] for ad in sorted(values)}
