"""Where the ads in a question come from: a store, or image files that are extracted on the spot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ...data.errors import CoattError
from ...data.files import checksum
from ...data.pictures.decoding import UnreadableImage, decode, read_bytes
from ...data.store.ads import Ads, LooseAds
from ...data.store.networks import Networks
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


def open_image(path: Path | str) -> Image.Image:
    try:
        return decode(read_bytes(Path(path)))
    except UnreadableImage as error:
        raise CoattError(f"Cannot read {path}: {error}. Name a whole image file.") from error


class ImageFiles:
    """Runs the networks on files, loading the detector only if regions are wanted."""

    def __init__(self) -> None:
        self._extractor: Any = None

    def extract(self, names: Sequence[str], networks: Networks) -> LooseAds:
        from ...extract.extractor import Extractor

        if not self._extractor or ("detector" in networks and not self._extractor.detector):
            self._extractor = Extractor(networks)
        return LooseAds(
            names, list(self._extractor.workers.map(names, lambda batch: self._extractor(list(map(open_image, batch)))))
        )


def stored_picture(store: Store, row: int, folder: Path | None) -> Image.Image | None:
    """The ad's image, if it is still there. A store may be someone else's, so the content must be what it recorded."""
    ad = Path(store.ids[row])
    if ad.is_absolute() or ".." in ad.parts:
        return None
    for place in (
        [folder] if folder else [store.path.parent / store.origin["images_from_store"], Path(store.origin["images"])]
    ):
        try:
            content = read_bytes((place.parent if place.is_file() else place) / ad)
            if checksum(content) == store.checksums([row])[0]:
                return decode(content)
        except UnreadableImage:
            continue
    return None
