"""Find annotation files, read them whatever their kind, and give each label to its ad."""

import logging
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import CoattError
from ..pictures.finding import walk
from ..tables import SUFFIXES, Columns, peek_header, read_table, some_of
from .annotations import Annotations
from .ids import Matcher
from .pitt import CLUSTERS_FILE, is_own_result, is_pitt_file, read_pitt
from .statements import checked

log = logging.getLogger(__name__)
COLUMNS = Columns(("image", "statement"), ("topic",))
_MEANT_AS_ANNOTATIONS = ("statement", "annotation", "label")
_OWN_TABLES = {"training-history.csv", "table.csv"}


class Source(NamedTuple):
    """A table, or the Pitt files of one folder, with the images' names as they stand there."""

    paths: list[Path]
    annotations: Annotations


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
    tables = [folder / name for name in names if not name.lower().endswith(".json")]
    return [*_pitt_sources(pitt), *(Source([path], _read_statements(path)) for path in _label_tables(tables))]


def _pitt_sources(paths: list[Path]) -> Iterator[Source]:
    clusters = [path for path in paths if path.name == CLUSTERS_FILE][:1]
    by_folder = defaultdict(list)
    for path in paths:
        if path.name != CLUSTERS_FILE and not is_own_result(path):
            by_folder[path.parent].append(path)
    for together in by_folder.values() or ([[]] if clusters else []):
        yield Source(together + clusters, read_pitt(together + clusters))


def _label_tables(paths: list[Path]) -> Iterator[Path]:
    """Only the top of each is read to tell."""
    passed_over = []
    for path in paths:
        if path.name.startswith("~$"):  # Excel's lock file
            continue
        try:
            if not path.is_file():  # a pipe would make us wait
                raise CoattError(f"{path} is not a regular file.")
            header = peek_header(path, COLUMNS)
        except (CoattError, OSError) as error:
            log.warning(
                "Not read as labels: %s", CoattError.from_system(error) if isinstance(error, OSError) else error
            )
            continue
        if header and "score" in header:
            log.warning("Not read as labels: %s has a score column, like coatt's own results.", path)
        elif header:
            yield path
        elif path.name.lower().startswith(_MEANT_AS_ANNOTATIONS) or (
            path.suffix.lower() != ".txt" and path.name not in _OWN_TABLES
        ):
            passed_over.append(str(path))
    if passed_over:
        log.warning("Not read as labels, having no header row with image and statement: %s.", some_of(passed_over))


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


def combine(sources: Iterable[Source], matcher: Matcher) -> tuple[Annotations, dict[Path, list[str]]]:
    """All the labels by id, and the ads that each file labelled."""
    combined = Annotations()
    labelled: dict[Path, list[str]] = {}
    for paths, annotations in sources:
        keys = matcher.match(sorted(annotations.named()), paths[0])
        combined.add(annotations, keys)
        labelled |= dict.fromkeys(paths, sorted(set(keys.values())))
        log.info("Labels were read from %s.", ", ".join(map(str, paths)))
        if lost := sorted(name for name in annotations.annotated() if keys[name] not in matcher.checksums):
            log.info("Of the ads that they name, %d have no image here: %s.", len(lost), some_of(lost))
    # Of an ad with neither image nor statements, the topic serves nothing.
    useful = matcher.checksums.keys() | combined.statements.keys()
    combined.topics = {ad: topic for ad, topic in combined.topics.items() if ad in useful}
    for name, ad in list(matcher.held_back.items())[:1]:
        log.warning(
            "Names that now fit another image, and stay with the ads that they meant before: %d. "
            "One is %s, for %s. To mean another ad, write its path after ./",
            len(matcher.held_back),
            name,
            ad,
        )
    return combined, labelled
