"""Stage one: bring a store up to date with a folder of ads."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...data.errors import CoattError
from ...data.labels.history import Memory
from ...data.pictures.decoding import DECODING
from ...data.pictures.finding import FolderContents, ImageFile, identify_images, walk
from ...data.store.index import write_settings
from ...data.store.parts import GRID, current_recipes
from ...data.store.reader import Store
from ...data.store.records import Origin, Place, Settings
from ...data.store.shards import shard_folder
from ...data.store.writing import Earlier, holding
from ...data.tables import some_of
from ...extract.presets import NetworkChoice
from ..arguments import as_flag, as_path, as_texts, optional_path, public, require_kind
from .inspection import unread_lines
from .store_labels import choose_labels
from .text_side import FORGETTABLE, TextChoice, gather
from .update import Update

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Extraction:
    """Every image is counted once: as stored, reused or skipped."""

    stored: int
    reused: int
    skipped: dict[str, str]  # with the reason
    unread: dict[str, int]  # ads with print that was seen and could not be read, and how many lines
    absent: list[str]  # ads of earlier runs that cannot be seen or read now; their work is kept
    computed: dict[str, int]  # for each part of the store, for how many images
    label_files: list[str]
    with_statements: int
    without_annotations: int
    annotations_without_image: int


@public
def extract_features(
    images: Path | str | None,
    out: Path | str,
    networks: NetworkChoice | None = None,
    *,
    annotations: Path | str | None = None,
    symbols: Path | str | None = None,
    word_vectors: Path | str | None = None,
    forget: Sequence[str] | str = (),
    ray: str | None = None,
    switch: bool = False,
    prune: bool = False,
    overwrite: bool = False,
) -> Extraction:
    """Make or update the store `out` from a folder of images, or one image. Only what is new costs time.

    What is not given, `images` included, is as the store remembers it, unless it is named in `forget`.
    `switch` allows other networks or another folder. `prune` deletes the work that the store does not
    use. `overwrite` does both.
    """
    out, choice = as_path(out, "out"), require_kind(networks, NetworkChoice, "networks") or NetworkChoice()
    text_choice = TextChoice(
        optional_path(annotations, "annotations"),
        optional_path(symbols, "symbols"),
        optional_path(word_vectors, "word_vectors"),
        as_texts(forget, "forget", known=FORGETTABLE),
    )
    overwrite = as_flag(overwrite, "overwrite")
    switch, prune = as_flag(switch, "switch") or overwrite, as_flag(prune, "prune") or overwrite
    with holding(out) as earlier:
        images = _images(optional_path(images, "images"), out, earlier)
        place = Place.of(images, out)
        moved = bool(earlier.origin and not earlier.origin.images_place.is_same(place))
        if earlier.origin and not switch:
            _refuse(out, f"the images in {earlier.origin.images}, not {place.absolute}" if moved else None)
            _refuse(out, choice.other_than(earlier.origin.networks.binding()))
        root, contents = (images, walk(images)) if images.is_dir() else (images.parent, FolderContents([images.name]))
        found, skipped = identify_images(root, contents.images, _untouched(None if moved else earlier.store))
        if not found:
            raise _no_image(images, skipped | contents.closed)
        labels = choose_labels(text_choice, out, earlier, root, contents, found, moved, prune)
        origin = _origin(choice, place, earlier.origin)
        if earlier.origin and not switch:
            _refuse(out, earlier.origin.networks.binding().difference(origin.networks))
        text = gather(text_choice, labels, choice, out, earlier)
        if _must_note_settings(earlier, origin):
            memory = Memory(earlier.memory.ads if earlier.memory else {}, labels.annotations, labels.history)
            write_settings(shard_folder(out), Settings(origin, text.settings, memory))

        update = Update(out, earlier, origin, text, root, found, skipped | contents.closed)
        update.compute(ray)
        if not found.keys() - update.skipped.keys():
            raise _no_image(images, update.skipped)
        listing = update.publish(prune)
    if listing.absent:
        log.warning(
            "Ads that cannot be seen now: %d (%s). Their work is kept until --prune.",
            len(listing.absent),
            some_of(list(listing.absent)),
        )
    if unread := unread_lines(earlier.store if earlier.store and not earlier.store.is_superseded() else Store(out)):
        log.warning(
            "Ads with print that could not be read: %d (%s). It is too blurred, or in another script than Latin, "
            "Chinese or Japanese.",
            len(unread),
            some_of(list(unread)),
        )
    stored, annotated = set(listing.ids), labels.annotations.annotated()
    return Extraction(
        stored=len(stored) - update.reused,
        reused=update.reused,
        skipped=dict(listing.skipped),
        unread=unread,
        absent=list(listing.absent),
        computed=dict(update.computed),
        label_files=labels.files,
        with_statements=len(stored & labels.annotations.statements.keys()),
        without_annotations=len(stored - annotated),
        annotations_without_image=len(annotated - stored),
    )


def _must_note_settings(earlier: Earlier, origin: Origin) -> bool:
    """For a new store, and an upgrade that begins or is called off: if this run stops, the next needs no options."""
    if not earlier.store:
        return True
    return origin.is_upgrade_of(earlier.store.origin) or earlier.origin != earlier.store.origin


def _images(given: Path | None, out: Path, earlier: Earlier) -> Path:
    if given:
        if not given.exists():
            raise CoattError(f"There is no folder or file {given}. Check --images.")
        return given
    if not earlier.origin:
        raise CoattError(f"There is no store at {out} to update. Give --images a folder of ads.")
    if not (found := earlier.origin.images_place.find(out)):
        raise CoattError(f"The images of {out} are no longer in {earlier.origin.images}. Give --images and --switch.")
    return found


def _no_image(images: Path, skipped: dict[str, str]) -> CoattError:
    if not skipped:
        return CoattError(f"There is no image in {images}. coatt reads pictures, animations, videos and PDF files.")
    return CoattError("No image in {} can be read. {}: {}.".format(images, *min(skipped.items())))


def _refuse(out: Path, difference: str | None) -> None:
    if difference:
        raise CoattError(
            f"{out} was made with {difference}. Choose another --out; or add --switch, which keeps the earlier work, "
            "or --overwrite, which deletes it."
        )


def _untouched(store: Store | None) -> dict[str, ImageFile]:
    """The files as the last run saw them."""
    if not store:
        return {}
    stamps = map(tuple, store.listing.stamps.tolist())
    return dict(zip(store.ids, map(ImageFile, store.image_checksums, stamps), strict=True))


def _origin(choice: NetworkChoice, images: Place, earlier: Origin | None) -> Origin:
    networks = choice.resolve(earlier.networks if earlier else None)
    if choice.grid and networks.is_light:
        raise CoattError("The light preset has no ResNet, so it has no --grid. Use --preset small.")
    had_grid = bool(earlier and GRID.name in earlier.recipes and not networks.is_light)
    grid = had_grid if choice.grid is None else choice.grid
    return Origin(networks, current_recipes([GRID.name] if grid else []), images.absolute, images.from_store, DECODING)
