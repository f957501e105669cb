"""Figures for ranks and symbols, with 95% intervals. Ranks count from 1, and ties count against the model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_Z = 1.959964
RECALLS = {"top1": 1, "recall_at_3": 3, "recall_at_10": 10}


def true_ranks(scores: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The places of the true statements, best first."""
    return np.flatnonzero(true[np.lexsort((true, -scores))]) + 1


def mean_interval(values: Sequence[float] | np.ndarray) -> dict[str, float]:
    """By the normal approximation. Given differences between two models, it is their paired interval."""
    mean = float(np.mean(values))
    spread = _Z * float(np.std(values, ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return {"value": mean, "low": mean - spread, "high": mean + spread}


def share_interval(hits: Sequence[bool] | np.ndarray) -> dict[str, float]:
    """Wilson's interval, which holds near 0 and 1 too."""
    count, share = len(hits), float(np.mean(hits))
    centre = (count * share + _Z**2 / 2) / (count + _Z**2)
    spread = _Z * math.sqrt(count * share * (1 - share) + _Z**2 / 4) / (count + _Z**2)
    return {"value": share, "low": centre - spread, "high": centre + spread}


def rank_figures(ranks: Sequence[np.ndarray]) -> dict[str, Any]:
    """From each ad's `true_ranks`. The last three figures are ADVISE's."""
    best = np.array([places[0] for places in ranks])
    return {
        "ads": len(ranks),
        "mean_rank": mean_interval(best),
        **{name: share_interval(best <= within) for name, within in RECALLS.items()},
        "true_in_top_3": mean_interval([(places <= 3).sum() for places in ranks]),
        "average_true_rank": mean_interval([places.mean() for places in ranks]),
        "median_true_rank": mean_interval([float(np.median(places)) for places in ranks]),
    }


def chance_figures(lists: Sequence[np.ndarray]) -> dict[str, Any]:
    """What a random order gives, exactly. Each list marks its true statements."""
    sizes = [(len(true), int(true.sum())) for true in lists]
    figures = {"mean_rank": [(size + 1) / (true + 1) for size, true in sizes]}
    for name, within in RECALLS.items():
        top = [min(within, size) for size, _ in sizes]
        figures[name] = [
            1 - math.comb(size - true, k) / math.comb(size, k) for (size, true), k in zip(sizes, top, strict=True)
        ]
    return {"ads": len(lists)} | {name: {"value": float(np.mean(values))} for name, values in figures.items()}


def mean_average_precision(scores: np.ndarray, marked: np.ndarray) -> float:
    """Over the symbols (columns) that some ad has."""
    places = [true_ranks(column, true) for column, true in zip(scores.T, marked.T > 0, strict=True) if true.any()]
    return float(np.mean([(np.arange(1, len(found) + 1) / found).mean() for found in places]))
