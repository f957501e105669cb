"""Ads that were dropped into the page. A file is on the disk only while it is read; its ads are then held in memory."""

import re
import tempfile
import threading
from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ....data.errors import CoattError
from ....data.files import checksum
from ....data.pictures.decoding import open_image, page_id, pages_of
from ...ask.ad_source import Chosen
from ...ask.coatt import Coatt

MAX_UPLOAD_MB = 64
_MOST_PAGES, _MOST_FILES = 8, 16
_SUFFIX = re.compile(r"\.\w{1,10}$", re.ASCII)


class Drop(NamedTuple):
    name: str  # the file's own
    ads: Chosen  # its first pages
    pictures: list[Image.Image]
    pages: int  # that the file has

    def title(self, page: int) -> str:
        return page_id(self.name, page)


class Drops:
    def __init__(self, coatt: Coatt) -> None:
        self._coatt, self._lock = coatt, threading.Lock()
        self._held: OrderedDict[str, Drop] = OrderedDict()

    def __getitem__(self, key: str) -> Drop:
        if not (drop := self._held.get(key)):
            raise CoattError("That ad was dropped in earlier, and is no longer held. Drop it in again.")
        return drop

    def add(self, name: str, content: bytes) -> str:
        """Gives its key."""
        key = checksum(name.encode(errors="replace") + content)
        drop = self._held.get(key) or self._read(name, content)
        with self._lock:
            self._held[key] = drop
            self._held.move_to_end(key)
            if len(self._held) > _MOST_FILES:
                self._held.popitem(last=False)
        return key

    def _read(self, name: str, content: bytes) -> Drop:
        with tempfile.TemporaryDirectory(prefix="coatt-") as folder:
            path = Path(folder, "ad" + "".join(_SUFFIX.findall(name)))
            path.write_bytes(content)
            try:
                pages = pages_of(str(path))
                names = [f"{path}#page={page}" for page in range(1, min(len(pages), _MOST_PAGES) + 1)]
                pictures = list(map(open_image, names))
                return Drop(name, self._coatt.extracted(names), pictures, len(pages))
            except CoattError as error:
                if str(path) not in str(error):
                    raise
                cause = re.sub(re.escape(str(path)) + r"(#page=1\b)?", lambda _: name, str(error).partition(";")[0])
                raise CoattError(f"{cause.rstrip('.')}. Drop in a picture, a video or a PDF file.") from error
