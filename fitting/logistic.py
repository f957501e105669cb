"""The regressions that the writer's and the stance's weights come from. N cases, E kinds of evidence."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def logistic_regression(evidence: np.ndarray, targets: np.ndarray, pull: float) -> tuple[np.ndarray, float]:
    """E weights, which are pulled towards zero, and an offset."""
    centre = evidence.mean(0)
    centred = (evidence - centre).astype(np.float32)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = point[:-1]
        log_odds = centred @ weights.astype(np.float32) + point[-1]
        errors = expit(log_odds) - targets
        total = (np.logaddexp(0, log_odds) - targets * log_odds).sum() + pull * weights @ weights / 2
        return total, np.append(errors.astype(np.float32) @ centred + pull * weights, errors.sum())

    best = minimize(loss, np.zeros(evidence.shape[1] + 1), jac=True, method="L-BFGS-B").x
    return best[:-1], float(best[-1] - best[:-1] @ centre)
