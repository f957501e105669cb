"""Choose an ad's brand among the names in its print."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...data.codes.coder import sigmoid
from ...data.shipped.weights import Shipped
from ...data.text.spaces import Embedder, unit
from ...data.writing import brands
from ...data.writing.brands import Name
from ...data.writing.passages import Line
from ..models.word_rarity import WordRarity
from .evidence import Evidence, Scales, by_kind

SECTION = "brands"
_LEAST_CHANCE = 0.45
# In deviations among the known brands. A known brand that was misread, or is a plain word, needs the picture's word.
_LEAST_LIKENESS = 2.5
_LEAST_LIKENESS_IF_MISREAD = 4.0  # the encoder reads too, so any "Fenix" looks a little like Fendi


class Brand(NamedTuple):
    name: str
    product: str  # the name that follows it in the print, as in "Kia Sportage"; or empty


class BrandFinder:
    def __init__(self, shipped: Shipped, embedder: Embedder) -> None:
        self.scales, self.rarity = Scales(shipped, SECTION), WordRarity(shipped, embedder)
        self.place = {name: at for at, name in enumerate(brands.known_brands().values())}
        self.vectors = embedder.in_picture_space(list(self.place)).astype(np.float32)
        self.centre = self.vectors.mean(0)
        self.usual_ad = shipped.arrays("pictures").get("mean", 0)

    def likeness(self, pictures: np.ndarray) -> np.ndarray:
        """Ads x known brands, in deviations above each ad's mean."""
        cosines = (pictures - self.usual_ad) @ self.vectors.T
        return (cosines - cosines.mean(1, keepdims=True)) / (cosines.std(1, keepdims=True) + 1e-9)

    def kinship(self, brand: Brand | None, actions: np.ndarray) -> np.ndarray:
        """How well each action suits a known brand, given their centred unit vectors in the picture space."""
        if not brand or brand.name not in self.place:
            return np.zeros(len(actions), np.float32)
        return 10 * actions @ unit(self.vectors[self.place[brand.name]] - self.centre)

    def candidates(self, lines: Sequence[Line], likeness: np.ndarray, warns: float) -> tuple[list[Name], Evidence]:
        def looks(name: Name) -> float:
            return likeness[self.place[name.text]] if name.is_known else 0

        def is_shown(name: Name) -> bool:
            least = _LEAST_LIKENESS_IF_MISREAD if name.likeness < 1 else _LEAST_LIKENESS
            return not brands.is_doubtful(name) or looks(name) > least

        names = list(filter(is_shown, brands.names_in(lines)))
        if not names:
            return [], {}
        own, seen = np.array([not name.is_known for name in names]), np.array(list(map(looks, names)))
        rarity = [max(map(self.rarity, name.text.lower().split())) for name in names]
        return names, {
            **by_kind(brands.evidence(names, lines)),
            "looks like it": seen,
            "looks like another brand": own * likeness.max(),
            "a known brand is printed": own * seen.max(),
            "rarity": own * np.array(rarity),
            "in a warning": own * warns,
            "offset": np.ones(len(names)),
        }

    def find(self, lines: Sequence[Line], likeness: np.ndarray, warns: float, shares: np.ndarray) -> Brand | None:
        names, evidence = self.candidates(lines, likeness, warns)
        if not names or (chances := sigmoid(self.scales.weigh(evidence, shares))).max() < _LEAST_CHANCE:
            return None
        best = names[chances.argmax()]
        return Brand(best.text, brands.product_after(best))
