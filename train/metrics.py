"""Figures for ranks and symbols, with 95% intervals. Ranks count from 1, and ties count against the model."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NotRequired, Required, TypedDict

import numpy as np

Ranks = Mapping[str, np.ndarray]  # each ad's `true_ranks`, by its id


class Figure(TypedDict):
    value: float
    low: NotRequired[float]  # an exact value has no interval
    high: NotRequired[float]


class RankFigures(TypedDict, total=False):
    ads: Required[int]
    mean_rank: Required[Figure]
    top1: Required[Figure]
    recall_at_3: Figure
    recall_at_10: Figure
    # These three are ADVISE's.
    true_in_top_3: Figure
    average_true_rank: Figure
    median_true_rank: Figure


def true_ranks(scores: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The places of the true statements, best first."""
    return np.flatnonzero(true[np.lexsort((true, -scores))]) + 1


def mean_interval(values: Sequence[float] | np.ndarray) -> Figure:
    """By the normal approximation. Given differences between two models, it is their paired interval."""
    from scipy import stats  # slow to import, and ranks alone do not need it

    mean = float(np.mean(values))
    spread = float(stats.norm.ppf(0.975) * stats.sem(values)) if len(values) > 1 else 0.0
    return Figure(value=mean, low=mean - spread, high=mean + spread)


class Repeats(NamedTuple):
    """A figure of each ad, from models that were trained with several seeds."""

    ads: list[str]
    folds: np.ndarray  # for each ad: which of a seed's models judged it
    values: np.ndarray  # seeds x ads

    def on(self, ads: Sequence[str]) -> "Repeats":
        place = {ad: at for at, ad in enumerate(self.ads)}
        kept = [place[ad] for ad in ads]
        return Repeats(list(ads), self.folds[kept], self.values[:, kept])

    def firsts(self) -> "Repeats":
        """From ranks, whether each is the first."""
        return self._replace(values=(self.values == 1) * 1.0)

    def variances_by_seed(self) -> list[tuple[float, int]]:
        """What each fold's models add to the variance of the mean, with its degrees of freedom."""
        seeds, count = self.values.shape
        sums = (self.values[:, self.folds == fold].sum(1) / count for fold in np.unique(self.folds))
        return [(float(part.var(ddof=1)) / seeds, seeds - 1) for part in sums] if seeds > 1 else []


def repeated_interval(
    ours: Repeats, others: Repeats | None = None, least: float = -math.inf, most: float = math.inf
) -> Figure:
    """Of the mean over ads and seeds; or of its difference from that of `others`, on the same ads.

    The variance between ads and that between seeds are added, with Satterthwaite's degrees of freedom.
    That counts their interplay twice, so it errs on the wide side.
    """
    from scipy import stats

    by_ad = ours.values.mean(0) - (others.values.mean(0) if others else 0)
    parts = [(float(by_ad.var(ddof=1)) / len(by_ad), len(by_ad) - 1)] if len(by_ad) > 1 else []
    parts += ours.variances_by_seed() + (others.variances_by_seed() if others else [])
    mean, spread = float(by_ad.mean()), 0.0
    if variance := sum(part for part, _ in parts):
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
        spread = float(stats.t.ppf(0.975, freedom)) * variance**0.5
    return Figure(value=mean, low=max(mean - spread, least), high=min(mean + spread, most))


def top1_interval(ranks: Repeats) -> Figure:
    if len(ranks.values) == 1:
        return share_interval(ranks.values[0] == 1)
    return repeated_interval(ranks.firsts(), least=0, most=1)


def share_interval(hits: Sequence[bool] | np.ndarray) -> Figure:
    """Wilson's interval, which holds near 0 and 1 too."""
    from scipy import stats

    test = stats.binomtest(int(np.sum(hits)), len(hits))
    low, high = test.proportion_ci(method="wilson")
    return Figure(value=float(test.statistic), low=float(low), high=float(high))


def rank_figures(ranks: Ranks) -> RankFigures:
    best = np.array([places[0] for places in ranks.values()])
    mean_rank = mean_interval(best)
    mean_rank["low"] = max(mean_rank["low"], 1)
    return RankFigures(
        ads=len(ranks),
        mean_rank=mean_rank,
        top1=share_interval(best == 1),
        recall_at_3=share_interval(best <= 3),
        recall_at_10=share_interval(best <= 10),
        true_in_top_3=mean_interval([(places <= 3).sum() for places in ranks.values()]),
        average_true_rank=mean_interval([places.mean() for places in ranks.values()]),
        median_true_rank=mean_interval([float(np.median(places)) for places in ranks.values()]),
    )


def paired_figures(ranks: Ranks, others: Ranks) -> RankFigures:
    """`ranks` less `others`, on the ads that both have."""
    first, second = np.array([(ranks[ad][0], others[ad][0]) for ad in ranks if ad in others]).T
    top1 = mean_interval((first == 1) * 1.0 - (second == 1))
    return RankFigures(ads=len(first), mean_rank=mean_interval(first - second), top1=top1)


def chance_figures(lists: Sequence[tuple[int, int]]) -> RankFigures:
    """What a random order gives, exactly. For each list: its length, and how many of its statements are true."""

    def recall(within: int) -> Figure:
        tops = ((size, true, min(within, size)) for size, true in lists)
        return Figure(value=float(np.mean([1 - math.comb(n - true, k) / math.comb(n, k) for n, true, k in tops])))

    mean_rank = Figure(value=float(np.mean([(size + 1) / (true + 1) for size, true in lists])))
    return RankFigures(
        ads=len(lists), mean_rank=mean_rank, top1=recall(1), recall_at_3=recall(3), recall_at_10=recall(10)
    )


def mean_average_precision(scores: np.ndarray, marked: np.ndarray) -> float:
    """Over the symbols (columns) that some ad has."""
    places = [true_ranks(column, true) for column, true in zip(scores.T, marked.T > 0, strict=True) if true.any()]
    return float(np.mean([(np.arange(1, len(found) + 1) / found).mean() for found in places]))
