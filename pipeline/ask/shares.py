"""Each code's share of the ads, overall and by a column of the metadata."""

import logging
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.codes.coded_rows import Draw
from ...data.errors import CoattError
from ...data.labels.metadata import Metadata
from ...data.tables import some_of
from ...train.shares import Evidence, estimate
from .coding import Coding
from .resources import Resources

log = logging.getLogger(__name__)
ALL, NO_VALUE = "all", "(none)"
_YEAR = re.compile(r"(?:19|20)\d\d")
MOST_GROUPS = 5000
_LEAST_TO_COMPARE, _UNLIKE_FROM, _LEAST_GAP = 20, 3.5, 0.02  # ads; standard errors; a probability
NOT_RANDOM = "The coded ads do not look like a random sample"
BY_MODEL = "model alone"
BY_RANDOM_SAMPLE = "corrected by a random sample"
BY_UNMARKED_SAMPLE = "corrected by coded ads that were taken to be a random sample"


class Counting(NamedTuple):
    by: str | None = None
    weight: str | None = None
    distinct: bool = False


def groups_of(resources: Resources, counting: Counting) -> Iterator[tuple[str, pd.Series]]:
    """Each group's name, and its ads' weights by their rows. First all ads; then by date, or else by size."""
    (by, weight, distinct), metadata = counting, resources.metadata
    if distinct and weight:
        raise CoattError("--distinct counts each creative once, and --weight adds up its copies. Give one of them.")
    if (by or weight) and not metadata:
        raise CoattError(f"{'--by' if by else '--weight'} names a column of --metadata. Give that table too.")
    every = pd.Series(1.0, np.arange(len(resources.require_store())))
    weights = _weights(metadata, weight) if metadata and weight else None
    yield ALL, every if weights is None else _by_ad(weights)
    if not metadata or not by:
        return
    months = metadata.months(by)
    values = (metadata.categories(by) if months is None else months).replace({"": NO_VALUE, ALL: f"{by}: {ALL}"})
    if weights is None:
        values = pd.concat([values, pd.Series(NO_VALUE, every.index.difference(values.index))])
        groups = {str(name): every[rows.index.unique()] for name, rows in _grouped(values, values, by)}
    else:
        groups = {str(name): _by_ad(rows) for name, rows in _grouped(weights, values, by)}
    in_order = months is not None or all(_YEAR.fullmatch(name) for name in groups.keys() - {NO_VALUE})
    sizes = {name: 0 if in_order else len(ads) for name, ads in groups.items() if len(ads)}
    for name in sorted(sizes, key=lambda name: (name == NO_VALUE, -sizes[name], name)):
        yield name, groups[name]
    if weightless := [name for name in groups if name not in sizes]:
        log.warning("Groups with no %s, which are left out: %s.", weight, some_of(weightless))


def _grouped(rows: pd.Series, values: pd.Series, by: str) -> Iterator[tuple[object, pd.Series]]:
    if (count := values.nunique()) > MOST_GROUPS:
        raise CoattError(f"The column {by} has {count:,} different values, and --by takes at most {MOST_GROUPS:,}.")
    return iter(rows.groupby(values.to_numpy()))


def _weights(metadata: Metadata, column: str) -> pd.Series:
    weights = metadata.amounts(column)
    if not (weights > 0).any():
        raise CoattError(f"The column {column} of {metadata.name} has no amount above 0.")
    if missing := int(weights.isna().sum()):
        log.warning("Rows of %s with no %s, which count for nothing: %d.", metadata.name, column, missing)
    if repeated := int(metadata.table.set_index(list(metadata.table), append=True).index.duplicated().sum()):
        log.warning(
            "Rows of %s that repeat another exactly, and whose %s is added too: %d.", metadata.name, column, repeated
        )
    return weights


def _by_ad(weights: pd.Series) -> pd.Series:
    return weights[weights > 0].groupby(level=0).sum()


def shares(resources: Resources, coding: Coding, groups: list[tuple[str, pd.Series]], distinct: bool) -> pd.DataFrame:
    store, verdicts = resources.require_store(), coding.verdicts
    if verdicts.doubt:
        raise CoattError(verdicts.doubt)
    rows = np.arange(len(store))
    probabilities, is_random = coding.probabilities(store, rows), np.zeros(len(store), bool)
    is_random[verdicts.rows[verdicts.draws != Draw.HARD]] = True
    if len(verdicts.rows):
        probabilities[verdicts.rows] = coding.cross_validated()
        _warn_unless_random(probabilities, is_random, coding)
    values, tables = coding.by_coders(store, rows), []
    for name, weights in groups:
        at = weights.index.to_numpy()
        ads = Evidence(probabilities[at], values[at], is_random[at], weights.to_numpy(), np.ones(len(at)))
        ads = _by_creative(ads, resources.first_copies[at], is_random.mean()) if distinct else ads
        found = estimate(ads, generalise=name != ALL)
        for places in coding.choices:  # each code is corrected on its own, and they must still add up
            found.share[places] /= found.share[places].sum() or 1
        found = found._replace(low=np.minimum(found.low, found.share), high=np.maximum(found.high, found.share))
        tables.append(pd.DataFrame({"group": name, "code": coding.names, "ads": len(ads.weights), **found._asdict()}))
    return _with_methods(pd.concat(tables, ignore_index=True), coding)


def _warn_unless_random(probabilities: np.ndarray, is_random: np.ndarray, coding: Coding) -> None:
    """By the model's probabilities, a random sample is like the other ads."""
    if min(is_random.sum(), (~is_random).sum()) >= _LEAST_TO_COMPARE:
        gaps = probabilities[is_random].mean(0) - probabilities[~is_random].mean(0)
        errors = probabilities.std(0) * np.sqrt(1 / is_random.sum() + 1 / (~is_random).sum())
        if len(unlike := np.flatnonzero(np.abs(gaps) > _UNLIKE_FROM * errors + _LEAST_GAP)):
            log.warning(
                f"{NOT_RANDOM}: they differ from the others in %s. "
                "Then neither shares nor intervals hold. Draw one with coatt code --next.",
                some_of([coding.names[at] for at in unlike.tolist()]),
            )


def _by_creative(ads: Evidence, creatives: np.ndarray, sampled_share: float) -> Evidence:
    """A creative with many copies is likelier to be drawn, and so stands for fewer of those that were not."""
    sizes = np.unique(creatives, return_counts=True)[1]
    probabilities, values, is_random = (pd.DataFrame(field).groupby(creatives).mean().to_numpy() for field in ads[:3])
    missed = (1 - np.clip(sampled_share, 1e-9, 1 - 1e-9)) ** sizes
    return Evidence(probabilities, values, is_random[:, 0] > 0, np.ones(len(sizes)), missed / (1 - missed) + 1e-12)


def _with_methods(table: pd.DataFrame, coding: Coding) -> pd.DataFrame:
    """Say what each share rests on. A code that no random ad was coded for has no interval."""
    draws = coding.verdicts.draws
    is_corrected = table.groupby("code", sort=False).coded.transform("max") > 0
    unmarked = int((draws == Draw.UNMARKED).sum())
    table = table.assign(low=table.low.where(is_corrected), high=table.high.where(is_corrected))
    table["method"] = np.where(table.coded > 0, BY_UNMARKED_SAMPLE if unmarked else BY_RANDOM_SAMPLE, BY_MODEL)
    if not is_corrected.all():
        which = (
            "These shares"
            if not is_corrected.any()
            else f"The shares of {some_of(table.code[~is_corrected].unique().tolist())}"
        )
        log.warning(
            "%s are the model's estimates alone, which may be far off, so they have no intervals. "
            "Code a random sample to correct them: coatt code --next 100.",
            which,
        )
    if unmarked:
        log.warning(
            "%d coded ads have no mark in a column called sample, and count as a random sample. "
            "If they were not drawn at random, mark them as chosen.",
            unmarked,
        )
    return table
