"""Decide a store's labels. They hold until others are given, and never move to another ad."""

import contextlib
import logging
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...data.errors import CoattError
from ...data.labels.annotation_files import Source, find_sources, read_sources
from ...data.labels.annotations import Annotations
from ...data.labels.combining import combine, match_source
from ...data.labels.history import LabelHistory, Memory
from ...data.labels.ids import Matcher
from ...data.pictures.finding import FolderContents, ImageFile, walk
from ...data.store.records import Place, TextSettings
from ...data.store.writing import Earlier
from ...data.tables import some_of
from .text_side import Labels, TextChoice

log = logging.getLogger(__name__)
_UNRECORDED = "(an earlier run)"  # in place of the files, which format version 1 did not record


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

    `moved` says that the images are in another folder than before.
    """
    checksums = {ad: file.checksum for ad, file in images.items()}
    settings, memory = earlier.text, earlier.memory or Memory()
    if "annotations" in choice.forget:
        settings, memory = None, Memory()
    elif moved and not _are_the_same_ads(memory.ads, checksums):
        if not choice.annotations:
            _give_up_named_labels(settings, out, prune)
        settings, memory = None, Memory()

    named = bool(choice.annotations or (settings and settings.annotations_named))
    place = Place.of(choice.annotations, out) if choice.annotations else settings and settings.annotations_place
    if choice.annotations:
        searched, sources = choice.annotations, read_sources(choice.annotations)
    elif place:
        searched = place.find(out) or Path(place.absolute)
        # An empty folder may be a drive that is not mounted.
        sources = read_sources(searched) if searched.is_file() or (searched.is_dir() and walk(searched).files) else []
    else:
        searched, sources = root, [] if named else find_sources(root, contents.files)
    files = [str(path) for source in sources for path in source.paths]

    matcher = Matcher(checksums, root, memory if memory.history else _with_ties(memory, sources, root))
    if not choice.annotations and (not prune or (named and not sources)):
        sources = [*sources, *_remembered(sources, searched, matcher)]
    if unseen := [str(source.paths[0]) for source in sources if source.remembered]:
        until = "others are given" if named and not files else "--prune"
        log.warning("Keeping the labels of files that cannot be read now, until %s: %s.", until, some_of(unseen))
    annotations = combine(sources, matcher)
    said = {_key(source, searched): source.annotations for source in sources}
    return Labels(annotations, LabelHistory(said, matcher.ties_to_keep()), files, named, place or None)


def _are_the_same_ads(before: Mapping[str, str], now: Mapping[str, str]) -> bool:
    """Whether a folder has only been moved: most ids that both have stand for the same images."""
    shared = before.keys() & now.keys()
    return 2 * sum(before[ad] == now[ad] for ad in shared) > len(shared)


def _give_up_named_labels(settings: TextSettings | None, out: Path, prune: bool) -> None:
    if not settings or not settings.annotations_named:
        return
    source = settings.annotations_place.absolute if settings.annotations_place else "a file that was named"
    message = f"{out} had its labels from {source}, and they were for other images."
    if not prune:
        raise CoattError(f"{message} Give --annotations, or --forget annotations.")
    log.warning("%s They are dropped.", message)


def _key(source: Source, searched: Path) -> str:
    return source.paths[0].relative_to(searched).as_posix()


def _with_ties(memory: Memory, sources: Sequence[Source], root: Path) -> Memory:
    """Format version 1 did not record what a name meant: it is the labelled ad that it fitted at the time."""
    then = Matcher(memory.ads, root)
    for source in sources:
        with contextlib.suppress(CoattError):  # a table that was ambiguous then was not read then
            match_source(source, then)
    labelled = memory.annotations.annotated()
    ties = {name: tie for name, tie in then.ties_to_keep().items() if tie.ad in labelled}
    return Memory(memory.ads, memory.annotations, LabelHistory({_UNRECORDED: memory.annotations}, ties))


def _remembered(sources: Sequence[Source], searched: Path, matcher: Matcher) -> Iterator[Source]:
    """What unseen files said, less the ads that a new file labels, since it may be one of them renamed."""
    assert matcher.memory.history
    before, present = matcher.memory.history.files, {_key(source, searched): source for source in sources}
    if not (unseen := [key for key in before if key not in present]):
        return
    trial, new = Matcher(matcher.checksums, matcher.root, matcher.memory), Annotations()
    for key in present.keys() - before.keys():
        new.add(present[key].annotations, match_source(present[key], trial))
    for key in unseen:
        source = Source([searched / key], before[key], remembered=True)
        ads = match_source(source, trial)
        replaced = {name for name, ad in ads.items() if ad in new.statements}
        replaced |= _given_to_a_namesake(source.annotations, new)
        kept = source.annotations.without(
            statements_of=replaced,
            boxes_of={name for name, ad in ads.items() if ad in new.symbol_boxes},
            topics_of=replaced | {name for name, ad in ads.items() if ad in new.topics},
        )
        if kept.named():
            yield source._replace(annotations=kept)


def _given_to_a_namesake(old: Annotations, new: Annotations) -> set[str]:
    """Names whose very statements a new file gives to an image of the same name in another folder."""
    said = {(posixpath.basename(ad), *sorted(texts)) for ad, texts in new.statements.items()}
    return {name for name, texts in old.statements.items() if (posixpath.basename(name), *sorted(texts)) in said}
