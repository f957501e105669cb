"""Decide a store's labels. They hold until others are given, and never move to another ad."""

import logging
from collections.abc import Mapping
from pathlib import Path

from ...data.errors import CoattError
from ...data.labels.annotation_files import Source, combine, find_sources, read_sources
from ...data.labels.annotations import Annotations
from ...data.labels.history import LabelHistory, Tie
from ...data.labels.ids import Matcher
from ...data.pictures.finding import FolderContents, ImageFile, walk
from ...data.store.reader import Store
from ...data.store.records import Place
from ...data.store.writing import Earlier
from ...data.tables import some_of
from .text_side import Labels, TextChoice

log = logging.getLogger(__name__)


def choose_labels(
    choice: TextChoice,
    out: Path,
    earlier: Earlier,
    root: Path,
    contents: FolderContents,
    images: Mapping[str, ImageFile],
    moved: bool,
    prune: bool,
) -> Labels:
    """Those that are named now; else those that were named before; else those among the images.

    `moved` says that the images are in another folder than before, to which no earlier label applies.
    """
    forgotten = "annotations" in choice.forget
    previous = None if moved or forgotten else earlier.store
    matcher = Matcher({ad: file.checksum for ad, file in images.items()}, root, previous.label_ties if previous else {})
    if choice.annotations:
        return _read(read_sources(choice.annotations), choice.annotations, matcher, Place.of(choice.annotations, out))
    if forgotten or not earlier.text or not earlier.text.annotations_named or (moved and prune):
        return _with_unseen_files(_read(find_sources(root, contents.files), root, matcher), previous, prune)

    place = earlier.text.annotations_place
    name, path = (place.absolute, place.find(out)) if place else ("--annotations", None)
    # An empty folder may be a drive that is not mounted.
    if not moved and path and (path.is_file() or walk(path).files):
        return _with_unseen_files(_read(read_sources(path), path, matcher, place), previous, prune)
    if not previous:
        cause = "and they were for other images" if moved else "which is gone"
        raise CoattError(f"{out} had its labels from {name}, {cause}. Give --annotations, or --forget annotations.")
    log.info("Keeping the labels that an earlier run read from %s.", name)
    annotations = _stored_again(previous, matcher)
    history = LabelHistory(previous.label_history.files, previous.label_history.ties | _ties_to_keep(matcher))
    return Labels(annotations, history, [], named=True, place=place)


def _read(sources: list[Source], searched: Path, matcher: Matcher, place: Place | None = None) -> Labels:
    annotations, labelled = combine(sources, matcher)
    files = {path.relative_to(searched).as_posix(): ads for path, ads in labelled.items()}
    history = LabelHistory(files, _ties_to_keep(matcher))
    return Labels(annotations, history, list(map(str, labelled)), place is not None, place)


def _ties_to_keep(matcher: Matcher) -> dict[str, Tie]:
    return {name: tie for name, tie in matcher.ties.items() if name != tie.ad or name not in matcher.checksums}


def _with_unseen_files(labels: Labels, previous: Store | None, prune: bool) -> Labels:
    """Add the labels of files that cannot be seen now, for ads that no other file labels."""
    if not previous or prune:
        return labels
    files = previous.label_history.files
    if not files and not labels.files:  # format version 1 did not record them
        files = {"those of an earlier run": sorted(previous.annotations.named())}
    unseen = {file: ads for file, ads in files.items() if file not in labels.history.files}
    found, before = labels.annotations, previous.annotations
    lacking = Annotations(
        {ad: said for ad, said in before.statements.items() if ad not in found.statements},
        before.topics,
        {ad: drawn for ad, drawn in before.symbol_boxes.items() if ad not in found.symbol_boxes},
        before.clusters,
    )
    lost = lacking.annotated()
    if kept := {file: ads for file, ads in unseen.items() if not lost.isdisjoint(ads)}:
        log.warning("Keeping the labels of files that cannot be seen now, until --prune: %s.", some_of(list(kept)))
        ads = {ad: ad for named in kept.values() for ad in named}
        found.add(lacking, ads)
        labels.history.files |= kept
        ties = {name: tie for name, tie in previous.label_history.ties.items() if tie.ad in ads}
        labels.history.ties = ties | labels.history.ties
    return labels


def _stored_again(previous: Store, matcher: Matcher) -> Annotations:
    """The store's own labels, which follow their images where those were renamed or have only now arrived."""
    names = sorted(previous.annotations.named())
    keys = matcher.match([name for name in names if not name.startswith("./")], previous.path)
    annotations = Annotations()
    annotations.add(previous.annotations, {name: keys.get(name, name) for name in names})
    return annotations
