"""A list of checksums that changes whenever a stage's inputs do, for DVC to depend on.

DVC cannot depend on a file that params.yaml names only sometimes. Nor does it follow a linked
subfolder, or ignore compiled files outside its own project.
"""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ...data import tables
from ...data.files import checksum, file_checksum, publish, source_checksum
from ...data.labels.pitt import is_pitt_file
from ...data.pictures.finding import printable, walk
from ...data.pictures.kinds import may_be_an_ad
from ..output.destinations import INPUT_LIST, require_destination

Stamped = dict[str, tuple[tuple[int, int, int], str]]  # by path: a file's size and times, and its checksum
_OTHER_INPUTS = (".txt", ".safetensors", "config.json", "tokenizer.json", *tables.SUFFIXES)


def write_input_list(out: Path, paths: Sequence[Path], code: Sequence[Path]) -> None:
    """Paths that do not exist, such as hub names, are left out."""
    require_destination(out, INPUT_LIST)
    cache = out.with_name(f".{out.name}.stamps")
    earlier: Stamped = {}
    with contextlib.suppress(OSError, msgspec.MsgspecError):
        earlier = msgspec.json.decode(cache.read_bytes(), type=Stamped)
    now: Stamped = {}
    lines = [f"{source_checksum(folder)} {folder}" for folder in code]
    for path in filter(Path.exists, paths):
        files = [path / name for name in sorted(walk(path).files) if _is_input(name)] if path.is_dir() else [path]
        listed = "".join(f"{printable(str(file))} {_content(file, earlier, now)}\n" for file in files)
        lines.append(f"{checksum(listed.encode())} {path}")
    publish(cache, msgspec.json.encode(now))
    publish(out, "".join(f"{line}\n" for line in ["# Inputs, by their checksums", *lines]))


def _is_input(name: str) -> bool:
    return may_be_an_ad(name) or is_pitt_file(os.path.basename(name)) or name.lower().endswith(_OTHER_INPUTS)


def _content(path: Path, earlier: Stamped, now: Stamped) -> str:
    """A file is read again only if it was touched."""
    try:
        status, key = path.stat(), printable(str(path))
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if key in earlier and earlier[key][0] == stamp:
            now[key] = earlier[key]
        else:
            now[key] = stamp, file_checksum(path) if path.is_file() else "not a file"
    except OSError:
        return "unreadable"
    return now[key][1]
