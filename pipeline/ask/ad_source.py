"""Where the ads in a question come from: a store, or image files that are extracted on the spot."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from ...data.errors import CoattError
from ...data.files import file_checksum
from ...data.pictures.decoding import decode, file_and_page, file_stamp, open_ad, open_image, pages_of
from ...data.pictures.finding import page_checksum
from ...data.pictures.kinds import is_image_name
from ...data.pictures.limits import UnreadableImage
from ...data.store.ads import Ads, LooseAds
from ...data.store.parts import (
    BOXED_LINES,
    EMBEDDING,
    LOOK_HASHES,
    PARTS,
    PRINTED_EMBEDDING,
    Method,
    Record,
    current_recipes,
    with_sources,
)
from ...data.store.reader import Store
from ...data.tables import some_of
from ..arguments import as_texts
from .resources import Resources

if TYPE_CHECKING:
    from ...extract.extractor import Extractor

log = logging.getLogger(__name__)
Errand = Callable[[], object]
_MANY_FILES = 32
WHOLE_AD = (LOOK_HASHES.name, EMBEDDING.name, PRINTED_EMBEDDING.name)  # the parts that need no detector


class Chosen(NamedTuple):
    ads: Ads
    rows: np.ndarray

    @property
    def ids(self) -> list[str]:
        return [self.ads.ids[row] for row in self.rows]

    def printed_on_one_line(self) -> list[str]:
        return [self.ads.printed(row).replace("\n", " ") for row in self.rows]


Names = Sequence[Path | str] | Path | str | Chosen | None


class AdSource:
    def __init__(self, resources: Resources, folder: Path | None) -> None:
        """`folder` holds the store's images, for when they have moved."""
        if folder and not resources.store:
            raise CoattError("--images says where a store's images are. Give --feats too, or leave it out.")
        if folder and not folder.exists():
            raise CoattError(f"There is no folder {folder}. Check --images.")
        self._resources, self._folder = resources, folder.absolute() if folder else None
        self._extractor: Extractor | None = None
        self._is_for_many = False

    def choose(
        self, images: Names, parts: Sequence[str] = (), all_pages: bool = True, meanwhile: Errand = lambda: None
    ) -> Chosen:
        """Files and ids in any mix, or else the whole store. Of a file, the whole ad and `parts` are extracted.

        While the networks for that are compiled and run, `meanwhile` may load what the question needs next.
        """
        if isinstance(images, Chosen):
            return images
        if images is None:
            store = self._resources.require_store()
            return Chosen(store, np.arange(len(store)))
        names = list(dict.fromkeys(map(os.path.expanduser, as_texts(images, "images"))))
        paged = {name: pages_of(name) for name in names if os.path.isfile(name)}
        if all_pages:
            names = list(dict.fromkeys(page for name in names for page in paged.get(name, [name])))
        elif longer := [pages for pages in paged.values() if len(pages) > 1]:
            log.warning("This is about the first page of %s. Name another as %s.", *longer[0][:2])
        rows = {name: row for name in names if (row := self._stored_row(name)) is not None}
        if len(rows) == len(names):
            return Chosen(self._resources.require_store(), np.array(list(rows.values()), int))
        wanted = with_sources([*WHOLE_AD, *parts])
        files = [name for name in names if name not in rows]
        records = dict(zip(files, self._extract(files, wanted, meanwhile), strict=True))
        records |= {name: _stored_record(self._resources.require_store(), row, wanted) for name, row in rows.items()}
        return Chosen(LooseAds(names, [records[name] for name in names]), np.arange(len(names)))

    def _stored_row(self, name: str) -> int | None:
        """None for a file, which goes before an id of the same name."""
        store = self._resources.store
        if os.path.isfile(file_and_page(name)[0]):
            return None
        if store and name in store.row_of:
            return store.row_of[name]
        if os.path.isdir(name):
            raise CoattError(f"{name} is a folder. Name image files, or extract it and give --feats.")
        ids = f", and no such id in {store.name}, whose ids look like {store.ids[0]}" if store else ""
        hint = (
            "" if is_image_name(name) else " If it is text, symbols takes it as --symbol, and explain as --statement."
        )
        raise CoattError(f"Cannot read {name}: there is no such file{ids}.{hint}")

    def _extract(self, files: Sequence[str], parts: Sequence[str], meanwhile: Errand) -> list[Record]:
        first = open_ad(files[0])  # a file of another kind should not wait for the networks
        from ...extract.extractor import Extractor
        from ...extract.runtimes.choice import pick_runtime

        resources = self._resources
        networks = resources.networks(with_detector=any(PARTS[part].network == "detector" for part in parts))
        # A few files get all cores each. Many are quicker side by side, and from then on that runtime is kept.
        are_many = len(files) >= _MANY_FILES
        if not self._extractor or self._extractor.networks != networks or (are_many and not self._is_for_many):
            self._extractor = Extractor(networks, pick_runtime(for_one_caller=not are_many))
            self._is_for_many = are_many
        extractor, method = self._extractor, Method(networks, current_recipes(parts))
        if resources.trained:
            resources.trained.warn_of_other_recipes(method, "image files")
        elif resources.store:
            stored = [part for part in parts if part in resources.store.origin.recipes]
            if older := method.disagreements(resources.store.origin.method, stored):
                log.warning("The %s of image files are made by a newer recipe than the store's.", " and ".join(older))
        extractor.load(parts)

        def work(name: str) -> Record:
            return extractor(first if name == files[0] else open_ad(name), parts)

        records = list(extractor.workers.map(files, work, meanwhile))
        if unread := [name for name, record in zip(files, records, strict=True) if record["unread_lines"]]:
            log.warning("Some print could not be read in %s.", some_of(unread))
        return records

    def picture(self, ads: Ads, row: int) -> Image.Image | None:
        """None if a stored ad's image is gone or has changed."""
        if isinstance(ads, Store):
            return _stored_picture(ads, row, self._folder)
        stored = self._stored_row(ads.ids[row])
        return open_image(ads.ids[row]) if stored is None else self.picture(self._resources.require_store(), stored)


def _stored_record(store: Store, row: int, parts: Sequence[str]) -> Record:
    arrays = [array for part in parts for array in PARTS[part].arrays if array in store]
    printed = {"printed_text": np.array(store.printed(row).encode())}
    record = {array: store.read(array, [row])[0] for array in arrays} | printed
    boxes = record["printed_boxes"]  # the first recipe had room for fewer
    return record | {"printed_boxes": np.pad(boxes, ((0, BOXED_LINES - len(boxes)), (0, 0)), constant_values=np.nan)}


def _stored_picture(store: Store, row: int, folder: Path | None) -> Image.Image | None:
    """A store may be someone else's, so the file's content must be what it recorded."""
    ad = Path(store.ids[row])
    if ad.is_absolute() or ".." in ad.parts:
        return None
    for place in [folder] if folder else store.origin.images_place.paths(store.path):
        try:
            path, page = file_and_page((place.parent if os.path.isfile(place) else place) / ad)
            file_stamp(path)  # a pipe would make us wait
            if page_checksum(file_checksum(path), page) == store.image_checksums[row]:
                return decode(path, page).picture
        except (UnreadableImage, OSError):
            continue
    return None
