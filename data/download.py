"""Downloads that go on where they stopped, and archives that stay inside their folder."""

import hashlib
import shutil
import zipfile
from pathlib import Path

import requests
from tqdm import tqdm

from .errors import CoattError

_TIMEOUT = (5, 30)  # seconds to connect, and between bytes


def download(url: str, path: Path, way_out: str, md5_prefix: str = "") -> Path:
    """Fetch `url` unless `path` exists. `way_out` ends the message if that fails."""
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    try:
        _fetch(url, partial)
    except requests.RequestException as error:
        reason = f"HTTP {error.response.status_code}" if error.response is not None else type(error).__name__
        raise CoattError(f"Cannot download {url} ({reason}). {way_out}") from error
    if md5_prefix:
        with partial.open("rb") as stream:
            whole = hashlib.file_digest(stream, "md5").hexdigest().startswith(md5_prefix)
        if not whole:
            partial.unlink()
            raise CoattError(f"The download of {url} does not match its checksum. Try again. {way_out}")
    return partial.replace(path)


def _fetch(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Range": f"bytes={have}-", "Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT) as response:
        if response.status_code == requests.codes.range_not_satisfiable and have:
            partial.unlink()
            return _fetch(url, partial)
        response.raise_for_status()
        have = have if response.status_code == requests.codes.partial_content else 0
        total = have + int(response.headers.get("Content-Length", 0))
        bar = tqdm(desc=partial.stem, total=total, initial=have, unit="B", unit_scale=True)
        with partial.open("ab" if have else "wb") as stream, bar:
            for chunk in response.iter_content(2**16):
                bar.update(stream.write(chunk))


def unzip(path: Path, folder: Path) -> None:
    """Unpack an archive, after checking that it fits and that all of it lands inside `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if not (folder / name).resolve().is_relative_to(folder.resolve()):
                    raise CoattError(f"{path} holds {name}, which lies outside its folder. Nothing was unpacked.")
            size = sum(member.file_size for member in archive.infolist())
            if size > shutil.disk_usage(folder).free:
                raise CoattError(f"{path} unpacks to {size / 1e9:.1f} GB, more than is free in {folder}.")
            archive.extractall(folder)
    except zipfile.BadZipFile as error:
        raise CoattError(f"{path} is damaged: {error}. Delete it and download it again.") from None
