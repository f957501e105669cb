"""Match the names that people write for images to the ids in a store.

A name may differ from its id in case and slashes, lack leading folders or the suffix, or have extra
leading folders. But a label must reach the ad that its table meant, or none. So:

- A name is first read as a path from the table's own folder.
- A table in a subfolder of ads is about that subfolder's ads.
- Two different paths never fit one ad. The closer one gets it, and a tie is an error.
- A name that once fitted an ad stays with it, whatever is added or deleted.
"""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..errors import CoattError
from .history import Tie


class _Closeness(IntEnum):
    FROM_THE_TABLE = 0
    WHOLE_ID = 1
    LACKS_FOLDERS = 2
    EXTRA_FOLDERS = 3


class _Fit(NamedTuple):
    closeness: _Closeness
    ads: list[str]
    extra: str = ""  # the leading folders that the id lacks


def _plain(name: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/").casefold())


def _stem(path: str) -> str:
    return posixpath.splitext(path)[0]


def _tails(path: str) -> list[str]:
    """From the whole path down to the file's name."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _is_absolute(path: str) -> bool:
    return path.startswith(("/", "~")) or ":/" in path


class Matcher:
    """For one collection of ads. `ties` grows with each table that is matched."""

    def __init__(self, checksums: Mapping[str, str], root: Path | None = None, ties: Mapping[str, Tie] = {}) -> None:
        """`checksums` holds those of the ads' images by id, and `root` is the folder that the ids start from."""
        self.checksums, self.root, self.earlier_ties = checksums, root.resolve() if root else None, ties
        self.ties: dict[str, Tie] = {}
        self.held_back: dict[str, str] = {}  # names that would fit another ad by now, with the ad that they keep

    def match(self, names: Iterable[str], table: Path) -> dict[str, str]:
        """The id for each name. One that fits no ad gets a key that is no ad's id."""
        folder = self._folder_of(table)
        scope = folder if folder and self._holds_ads(folder) else ""
        paths = {name: _plain(name) for name in names}
        fits = self._closest(self._fits(paths, table, folder, scope), paths, table)
        exact = {fit.ads[0] for fit in fits.values() if fit.closeness <= _Closeness.WHOLE_ID}
        keys = {}
        for name in paths:
            scoped = f"{scope}/{name}" if scope else name
            ads = fits[name].ads if name in fits else []
            if tie := self._kept_tie(scoped, ads, exact):
                keys[name], self.ties[scoped] = tie.ad, tie
            elif len(ads) > 1:
                raise CoattError(f"{table}: {name} is ambiguous between {ads[0]} and {ads[-1]}. Write the whole path.")
            elif ads:
                keys[name], self.ties[scoped] = ads[0], Tie(ads[0], self.checksums[ads[0]])
            else:
                keys[name] = f"./{scoped}" if scoped in self.checksums else scoped
        return keys

    def _kept_tie(self, name: str, ads: list[str], exact: set[str]) -> Tie | None:
        """The name's earlier tie, if it must hold against what the name fits now."""
        tie = self.earlier_ties.get(name)
        if not tie or ads == [tie.ad] or (tie.ad in exact and tie.ad not in ads):  # the table now names it otherwise
            return None
        if tie.ad not in self.checksums:
            renamed = [
                ad for ad in ads if self.checksums[ad] == tie.checksum or _stem(_plain(ad)) == _stem(_plain(tie.ad))
            ]
            if len(renamed) == 1:
                return Tie(renamed[0], self.checksums[renamed[0]])
        if ads and tie.ad not in ads:
            self.held_back[name] = tie.ad
        return tie

    def _folder_of(self, table: Path) -> str | None:
        """The table's folder as ids spell it: empty for the root, and None outside it."""
        if not self.root:
            return None
        for folder in (table.absolute().parent, table.parent.resolve()):  # the first keeps a linked subfolder's name
            if folder.is_relative_to(self.root) and ".." not in folder.parts:
                return "/".join(folder.relative_to(self.root).parts)
        return None

    def _holds_ads(self, folder: str) -> bool:
        known = (*self.checksums, *(tie.ad for tie in self.earlier_ties.values()))
        return any(ad.startswith(f"{folder}/") for ad in known)

    def _fits(self, paths: Mapping[str, str], table: Path, folder: str | None, scope: str) -> dict[str, _Fit]:
        if folder == "" and all(name in self.checksums for name in paths):  # the usual case needs no look-up tables
            return {name: _Fit(_Closeness.FROM_THE_TABLE, [name]) for name in paths}
        root = _plain(str(self.root)).rstrip("/") + "/"
        start = posixpath.join(root, _plain(folder)) if folder is not None else _plain(str(table.parent.resolve()))
        fits, inside = {}, set()
        for name, path in paths.items():
            if self.root and (whole := posixpath.normpath(posixpath.join(start, path))).startswith(root):
                inside.add(name)
                if ads := self._spelled(name, self._by_id.get(whole.removeprefix(root))):
                    fits[name] = _Fit(_Closeness.FROM_THE_TABLE, ads)
        # Where a table outside the ads' folder gives paths from its own, these say which file they mean.
        gives_paths = folder is None and bool(fits)
        for name in paths.keys() - fits.keys():
            if gives_paths and (name in inside or os.path.isfile(table.parent / name)):
                continue
            if fit := self._loose_fit(name, paths[name], _plain(scope) + "/" if scope else ""):
                fits[name] = fit
        return self._without_strays(fits)

    def _loose_fit(self, name: str, path: str, scope: str) -> _Fit | None:
        if (not scope or "/" in path) and (ads := self._spelled(name, self._by_id.get(path))):
            return _Fit(_Closeness.FROM_THE_TABLE if scope else _Closeness.WHOLE_ID, ads)  # both are natural there
        if ads := [ad for ad in self._by_tail.get(path, ()) if _plain(ad).startswith(scope)]:
            return _Fit(_Closeness.LACKS_FOLDERS, ads)
        for tail in _tails(path)[1:]:
            if (ads := self._by_id.get(tail, [])) and tail.startswith(scope):
                return _Fit(_Closeness.EXTRA_FOLDERS, ads, path.removesuffix(tail))
        return None

    def _without_strays(self, fits: Mapping[str, _Fit]) -> dict[str, _Fit]:
        """Drop names whose extra folders are not those that lead to the root, as the other names show them."""
        root_name = _plain(self.root.name) if self.root else None
        prefixes = {fit.extra for fit in fits.values() if fit.closeness != _Closeness.LACKS_FOLDERS}
        to_root = {prefix for prefix in prefixes if posixpath.basename(prefix.rstrip("/")) == root_name}

        def is_stray(prefix: str) -> bool:
            if not prefix or prefix in to_root:
                return False
            shorter = {prefix[: at + 1] for at, mark in enumerate(prefix[:-1]) if mark == "/"}
            return bool(to_root or shorter & prefixes or ("" in prefixes and not _is_absolute(prefix)))

        strays = set(filter(is_stray, prefixes))
        return {name: fit for name, fit in fits.items() if fit.extra not in strays}

    @staticmethod
    def _closest(fits: Mapping[str, _Fit], paths: Mapping[str, str], table: Path) -> dict[str, _Fit]:
        """Where different paths fit one ad, only the closest keeps it."""
        rivals = defaultdict(list)
        for name, fit in fits.items():
            if len(fit.ads) == 1:
                rivals[fit.ads[0]].append(name)
        losers = set()
        for ad, names in rivals.items():
            best, *others = sorted(names, key=lambda name: (fits[name].closeness, name))
            for name in others:
                closeness, same_folder = (
                    fits[name].closeness,
                    posixpath.dirname(paths[name]) == posixpath.dirname(paths[best]),
                )
                if same_folder or closeness == _Closeness.FROM_THE_TABLE:
                    continue  # another spelling of the same path
                if closeness == _Closeness.EXTRA_FOLDERS and paths[best] in _tails(paths[name]):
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
            for spelling in spellings(_plain(ad)):
                table[spelling].append(ad)
                table[_stem(spelling)].append(ad)
        return dict(table)
