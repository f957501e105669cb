"""Hold a store for writing, and find what earlier runs left of it."""

import contextlib
import logging
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..errors import CoattError
from ..files import remove_drafts, require_inside, sole_writer
from ..labels.history import Memory
from .index import SETTINGS_FILE
from .reader import DamagedIndex, Store
from .records import Origin, Settings, TextSettings
from .shards import DamagedShard, describe_shard, shard_files, shard_folder

log = logging.getLogger(__name__)


class Earlier(NamedTuple):
    """All None for a new store. One whose index is lost or damaged still has its settings."""

    store: Store | None = None
    origin: Origin | None = None
    text: TextSettings | None = None
    memory: Memory | None = None


@contextlib.contextmanager
def holding(path: Path) -> Iterator[Earlier]:
    if path.suffix not in (".h5", ".hdf5") or path.is_dir():
        raise CoattError(f"--out must name a file that ends in .h5, not {path}.")
    folder = require_inside(shard_folder(path))
    if path.with_suffix(".hdf5" if path.suffix == ".h5" else ".h5").exists() and folder.exists():
        raise CoattError(f"{folder} belongs to another store than {path}. Choose another --out.")
    with sole_writer(folder, "extraction"):
        remove_drafts(path.parent, path.name)
        try:
            yield _earlier(path, folder)
        finally:
            if not shard_files(folder) and not path.exists():  # a run that stored nothing leaves nothing
                (folder / SETTINGS_FILE).unlink(missing_ok=True)


def _earlier(path: Path, folder: Path) -> Earlier:
    try:
        if path.exists():
            store = Store(path, check_shards=False)
            if not any(shard.exists() for shard in store.shards):
                log.warning("No shard of %s is in %s. If they are elsewhere, move them there.", path, folder)
            if upgrade := begun_upgrade(store):
                log.info("An earlier run began to add parts to %s.", path)
                return Earlier(store, upgrade.origin, upgrade.text, upgrade.memory)
            return Earlier(store, store.origin, store.text_settings, store.memory)
    except DamagedIndex:
        log.warning("%s is damaged, and will be rebuilt from its shards.", path)
    for shard in shard_files(folder):
        if settings := _settings(folder):
            return Earlier(None, settings.origin, settings.text, settings.memory)
        with contextlib.suppress(DamagedShard):
            origin = describe_shard(shard).origin
            log.warning(
                "The settings of %s are lost. If it was made with --preset, --annotations, --symbols or "
                "--word-vectors, give them again.",
                path,
            )
            return Earlier(None, origin)
    return Earlier()


def _settings(folder: Path) -> Settings | None:
    with contextlib.suppress(FileNotFoundError, msgspec.MsgspecError):
        return msgspec.json.decode(require_inside(folder / SETTINGS_FILE).read_bytes(), type=Settings)
    return None


def begun_upgrade(store: Store) -> Settings | None:
    """Those of a run that was stopped while it upgraded the store. The index stays as it was until that is done."""
    settings = _settings(shard_folder(store.path))
    return settings if settings and settings.origin.is_upgrade_of(store.origin) else None


def delete_shards_but(folder: Path, kept: Container[str]) -> None:
    """The one place where finished work is deleted. Only --prune and --overwrite lead here."""
    for path in shard_files(folder):
        if path.name not in kept:
            path.unlink()
