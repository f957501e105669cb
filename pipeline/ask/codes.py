"""How likely each ad is to carry each code of a codebook."""

import logging

import numpy as np
import pandas as pd

from ...data.codes.codebooks import SYMBOLS, Codebook
from .ad_source import Chosen
from .resources import Resources

log = logging.getLogger(__name__)


def codes_by_ad(resources: Resources, ads: Chosen, book: Codebook) -> pd.DataFrame:
    if resources.trained and book is not SYMBOLS:
        log.warning("The %s do not use --model, which learns only symbols.", book.name)
    coder = resources.coder if book is SYMBOLS else book.coder(resources.shipped, resources.embedder)
    probabilities = coder.score_rows(*ads)
    order = np.argsort(-probabilities, axis=1, kind="stable")
    return pd.DataFrame(
        {
            "image": pd.Index(ads.ids).repeat(len(coder.names)),
            "code": pd.Index(coder.names)[order.ravel()],
            "probability": np.take_along_axis(probabilities, order, 1).ravel(),
        }
    )
