"""All that is said of one ad, on the page and in the report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.codes.coder import LISTED_FROM
from ...data.writing.catalogue import standard_catalogue
from .ad_source import Chosen
from .codes import codes_by_ad
from .coding import Coding
from .describe import Description
from .explanation import Explanation, explain_ad
from .resources import Resources
from .weighing import Weighing, weigh

_LEAST_SYMBOLS, _MOST_SYMBOLS, _MOST_HOPS = 3, 8, 4
_MOST_OF_THE_AD = 0.6
_NINTHS = [["top left", "top", "top right"], ["left", "middle", "right"], ["bottom left", "bottom", "bottom right"]]


class Place(NamedTuple):
    name: str
    weight: float  # a symbol's probability, or a region's share of the attention
    box: np.ndarray  # x1, y1, x2, y2, from 0 to 1

    @property
    def in_words(self) -> str:
        corners = self.box.reshape(2, 2)
        if np.diff(corners, axis=0).prod() > _MOST_OF_THE_AD:
            return "most of the ad"
        across, down = (3 * corners.mean(0)).clip(0, 2).astype(int)
        return _NINTHS[down][across]


class Portrait(NamedTuple):
    description: Description
    explanation: Explanation  # without its picture
    weighing: Weighing | None
    codes: pd.DataFrame | None  # as `Coatt.code` gives them
    metadata: dict[str, str]

    @property
    def symbols(self) -> list[Place]:
        """The probable ones, or else the least unlikely. What is no ad has none."""
        scores, boxes = self.explanation.symbols, self.explanation.symbol_boxes
        count = np.clip((scores >= LISTED_FROM).sum(), _LEAST_SYMBOLS, _MOST_SYMBOLS) * bool(self.description.statement)
        return [Place(str(name), score, boxes[str(name)]) for name, score in scores.iloc[:count].items()]

    @property
    def likely_codes(self) -> pd.DataFrame:
        assert self.codes is not None
        return self.codes[self.codes.probability >= LISTED_FROM]

    @property
    def looks(self) -> list[Place]:
        """The region that each hop attended to most."""
        hops = enumerate(self.explanation.regions[:_MOST_HOPS], 1)
        return [Place(f"Look {hop}", weights.max(), self.explanation.boxes[weights.argmax()]) for hop, weights in hops]


def descriptions(resources: Resources, ads: Chosen) -> list[Description]:
    frames = resources.describer(standard_catalogue()).frames(ads, resources.coder)
    return [Description(*row) for frame in frames for row in frame.itertuples(index=False)]


def portraits(
    resources: Resources, ads: Chosen, statements: Sequence[str], coding: Coding | None
) -> Iterator[Portrait]:
    for row, description in zip(ads.rows, descriptions(resources, ads), strict=True):
        explanation = explain_ad(resources.model, ads.ads, row, statements, None)
        codes = next(codes_by_ad(coding, Chosen(ads.ads, np.array([row])))) if coding else None
        metadata = resources.metadata.of(description.image) if resources.metadata else {}
        yield Portrait(description, explanation, weigh(explanation), codes, metadata)
