"""Find the files below a folder, and tell its ads by their content."""

import errno
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from ..files import checksum, file_checksum
from .decoding import count_pages, file_stamp, page_id
from .kinds import PAGED, SUFFIXES, may_be_an_ad, suffix_of
from .limits import UnreadableImage

log = logging.getLogger(__name__)
OWN_SOFTWARE = "Matplotlib, for coatt"  # the `Software` entry of every PNG that we draw
OWN_SVG, OWN_REPORT = f"<dc:title>{OWN_SOFTWARE}</dc:title>".encode(), b".coatt {"
_SOFTWARE_ENTRY = b"tEXtSoftware\0"
_UNPAGED = SUFFIXES - PAGED
MARKED_WITHIN = 2048  # bytes
_OWN_PDF, _PDF_MARKED_WITHIN = f"/Creator ({OWN_SOFTWARE})".encode(), 2**14  # of its end


class ImageFile(NamedTuple):
    """A file, or one of its pages."""

    checksum: str
    stamp: tuple[int, ...]


@dataclass
class FolderContents:
    """By relative paths with `/`, less hidden files and links that loop."""

    files: list[str] = field(default_factory=list)
    closed: dict[str, str] = field(default_factory=dict)  # subfolders that cannot be listed, with the reason

    @property
    def images(self) -> list[str]:
        """All that may be ads."""
        return sorted(filter(may_be_an_ad, self.files))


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
        return _SOFTWARE_ENTRY + software.encode() in stream.read(256)


def is_our_own(path: Path) -> bool:
    """Whether it is a chart, a figure or a report that coatt made."""
    with path.open("rb") as stream:
        if (start := stream.read(MARKED_WITHIN)).startswith(b"%PDF"):
            stream.seek(max(stream.seek(0, os.SEEK_END) - _PDF_MARKED_WITHIN, 0))
            return _OWN_PDF in stream.read()
    return any(mark in start for mark in (_SOFTWARE_ENTRY + OWN_SOFTWARE.encode(), OWN_SVG, OWN_REPORT))


def page_checksum(of_file: str, page: int) -> str:
    return of_file if page == 1 else checksum(page_id(of_file, page).encode())


def identify_images(
    root: Path, files: Sequence[str], known: Mapping[str, ImageFile]
) -> tuple[dict[str, ImageFile], dict[str, str]]:
    """Each ad's checksum, by sorted ids, and the reason for each file that has none.

    `known` files are not read again if untouched. Pages are counted again, since a run may have stopped among them.
    """
    found, skipped, own_figures = {}, {}, 0
    for name in tqdm(files, desc="Checking files", unit=" files", delay=2, leave=False):
        try:
            name.encode()
            stamp = file_stamp(f"{root}/{name}")
            if is_known := name in known and known[name].stamp == stamp:
                file = known[name]
            elif is_our_own(root / name):
                own_figures += 1
                continue
            else:
                file = ImageFile(file_checksum(root / name), stamp)
            has_one_page = is_known and suffix_of(name) in _UNPAGED and page_id(name, 2) not in known
            for page in range(1, 1 + (1 if has_one_page else count_pages(root / name))):
                found[page_id(name, page)] = ImageFile(page_checksum(file.checksum, page), stamp)
        except UnicodeEncodeError:
            skipped[printable(name)] = "its name is not UTF-8; rename it"
        except UnreadableImage as error:
            skipped[name] = str(error)
        except OSError as error:
            skipped[name] = str(error.strerror)
    if own_figures:
        log.info("Figures and reports that coatt made, which are not ads: %d.", own_figures)
    return dict(sorted(found.items())), skipped
