"""Measure a model on ads that it never saw, beside its controls."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypeVar

import numpy as np

from ...data.errors import CoattError
from ...data.labels.candidates import Candidates
from ...data.labels.splits import FOLDS
from ...data.labels.statements import identity
from ...extract.encoders.sentence_embedder import SentenceEmbedder
from ...train.folds import Folds, TooFewAds
from ...train.metrics import RankFigures
from ...train.model import Model
from ...train.settings import TrainSettings, option_name
from ..arguments import as_flag, optional_count, optional_path, public, require_kind
from ..opening import open_model, open_store
from .codes import AllCodeFigures, CodeResults
from .held_out import HeldOut, held_out, require_enough_ads
from .lists import ListSource
from .places import BoxAndPlaceFigures, PlaceResults
from .ranks import BLIND, ENCODER, MODEL, RankResults, figures_by_kind

log = logging.getLogger(__name__)
Value = TypeVar("Value")
_LEARNED = "the model learned from them or from their lookalikes"


class Figures(AllCodeFigures, BoxAndPlaceFigures):
    variant: str
    lists: str
    left_out: dict[str, int]  # by reason: the ads with statements or a list that were not ranked
    seen_ads_left_out: int
    lists_filled_from_other_topics: int
    short_lists: int
    negatives_trained_on: int  # of a saved model
    ranking: NotRequired[dict[str, RankFigures]]
    swapped_reasons: NotRequired[dict[str, RankFigures]]
    should: NotRequired[dict[str, RankFigures]]  # a true action against its denial
    should_not: NotRequired[dict[str, RankFigures]]  # a true denial against its action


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
    model: Path | str | None = None,
    folds: int | None = None,
    settings: TrainSettings | None = None,
    candidates: Path | str | None = None,
    protocol: str | None = None,
    annotations: Path | str | None = None,
    only_with_symbols: bool = False,
    if_labelled: bool = False,
) -> Evaluation:
    """Judge a saved `model`, or one trained with `settings` on each of `folds`, or else the untrained one.

    The lists are those of the file `candidates`, or else drawn by `protocol`: "paper", unless "challenge".
    With `if_labelled`, too few labels are no error: it judges the untrained model on what there is.
    """
    saved, lists_file = optional_path(model, "model"), optional_path(candidates, "candidates")
    count, settings = (
        optional_count(folds, "--folds"),
        require_kind(settings, TrainSettings, "settings") or TrainSettings(),
    )
    only_with_symbols = as_flag(only_with_symbols, "only_with_symbols")
    _refuse_clashes(saved, count, settings, lists_file, protocol)
    store = open_store(feats, annotations)
    embedder, ads = SentenceEmbedder(store.networks), Folds(store)
    if count and as_flag(if_labelled, "if_labelled") and (problem := _too_few(ads, settings, only_with_symbols, count)):
        log.warning("Judging the untrained model. %s", problem)
        count = None
    source = ListSource(ads, lists_file, protocol or "paper", settings.seed, any_negatives=count is None)
    trials: Iterable[HeldOut]
    if count is None:
        one = open_model(saved, embedder, store) if saved else Model.for_store(store, embedder)
        ads = ads.restricted(only_with_symbols, one.ranker.settings.symbols_from)
        trials = [HeldOut(one, np.flatnonzero(~one.has_seen(store)))]
    else:
        ads = ads.restricted(only_with_symbols, settings.symbol_source)
        trials = held_out(ads, settings.complete(), embedder, range(count))
    done = _judge(trials, ads, source, embedder, "they are in other folds" if count else _LEARNED)
    if not (done.candidates or done.figures.keys() & AllCodeFigures.__annotations__ or if_labelled):
        raise CoattError(f"There are no ads to evaluate on. {_way_out(done.figures['left_out'])}")
    return done


def _too_few(ads: Folds, settings: TrainSettings, only_with_symbols: bool, folds: int) -> TooFewAds | None:
    try:
        require_enough_ads(ads.restricted(only_with_symbols, settings.symbol_source), settings.complete(), range(folds))
    except TooFewAds as error:
        return error
    return None


def _refuse_clashes(
    model: Path | None, folds: int | None, settings: TrainSettings, candidates: Path | None, protocol: str | None
) -> None:
    if model and folds is not None:
        raise CoattError("Give --model or --folds, not both.")
    if folds is not None and folds > FOLDS:
        raise CoattError(f"There are {FOLDS} fixed folds. Give --folds a number from 1 to {FOLDS}.")
    unchanged = TrainSettings(seed=settings.seed).given()
    if folds is None and (given := [name for name, value in settings.given().items() if unchanged.get(name) != value]):
        raise CoattError(
            f"Training options such as {option_name(given[0])} go with --folds. Add --folds 5, or leave them out."
        )
    if candidates and protocol:
        raise CoattError("--protocol draws lists, and --candidates gives them. Leave one out.")


def _judge(
    trials: Iterable[HeldOut], ads: Folds, source: ListSource, embedder: SentenceEmbedder, why_not_held_out: str
) -> Evaluation:
    store = ads.store
    ranks = RankResults(store, embedder, (ENCODER, BLIND))
    swaps, should, should_not = (RankResults(store, embedder, (ENCODER,)) for _ in range(3))
    codes, places = CodeResults(store, embedder), PlaceResults(store)
    is_held_out, trained_on = np.zeros(len(store), bool), 0
    used: dict[str, Candidates] = {}
    for model, rows in trials:
        lists = source.lists(rows[ads.eligible[rows]])
        learned_from = set(model.experience.text_only_ads if model.experience else ())
        for results in (codes, places):
            results.add(model, rows[np.array([store.ids[row] not in learned_from for row in rows], bool)])
        ranks.add(model.ranker, lists)
        swaps.add(model.ranker, source.swapped_reasons(list(lists)))
        should.add(model.ranker, source.opposites(list(lists), denials=False))
        should_not.add(model.ranker, source.opposites(list(lists), denials=True))
        used |= lists
        is_held_out[rows] = True
        trained_on += 0 if source.given else _negatives_trained_on(model, lists)

    left_out = _left_out(ads, source, is_held_out, used, ranks, why_not_held_out)
    figures: Figures = {
        "variant": model.title,
        "lists": source.name,
        "left_out": left_out,
        "seen_ads_left_out": int((~is_held_out).sum()) if why_not_held_out == _LEARNED else 0,
        "lists_filled_from_other_topics": len(source.filled),
        "short_lists": len(source.short),
        "negatives_trained_on": trained_on,
        **codes.figures(),
        **places.figures(),
    }
    if ranks.true:
        figures["ranking"] = ranks.figures() | figures_by_kind(store, ranks.ranks())
    if swaps.true:
        figures["swapped_reasons"] = swaps.figures()
    if should.true:
        figures["should"] = should.figures() | figures_by_kind(store, should.ranks())
    if should_not.true:
        figures["should_not"] = should_not.figures()
    scores = {ad: found.tolist() for ad, found in ranks.scores[MODEL].items()}
    return Evaluation(
        figures, _respelled(scores, source.spelling), codes.symbol_scores, _respelled(used, source.spelling)
    )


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
    ranks: RankResults,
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
    return dict(Counter(reason(row, ad) for row, ad in expected if ad not in ranks.true))


def _way_out(left_out: Mapping[str, int]) -> str:
    if not left_out:
        return "None has statements: give --annotations or --candidates."
    reasons = "; ".join(f"{count} are left out because {reason}" for reason, count in left_out.items())
    return f"{reasons}. " + ("Use --folds 5." if _LEARNED in left_out else "Give other --annotations or --candidates.")


def _respelled(values: Mapping[str, Value], spelling: Mapping[str, str]) -> dict[str, Value]:
    return {spelling.get(ad, ad): values[ad] for ad in sorted(values)}
