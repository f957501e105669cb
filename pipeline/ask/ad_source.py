"""Where the ads in a question come from: a store, or image files that are extracted on the spot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ...data.files import checksum
from ...data.pictures.decoding import UnreadableImage, decode, open_image, read_bytes
from ...data.store.ads import Ads, LooseAds
from ...data.store.networks import Networks
from ...data.store.parts import PARTS, with_sources
from ...data.store.reader import Store

Names = Sequence[Path | str] | Path | str | None


class Chosen(NamedTuple):
    ads: Ads
    rows: np.ndarray

    @property
    def ids(self) -> list[str]:
        return [self.ads.ids[row] for row in self.rows]


def as_list(names: Any) -> list[str]:
    return [str(names)] if isinstance(names, str | Path) else list(map(str, names))


class ImageFiles:
    """Runs the networks on files, loading the detector only if regions are wanted."""

    def __init__(self) -> None:
        self._extractor: Any = None

    def extract(self, names: Sequence[str], networks: Networks, regions: bool) -> LooseAds:
        from ...extract.extractor import Extractor

        if not self._extractor or self._extractor.networks != networks:
            self._extractor = Extractor(networks)
        parts = list(PARTS) if regions else with_sources(["embedding", "printed embedding"])
        self._extractor.load(parts)
        work = self._extractor.workers.map(names, lambda batch: self._extractor(list(map(open_image, batch)), parts))
        return LooseAds(names, list(work))


def stored_picture(store: Store, row: int, folder: Path | None) -> Image.Image | None:
    """The ad's image, if it is still there. A store may be someone else's, so the content must be what it recorded."""
    ad = Path(store.ids[row])
    if ad.is_absolute() or ".." in ad.parts:
        return None
    for place in [folder] if folder else store.origin.images_place.paths(store.path):
        try:
            content = read_bytes((place.parent if place.is_file() else place) / ad)
            if checksum(content) == store.image_checksums[row]:
                return decode(content)
        except UnreadableImage:
            continue
    return None
