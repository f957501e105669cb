"""From a run's trials and models to the figures of an evaluation."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired, TypedDict, TypeVar

import msgspec
import numpy as np

from ...data.labels.candidates import Candidates
from ...data.labels.statements import identity
from ...train.folds import Folds
from ...train.metrics import Figure, RankFigures, repeated_interval, top1_interval
from ...train.model import Model
from .attention import AttentionFigures, AttentionResults
from .codes import AllCodeFigures, CodeResults
from .contenders import Contender
from .lists import ListSource
from .places import BoxAndPlaceFigures, PlaceResults
from .ranks import SHUFFLED, ListRanks, figures_by_kind
from .runs import Run, trial_folder
from .trials import Trials

log = logging.getLogger(__name__)
Value = TypeVar("Value")
_LEARNED = "the model learned from them or from their lookalikes"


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


def judged(trials: Trials, run: Run, folder: Path, in_full: bool) -> Evaluation:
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


def way_out(left_out: Mapping[str, int]) -> str:
    if not left_out:
        return "None has statements: give --annotations or --candidates."
    reasons = "; ".join(f"{count} are left out because {reason}" for reason, count in left_out.items())
    return f"{reasons}. " + ("Use --folds 5." if _LEARNED in left_out else "Give other --annotations or --candidates.")


def _respelled(values: Mapping[str, Value], spelling: Mapping[str, str]) -> dict[str, Value]:
    return {spelling.get(ad, ad): values[ad] for ad in sorted(values)}
