"""Get pretrained files from a folder, the local cache or the Hugging Face hub, in that order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..data.errors import CoattError
from ..data.files import checksum, file_checksum
from ..data.notes import noted
from ..data.store.networks import Network, Role
from ..data.text_files import read_json

MODEL_FILES = ("config.json", "model.safetensors")
_EXTRA_FILES = ("preprocessor_config.json", "tokenizer.json")
WAY_OUT = {
    "detector": "Use --preset small, or give extract-features --detector a local folder.",
    "encoder": "Connect once to download it, or give extract-features --encoder a local folder.",
    "text_encoder": "Connect once to download it, or give extract-features --text-encoder a local folder.",
}


def fetch(
    name: str, files: Sequence[str], way_out: str, revision: str | None = None, extra: Sequence[str] = ()
) -> Path:
    """A folder that holds `files`, and those of `extra` that exist. Cached files need no network."""
    if Path(name).is_dir():
        folder = Path(name)
    elif Path(name).is_absolute():
        raise CoattError(f"There is no folder {name}. {way_out}")
    else:
        folder = _snapshot(name, files, way_out, revision, extra)
    if missing := [file for file in files if not (folder / file).is_file()]:
        raise CoattError(f"{name} lacks {missing[0]}. {way_out}")
    return folder


def _snapshot(name: str, files: Sequence[str], way_out: str, revision: str | None, extra: Sequence[str]) -> Path:
    import huggingface_hub as hub

    with _downloading(name, way_out):
        cached = [hub.try_to_load_from_cache(name, file, revision=revision) for file in files]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        # One short request first: a download retries for a long time before it gives up.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, files[0], revision=revision), timeout=5)
        if extra:  # before `files`, since those mark the cache as complete
            hub.snapshot_download(name, revision=revision, allow_patterns=list(extra))
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=list(files)))


@contextmanager
def _downloading(name: str, way_out: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client raises its own errors and those of its HTTP library
        if isinstance(error, OverflowError):
            way_out = "Set HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT to a day (86400) or less."
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"HTTP {status}" if status else type(error).__name__
        raise CoattError(f"Cannot download {name} ({reason}). {way_out}") from error


def _checksum(folder: Path) -> str:
    """The cache notes it under the files' stamps, which spares each command reading gigabytes."""
    files = [folder / file for file in MODEL_FILES + _EXTRA_FILES if (folder / file).is_file()]
    stamps = [(file.name, file.stat().st_size, file.stat().st_ctime_ns) for file in files]

    def compute() -> bytes:
        return checksum("".join(map(file_checksum, files)).encode()).encode()

    return noted("network-checksums", folder, stamps, compute).decode()


def describe(role: Role, name: str, revision: str | None = None) -> Network:
    """The record of a network: where it is, and the checksum of its files."""
    folder = fetch(name, MODEL_FILES, WAY_OUT[role], revision, _EXTRA_FILES)
    whole = _checksum(folder)
    if Path(name).is_dir():
        return Network(name=str(folder.resolve()), checksum=whole)
    return Network(name=name, revision=folder.name, checksum=whole)


def require_in_place(role: Role, record: Network) -> None:
    if Path(record.name).is_absolute() and not Path(record.name).exists():
        raise CoattError(
            f"The {role.replace('_', ' ')} is no longer at {record.name}. Put it back, or tell the store "
            f"where it is: extract-features --out STORE --{role.replace('_', '-')} FOLDER."
        )


def locate(role: Role, record: Network, *needed: str) -> Path:
    """The folder of a recorded network, which must not have changed since."""
    require_in_place(role, record)
    folder = fetch(record.name, MODEL_FILES + needed, WAY_OUT[role], record.revision, _EXTRA_FILES)
    if _checksum(folder) != record.checksum:
        raise CoattError(
            f"The {role.replace('_', ' ')} {record.name} has changed since the features were made. "
            "Restore its files, or run extract-features again with --switch."
        )
    return folder


def settings_file(role: Role, record: Network, file: str) -> Any:
    """The content of one of a network's small JSON files, or None if it has no such file."""
    if Path(record.name).is_dir():
        path = Path(record.name, file)
        return read_json(path) if path.is_file() else None
    import huggingface_hub as hub

    with _downloading(record.name, WAY_OUT[role]):
        found = hub.try_to_load_from_cache(record.name, file, revision=record.revision)
        if found is None:  # the cache knows neither the file nor that there is none
            with suppress(hub.errors.RemoteEntryNotFoundError):
                found = hub.hf_hub_download(record.name, file, revision=record.revision)
    return read_json(Path(found)) if isinstance(found, str) else None
