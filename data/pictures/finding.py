"""Find the files below a folder, and tell images by their content."""

import errno
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from ..files import file_checksum
from .decoding import UnreadableImage, file_stamp

log = logging.getLogger(__name__)
# HEIC cannot be read, but is looked for so that such ads are listed as skipped.
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".gif", ".heic"}
OWN_SOFTWARE = "Matplotlib, for coatt"  # the `Software` entry of every PNG that we draw


class ImageFile(NamedTuple):
    checksum: str
    stamp: tuple[int, ...]


@dataclass
class FolderContents:
    """By relative paths with `/`, less hidden files and links that loop."""

    files: list[str] = field(default_factory=list)
    closed: dict[str, str] = field(default_factory=dict)  # subfolders that cannot be listed, with the reason

    @property
    def images(self) -> list[str]:
        return sorted(filter(is_image_name, self.files))


def is_image_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES


def walk(folder: Path) -> FolderContents:
    contents = FolderContents()
    _walk(str(folder), "", frozenset(), contents)
    return contents


def _walk(folder: str, prefix: str, above: frozenset[tuple[int, int]], contents: FolderContents) -> None:
    status = os.stat(folder)
    here = (status.st_dev, status.st_ino)
    if here in above:
        return
    for entry in list(os.scandir(folder)):
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        name = prefix + entry.name
        try:
            if entry.is_dir():
                _walk(entry.path, f"{name}/", above | {here}, contents)
            else:
                contents.files.append(name)
        except OSError as error:
            if error.errno != errno.ELOOP:
                contents.closed[printable(f"{name}/")] = str(error.strerror)


def printable(name: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def was_drawn_by(path: Path, software: str) -> bool:
    """Whether the file is a PNG whose `Software` entry starts so."""
    with path.open("rb") as stream:
        return b"tEXtSoftware\0" + software.encode() in stream.read(256)


def identify_images(
    root: Path, ids: Sequence[str], known: Mapping[str, ImageFile]
) -> tuple[dict[str, ImageFile], dict[str, str]]:
    """Each image's checksum, and the reason for each that has none. `known` files are not read again if untouched."""
    found, skipped, own_figures = {}, {}, 0
    for ad in tqdm(ids, desc="Checking files", unit=" files", delay=2, leave=False):
        try:
            ad.encode()
            stamp = file_stamp(f"{root}/{ad}")
            if ad in known and known[ad].stamp == stamp:
                found[ad] = known[ad]
            elif was_drawn_by(root / ad, OWN_SOFTWARE):
                own_figures += 1
            else:
                found[ad] = ImageFile(file_checksum(root / ad), stamp)
        except UnicodeEncodeError:
            skipped[printable(ad)] = "its name is not UTF-8"
        except UnreadableImage as error:
            skipped[ad] = str(error)
        except OSError as error:
            skipped[ad] = str(error.strerror)
    if own_figures:
        log.info("Figures that coatt drew, which are not ads: %d.", own_figures)
    return found, skipped
