"""Tell a file's name from text, so that one given in place of the other is named and not ranked."""

import os
from collections.abc import Sequence

from ...data import tables
from ...data.errors import CoattError
from ...data.pictures import kinds
from ...data.store.reader import Store

_NOT_ADS = {".h5", ".hdf5", ".txt", ".json", *tables.SUFFIXES}


def _suffix(word: str) -> str:
    """Empty for a sentence, unless there is such a file."""
    return os.path.splitext(word)[1].lower() if " " not in word or os.path.isfile(word) else ""


def _names_an_ad(word: str) -> bool:
    """A file that is no image, such as an archive, counts too. It must be refused as one."""
    is_file = os.path.isfile(word) and not word.isalpha() and _suffix(word) not in _NOT_ADS
    return is_file or kinds.is_image_name(word) or _suffix(word) == ".zip"


def images_and_statements(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """A command's words, which may come in any order."""
    if folders := [word for word in words if os.path.isdir(word)]:
        raise CoattError(
            f"{folders[0]} is a folder. Name image files, or extract it and give --feats. "
            "If it is a statement, end it with a full stop."
        )
    return [word for word in words if _names_an_ad(word)], [word for word in words if not _names_an_ad(word)]


def require_text(text: str, kind: str, store: Store | None, for_images: str, for_files: str) -> str:
    """`text` itself, unless it looks like a path. The last two arguments say how such a path is given."""
    if _names_an_ad(text) or _lacks_only_its_suffix(text, store):
        raise CoattError(f"{text} names an image, where {kind} belongs. {for_images}")
    if _suffix(text) in _NOT_ADS or (text.endswith("/") and " " not in text):
        raise CoattError(f"{text} names a file or folder, where {kind} belongs. {for_files}")
    return text


def _lacks_only_its_suffix(text: str, store: Store | None) -> bool:
    """A plain word is text, even if some ad is called car.jpg."""
    if " " in text or text.isalpha():
        return False
    names = (text + suffix for suffix in kinds.SUFFIXES)
    return any(os.path.isfile(name) or (store is not None and name in store.row_of) for name in names)
