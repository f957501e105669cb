"""Match the names that people write for images to the ids in a store."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..errors import CoattError


def _plain(name: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/").casefold())


def _tails(path: str) -> list[str]:
    """ "a/b/c" gives "a/b/c", "b/c" and "c"."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def match_ids(names: Iterable[str], ids: Sequence[str], source: object) -> dict[str, str]:
    """The id for each name that has one.

    A name may differ from its id in case and slashes, lack leading folders or the suffix, or
    have extra leading folders. One that fits two images is an error, as are two different
    paths that fit one image.
    """
    known = set(ids)
    matched: dict[str, str] = {}
    loose = []
    for name in names:
        if name in known:
            matched[name] = name
        else:
            loose.append(name)
    if not loose:
        return matched

    whole, partial = defaultdict(list), defaultdict(list)
    for ad in ids:
        whole[_plain(ad)].append(ad)
        for tail in _tails(_plain(ad)):
            partial[tail].append(ad)
            partial[posixpath.splitext(tail)[0]].append(ad)
    longer: dict[str, str] = {}
    for name in loose:
        path = _plain(name)
        fits = whole.get(path) or partial.get(path)
        if not fits and (fits := next((whole[tail] for tail in _tails(path) if tail in whole), None)):
            other = longer.setdefault(fits[0], path)
            if other not in _tails(path) and path not in _tails(other):
                raise CoattError(f"{source}: {other} and {path} are ambiguous, since both fit {fits[0]}.")
        if fits and len(set(fits)) > 1:
            raise CoattError(f"{source}: {name} is ambiguous between {fits[0]} and {fits[-1]}. Write the whole path.")
        if fits:
            matched[name] = fits[0]
    return matched
