"""Move a coder by what annotators said, with ridge regressions in closed form.

N ads, K codes, D values in a space.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...data.codes.coder import Coder, Correction
from ...data.store.ads import embeddings
from ...data.store.reader import Store
from ...data.text.spaces import Embedder, Pair, joined, parted, unit

_RIDGE = 3.0
_AD_GAIN, _STATEMENT_GAIN = 4.0, 6.0  # what a mark is worth, in the zero-shot score's deviations
_TEXT_SHARE = 0.4  # of the regression's inputs, beside the picture's
_INNER_FOLDS = 5
_MOST_ADS = 12_000
_MOST_TEXT_ONLY_ADS = 2_500


def ridge(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """K x D weights for centred N x D inputs and N x K targets."""
    centred = inputs - inputs.mean(0)
    gram = centred.T @ centred + _RIDGE * np.eye(inputs.shape[1], dtype=np.float32)
    return np.linalg.solve(gram, centred.T @ (targets - targets.mean(0))).T


def fit_to_ads(coder: Coder, store: Store, rows: np.ndarray) -> Coder:
    """Learn from the annotators' symbols on `rows`. The correction's mean over those ads is zero."""
    rows = rows[:: -(-len(rows) // _MOST_ADS)]
    ads = embeddings(store, rows).map(lambda vectors: vectors.astype(np.float32))
    marks = store.annotations.marks([store.ids[row] for row in rows], coder.names)
    found = parted(ridge(joined(Pair(ads.picture, _TEXT_SHARE * ads.text)), _AD_GAIN * marks), ads.picture.shape[1])
    weights = Pair(found.picture, _TEXT_SHARE * found.text)
    return replace(coder, correction=Correction(weights, -joined(weights) @ joined(ads).mean(0)))


def out_of_fold_scores(coder: Coder, store: Store, rows: np.ndarray, groups: np.ndarray) -> dict[int, np.ndarray]:
    """Each row's scores by a coder that was fitted without it. Ads of one of the `groups` are left out together."""
    scores: dict[int, np.ndarray] = {}
    for inner_fold in np.unique(groups % _INNER_FOLDS):
        held = groups % _INNER_FOLDS == inner_fold
        fitted = coder.zero_shot if held.all() else fit_to_ads(coder, store, rows[~held])
        scores.update(zip(rows[held].tolist(), fitted.score_rows(store, rows[held]), strict=True))
    return scores


def text_only_ads(coder: Coder, store: Store) -> list[str]:
    """Ads that have statements and symbols, but no image."""
    notes, names = store.annotations, set(coder.names)
    ids = [ad for ad in sorted(notes.statements.keys() - set(store.ids)) if notes.symbols(ad) & names]
    return ids[:_MOST_TEXT_ONLY_ADS]


def fit_to_statements(coder: Coder, store: Store, ids: Sequence[str], rows: np.ndarray, embedder: Embedder) -> Coder:
    """Add to a fitted coder what the statements of the ads `ids` teach.

    Statements and pictures share a space, so what predicts a symbol from the one serves for the
    other. `rows` are training ads, on which the result is centred.
    """
    if not ids or not coder.correction:
        return coder
    said, (weights, offsets) = store.annotations.statements, (coder.correction.weights, coder.correction.offsets)
    two_each = embedder.in_picture_space([text for ad in ids for text in (said[ad] * 2)[:2]]).astype(np.float32)
    inputs = unit(two_each.reshape(len(ids), 2, -1).sum(1))
    added = ridge(inputs, _STATEMENT_GAIN * store.annotations.marks(ids, coder.names))
    centre = embeddings(store, rows[:_MOST_ADS]).picture.mean(0, dtype=np.float32)
    return replace(coder, correction=Correction(Pair(weights.picture + added, weights.text), offsets - added @ centre))
