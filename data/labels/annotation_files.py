"""Find annotation files, and read them whatever their kind."""

import logging
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import CoattError
from ..files import file_checksum, publish
from ..pictures.finding import walk
from ..tables import SUFFIXES, Columns, peek_header, read_table, some_of
from .annotations import Annotations
from .pitt import CLUSTERS_FILE, holds_halves, is_own_result, is_pitt_file, read_pitt
from .statements import checked

log = logging.getLogger(__name__)
COLUMNS = Columns(("image", "statement"), ("topic",))
_MEANT_AS_ANNOTATIONS = ("statement", "annotation", "label")
_OWN_TABLES = {"training-history.csv", "table.csv"}


class Source(NamedTuple):
    """A table or one of Pitt's files, with the images' names as they stand there."""

    paths: list[Path]
    annotations: Annotations
    remembered: bool = False  # by the store, since the files cannot be read now


def read_sources(path: Path) -> list[Source]:
    """From a file that the user named, or from anywhere below a folder."""
    if path.is_dir():
        sources = find_sources(path, walk(path).files)
    else:
        sources = [Source([path], read_pitt([path]) if is_pitt_file(path.name) else _read_statements(path))]
    if not any(source.annotations.annotated() for source in sources):
        raise CoattError(f"{path} holds no annotations. Give a table with the columns image and statement.")
    return sources


def find_sources(folder: Path, files: Iterable[str]) -> list[Source]:
    """The annotations among `files`, which are relative to `folder`. Other tables are named and passed over."""
    names = sorted(name for name in files if name.lower().endswith((".json", ".txt", *SUFFIXES)))
    pitt = [folder / name for name in names if is_pitt_file(posixpath.basename(name))]
    tables = [folder / name for name in names if not is_pitt_file(posixpath.basename(name))]
    return [*_pitt_sources(pitt), *(Source([path], _read_statements(path)) for path in _label_tables(tables))]


def _pitt_sources(paths: list[Path]) -> Iterator[Source]:
    """One for each file, but that actions go together with their reasons, and symbols with their clusters."""
    clusters = [path for path in paths if path.name == CLUSTERS_FILE][:1]
    halves = defaultdict(list)
    for path in paths:
        if is_own_result(path):
            continue
        if holds_halves(path.name):
            halves[path.parent].append(path)
        elif path.name.lower().startswith("symbols"):
            yield Source([path], read_pitt([path, *clusters]))
        elif path.name != CLUSTERS_FILE or path in clusters:
            yield Source([path], read_pitt([path]))
    yield from (Source(pair, read_pitt(pair)) for pair in halves.values())


def _label_tables(paths: list[Path]) -> Iterator[Path]:
    """Only the top of each is read to tell."""
    passed_over = []
    for path in paths:
        if path.name.startswith("~$"):  # Excel's lock file
            continue
        try:
            if not path.is_file():  # a pipe would make us wait
                raise CoattError(f"{path} is not a regular file.")
            header = None if path.suffix.lower() == ".json" else peek_header(path, COLUMNS)
        except (CoattError, OSError) as error:
            log.warning(
                "Not read as labels: %s", CoattError.from_system(error) if isinstance(error, OSError) else error
            )
            continue
        if header and is_result_header(header):
            log.warning("Not read as labels: %s has the columns of coatt's own results.", path)
        elif header and is_marked_as_own(path):
            log.warning("Not read as labels: coatt wrote %s. To use it all the same, give it to --annotations.", path)
        elif header:
            yield path
        elif path.name.lower().startswith(_MEANT_AS_ANNOTATIONS) or (
            path.suffix.lower() in SUFFIXES and path.name not in _OWN_TABLES
        ):
            passed_over.append(str(path))
    if passed_over:
        log.warning(
            "Not read as labels, since they are not tables with the columns image and statement: %s.",
            some_of(passed_over),
        )


def is_result_header(names: list[str]) -> bool:
    """Of a ranking, or of descriptions. Both have the columns of labels too."""
    return "score" in names or {"action", "reason", "brand", "quote"} <= set(names)


def _mark_of(table: Path) -> Path:
    return table.with_name(f".{table.name}.coatt")


def mark_as_own(table: Path, content: Path) -> None:
    """For a table of ours that has the columns of labels. Once someone has edited it, it is theirs."""
    publish(_mark_of(table), file_checksum(content))


def is_marked_as_own(table: Path) -> bool:
    return _mark_of(table).is_file() and _mark_of(table).read_bytes() == file_checksum(table).encode()


def _read_statements(path: Path) -> Annotations:
    annotations, empty, disputed = Annotations(), [], []
    for where, row in read_table(path, COLUMNS):
        ad, topic = image_of(where, row), row["topic"].casefold()
        annotations.add_statement(ad, checked(row["statement"], where))
        if not row["statement"]:
            empty.append(ad)
        if topic and annotations.topics.setdefault(ad, topic) != topic:
            disputed.append(ad)
    if empty:
        log.warning("Rows of %s with no statement: %d (%s).", path, len(empty), some_of(empty))
    if disputed:
        log.warning("%s gives several topics for %s. The first holds.", path, some_of(sorted(set(disputed))))
    return annotations


def image_of(where: str, row: dict[str, str]) -> str:
    if not row["image"]:
        raise CoattError(f"{where} names no image. Repeat the image on each of its rows.")
    return row["image"]
