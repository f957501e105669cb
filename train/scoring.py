"""Score many ads with a model, a bounded number at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ..data.errors import CoattError
from ..data.store.ads import Ads, Rows
from .models.ranker import Ranker

_ADS, _STATEMENTS = 128, 8192


@torch.no_grad()
def score_all(ranker: Ranker, ads: Ads, rows: Rows, statements: Sequence[str]) -> Iterator[np.ndarray]:
    """For each ad, the score of every statement."""
    for start in range(0, len(rows), _ADS):
        view = ranker.view(ads, rows[start : start + _ADS])
        parts = (view.scores(statements[at : at + _STATEMENTS]) for at in range(0, len(statements), _STATEMENTS))
        scores = torch.cat(list(parts), dim=1).cpu().numpy()
        if not np.isfinite(scores).all():
            raise CoattError("The model gave NaN. The features may be damaged; extract the ads again.")
        yield from scores


def score_lists(ranker: Ranker, ads: Ads, rows: Rows, lists: Sequence[Sequence[str]]) -> list[np.ndarray]:
    """For each ad, the scores of its own list. No score depends on another ad's list."""
    result = []
    for start in range(0, len(rows), _ADS):
        part = lists[start : start + _ADS]
        column = {text: at for at, text in enumerate(dict.fromkeys(text for texts in part for text in texts))}
        every = score_all(ranker, ads, rows[start : start + _ADS], list(column))
        result += [scores[[column[text] for text in texts]] for scores, texts in zip(every, part, strict=True)]
    return result
