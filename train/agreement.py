"""How well a model's codes agree with people's, and people's with each other. M ads."""

from typing import NamedTuple

import numpy as np

YES_FROM = 0.5
LEAST_EXAMPLES = 10  # with the code, and without it; with fewer, recall is uncertain by more than 0.25


class Agreement(NamedTuple):
    """Of one code. What is not defined is NaN."""

    coded: int  # ads on which the coders have a majority
    yes: int
    precision: float
    recall: float
    f1: float
    alpha: float  # between the model and that majority
    double_coded: int
    alpha_between_coders: float
    enough_examples: bool


def alpha(yeses: np.ndarray, answers: np.ndarray) -> float:
    """Krippendorff's, for a nominal variable of two values, from each ad's counts."""
    yeses, answers = yeses[answers > 1].astype(float), answers[answers > 1]
    yes, total = yeses.sum(), answers.sum()
    if yes in (0, total):
        return np.nan
    return float(1 - (yeses * (answers - yeses) / (answers - 1)).sum() / (yes * (total - yes) / (total - 1)))


def agreement(by_model: np.ndarray, yeses: np.ndarray, answers: np.ndarray) -> Agreement:
    """M each: whether the model gives the code, how many coders do, and how many answered."""
    from sklearn.metrics import precision_recall_fscore_support

    decided = 2 * yeses != answers
    truth, said = (2 * yeses > answers)[decided], by_model[decided]
    precision = recall = f1 = np.nan
    if decided.any():
        precision, recall, f1, _ = precision_recall_fscore_support(truth, said, average="binary", zero_division=np.nan)
    return Agreement(
        coded=len(truth),
        yes=int(truth.sum()),
        precision=precision,
        recall=recall,
        f1=f1,
        alpha=alpha(truth.astype(int) + said, np.full(len(truth), 2)),
        double_coded=int((answers > 1).sum()),
        alpha_between_coders=alpha(yeses, answers),
        enough_examples=bool(min(truth.sum(), (~truth).sum()) >= LEAST_EXAMPLES),
    )
