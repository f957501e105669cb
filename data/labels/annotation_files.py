"""Find annotation files, and read them whatever their kind."""

import logging
from collections.abc import Iterable
from pathlib import Path

from .. import tables
from ..errors import CoattError
from ..pictures.decoding import walk
from .annotations import Annotations
from .pitt import is_pitt_file, read_pitt
from .statements import checked

log = logging.getLogger(__name__)
COLUMNS = tables.Columns(("image", "statement"), ("topic",))
_MEANT_AS_ANNOTATIONS = ("statement", "annotation", "label")


def read_annotations(path: Path) -> Annotations:
    """The annotations in a file that the user named, or anywhere below a folder."""
    if path.is_dir():
        annotations = find_annotations(path, walk(path))
    else:
        annotations = Annotations()
        if is_pitt_file(path.name):
            read_pitt([path], annotations)
        else:
            _add_rows(tables.read_table(path, COLUMNS), annotations)
    if not annotations.annotated():
        raise CoattError(f"{path} holds no annotations. Give a table with the columns image and statement.")
    return annotations


def find_annotations(folder: Path, files: Iterable[str]) -> Annotations:
    """The annotations among `files`, which are relative to `folder`. Other tables are passed over."""
    paths = sorted(folder / name for name in files if name.lower().endswith((".json", *tables.SUFFIXES)))
    annotations = Annotations()
    read_pitt([path for path in paths if is_pitt_file(path.name)], annotations)
    for path in paths:
        if path.suffix.lower() not in tables.SUFFIXES or path.name.startswith("~$"):  # Excel's lock file
            continue
        try:
            rows = tables.read_table(path, COLUMNS)
        except CoattError as error:
            if path.name.lower().startswith(_MEANT_AS_ANNOTATIONS):
                raise
            log.warning("Not read as annotations: %s", error)
            continue
        if rows and "score" in (tables.peek_header(path, COLUMNS) or ()):
            log.warning("Not read as annotations: %s has a score column, like coatt's own results.", path)
        else:
            _add_rows(rows, annotations)
    return annotations


def _add_rows(rows: list[tables.Row], annotations: Annotations) -> None:
    for where, row in rows:
        ad = row["image"]
        if not ad and row["statement"]:
            raise CoattError(f"{where} names no image. Repeat the image on each of its rows.")
        annotations.add_statement(ad, checked(row["statement"], where))
        if ad and (topic := row["topic"].casefold()):
            annotations.topics[ad] = topic
