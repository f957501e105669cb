"""Tell which of a command's words name files and which are text, in any order. A slip is named, not ranked."""

import os
from collections.abc import Sequence

from ...data import tables
from ...data.errors import CoattError
from ...data.pictures.finding import is_image_name

_OPTION_FOR = {".h5": "--feats", ".hdf5": "--feats"} | dict.fromkeys([".txt", ".json", *tables.SUFFIXES], "--bank")
_OTHER_ADS = {".pdf", ".svg", ".mp4", ".mov", ".webm", ".zip"}


def images_and_statements(words: Sequence[str]) -> tuple[list[str], list[str]]:
    images: list[str] = []
    statements: list[str] = []
    for word in words:
        suffix, one_word = os.path.splitext(word)[1].lower(), " " not in word
        if os.path.isdir(word):
            raise CoattError(
                f"{word} is a folder. Name image files, or extract it and give --feats. "
                "If it is a statement, end it with a full stop."
            )
        if suffix in _OPTION_FOR and (one_word or os.path.isfile(word)):
            raise CoattError(f"{word} is neither an image nor a statement. Give it with {_OPTION_FOR[suffix]}.")
        # A file that is no image, such as a PDF, must be refused as one and not ranked.
        is_file = os.path.isfile(word) and not word.isalpha()
        (images if is_image_name(word) or is_file or (one_word and suffix in _OTHER_ADS) else statements).append(word)
    return images, statements


def as_sentence(words: Sequence[str]) -> str | None:
    if named := [word for word in words if is_image_name(word)]:
        raise CoattError(f"{named[0]} names an image. To find ads like it, give --like {named[0]}.")
    return " ".join(words) or None
