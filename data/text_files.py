"""Read text and JSON files whole, with errors that name the file and the cause."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from .errors import CoattError

MAX_BYTES = 2**30


def require_within_limit(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise CoattError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB. Split it.")


def read_text(path: Path) -> str:
    require_within_limit(path, path.stat().st_size)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise CoattError(f'{path} is not UTF-8 text. If it is text at all, save it as UTF-8 (in Excel, "CSV UTF-8").')
    return text


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def parse_json(text: str, where: str) -> Any:
    def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found = dict(pairs)
        if len(found) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise CoattError(f"{where}: the key {key!r} stands twice. Merge its entries.")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError) as error:
        raise CoattError(f"{where} is not valid JSON: {error}.") from None
