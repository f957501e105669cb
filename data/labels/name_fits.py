"""Which ads the names in a table fit, by their spelling and by where the table lies.

A name may differ from its id in case and slashes, lack leading folders or the suffix, or have extra
leading folders. But:

- A name is first read as a path from the table's own folder. If that is another image, it fits no ad.
- A table in a subfolder of ads is about that subfolder's ads.
- Two different paths never fit one ad. The closer one gets it, and a tie is an error.
"""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import IntEnum
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..errors import CoattError
from ..files import file_checksum


class Closeness(IntEnum):
    FROM_THE_TABLE = 0
    WHOLE_ID = 1
    LACKS_FOLDERS = 2
    EXTRA_FOLDERS = 3


class Fit(NamedTuple):
    closeness: Closeness
    ads: list[str]
    extra: str = ""  # the leading folders that the id lacks

    @property
    def is_exact(self) -> bool:
        return self.closeness <= Closeness.WHOLE_ID


def plain_path(name: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/").casefold())


def stem(path: str) -> str:
    """A later page has no other name than its id."""
    return path if "#page=" in path else posixpath.splitext(path)[0]


def _tails(path: str) -> list[str]:
    """From the whole path down to the file's name."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "~")) or ":/" in path


def _lead_nowhere(ids: Iterable[str], folder: Path) -> bool:
    """Whether none of them could be a path from that folder."""
    try:
        present = set(map(plain_path, os.listdir(folder)))
    except OSError:
        return False
    starts = {ad.replace("\\", "/").partition("/")[0] for ad in ids}
    return present.isdisjoint(map(plain_path, starts))


class TableFits(NamedTuple):
    scope: str  # the subfolder that the table is about, with its last slash; or empty
    fits: dict[str, Fit]  # by name, for the names that fit any ad
    elsewhere: set[str]  # names of images that lie outside the ads' folder


class NameFitter:
    def __init__(self, checksums: Mapping[str, str], root: Path | None, former_ids: Iterable[str]) -> None:
        """`checksums` holds those of the ads' images by id, and `root` is the folder that the ids start from."""
        self.checksums, self.root, self._former_ids = checksums, root.resolve() if root else None, former_ids

    def fit(self, names: Collection[str], table: Path) -> TableFits:
        folder = self._folder_of(table)
        if all(name in self.checksums for name in names):  # the usual cases, with no look-up tables
            if folder == "":
                return TableFits("", {name: Fit(Closeness.FROM_THE_TABLE, [name]) for name in names}, set())
            if folder is None and _lead_nowhere(names, table.parent):
                return TableFits("", {name: Fit(Closeness.WHOLE_ID, [name]) for name in names}, set())
        scope = f"{folder}/" if folder and plain_path(folder) in self._folders_with_ads else ""
        paths = {name: plain_path(name) for name in names}
        fits, inside = self._from_the_table(paths, table, folder)
        gives_paths = folder is None and bool(fits)  # then one that leads into the ads' folder means no other ad
        for name in paths.keys() - fits.keys() - (inside if gives_paths else set()):
            if fit := self._loose_fit(name, paths[name], plain_path(scope) + "/" if scope else ""):
                fits[name] = fit
        outside = fits.keys() - inside if folder is None and self.root else set()
        elsewhere = {name for name in outside if self._is_elsewhere(name, fits[name], table)}
        fits = self._without_strays({name: fit for name, fit in fits.items() if name not in elsewhere})
        return TableFits(scope, self._closest(fits, paths, table), elsewhere)

    def _folder_of(self, table: Path) -> str | None:
        """The table's folder as ids spell it: empty for the root, and None outside it."""
        if not self.root:
            return None
        for folder in (table.absolute().parent, table.parent.resolve()):  # the first keeps a linked subfolder's name
            if folder.is_relative_to(self.root) and ".." not in folder.parts:
                return "/".join(folder.relative_to(self.root).parts)
        return None

    @cached_property
    def _folders_with_ads(self) -> set[str]:
        lowest = {posixpath.dirname(ad) for ad in (*self.checksums, *self._former_ids)}
        return {str(folder) for path in map(PurePosixPath, map(plain_path, lowest)) for folder in (path, *path.parents)}

    def _from_the_table(
        self, paths: Mapping[str, str], table: Path, folder: str | None
    ) -> tuple[dict[str, Fit], set[str]]:
        """The names that fit as paths from the table's folder, and all that lead into the ads' folder that way."""
        root = plain_path(str(self.root)).rstrip("/") + "/"
        start = plain_path(str(table.parent.resolve())) if folder is None else root + plain_path(folder)
        fits, inside = {}, set()
        for name, path in paths.items() if self.root else ():
            if (whole := posixpath.normpath(posixpath.join(start, path))).startswith(root):
                inside.add(name)
                if ads := self._spelled(name, self._by_id.get(whole.removeprefix(root))):
                    fits[name] = Fit(Closeness.FROM_THE_TABLE, ads)
        return fits, inside

    def _is_elsewhere(self, name: str, fit: Fit, table: Path) -> bool:
        """Whether a name that leads from the table out of the ads' folder means a file there, and not its copy here."""
        path = os.path.join(table.parent, name.replace("\\", "/"))
        if os.path.isfile(path):
            return file_checksum(Path(path)) not in (self.checksums[ad] for ad in fit.ads)
        in_a_folder = fit.closeness == Closeness.EXTRA_FOLDERS and os.path.isdir(os.path.dirname(path))
        return in_a_folder and bool(self.root and self.root.is_relative_to(table.parent.resolve()))  # a neighbour's

    def _loose_fit(self, name: str, path: str, scope: str) -> Fit | None:
        if not scope and name in self.checksums:  # as below, with no look-up table
            return Fit(Closeness.WHOLE_ID, [name])
        if (not scope or "/" in path) and (ads := self._spelled(name, self._by_id.get(path))):
            return Fit(Closeness.FROM_THE_TABLE if scope else Closeness.WHOLE_ID, ads)  # both are natural there
        if ads := [ad for ad in self._by_tail.get(path, ()) if plain_path(ad).startswith(scope)]:
            return Fit(Closeness.LACKS_FOLDERS, ads)
        for tail in _tails(path)[1:]:
            if (ads := self._by_id.get(tail, [])) and tail.startswith(scope):
                return Fit(Closeness.EXTRA_FOLDERS, ads, path.removesuffix(tail))
        return None

    def _without_strays(self, fits: Mapping[str, Fit]) -> dict[str, Fit]:
        """Drop names whose extra folders are not those that lead to the root, as the other names show them."""
        root_name = plain_path(self.root.name) if self.root else None
        prefixes = {fit.extra for fit in fits.values() if fit.closeness != Closeness.LACKS_FOLDERS}
        to_root = {prefix for prefix in prefixes if posixpath.basename(prefix.rstrip("/")) == root_name}

        def is_stray(prefix: str) -> bool:
            if not prefix or prefix in to_root:
                return False
            below_another = any(prefix[: at + 1] in prefixes for at, mark in enumerate(prefix[:-1]) if mark == "/")
            among_whole_ids = "" in prefixes and not _is_absolute(prefix)
            is_a_subfolder = prefix.rstrip("/") in self._folders_with_ads
            return bool(to_root) or below_another or among_whole_ids or is_a_subfolder

        strays = set(filter(is_stray, prefixes))
        return {name: fit for name, fit in fits.items() if fit.extra not in strays}

    @staticmethod
    def _closest(fits: Mapping[str, Fit], paths: Mapping[str, str], table: Path) -> dict[str, Fit]:
        """Where different paths fit one ad, only the closest keeps it."""
        rivals = defaultdict(list)
        for name, fit in fits.items():
            if len(fit.ads) == 1:
                rivals[fit.ads[0]].append(name)
        losers = set()
        for ad, names in rivals.items():
            best, *others = sorted(names, key=lambda name: (fits[name].closeness, name))
            for name in others:
                closeness = fits[name].closeness
                same_folder = posixpath.dirname(paths[name]) == posixpath.dirname(paths[best])
                if same_folder or closeness == Closeness.FROM_THE_TABLE:
                    continue  # another spelling of the same path
                if closeness == Closeness.EXTRA_FOLDERS and paths[best] in _tails(paths[name]):
                    continue  # its extra folders lead to the root, or it would have been dropped as a stray
                if closeness == fits[best].closeness:
                    raise CoattError(f"{table}: {best} and {name} are ambiguous, since both fit {ad}.")
                losers.add(name)
        return {name: fit for name, fit in fits.items() if name not in losers}

    @staticmethod
    def _spelled(name: str, ads: list[str] | None) -> list[str]:
        """Of ids that differ only in case or suffix, the one that the name spells exactly."""
        exact = [ad for ad in ads or () if posixpath.basename(ad) == posixpath.basename(name.replace("\\", "/"))]
        return [name] if name in exact else exact or ads or []

    @cached_property
    def _by_id(self) -> dict[str, list[str]]:
        return self._look_up(lambda path: [path])

    @cached_property
    def _by_tail(self) -> dict[str, list[str]]:
        return self._look_up(_tails)

    def _look_up(self, spellings: Callable[[str], list[str]]) -> dict[str, list[str]]:
        table = defaultdict(list)
        for ad in self.checksums:
            for spelling in spellings(plain_path(ad)):
                table[spelling].append(ad)
                table[stem(spelling)].append(ad)
        return dict(table)
