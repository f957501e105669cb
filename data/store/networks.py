"""The record of which networks made a set of features, and how two records differ."""

from collections.abc import Iterable, Mapping
from typing import Any

# By part: detector, encoder, text_encoder, ocr and grid. Each is a dict of its settings.
Networks = Mapping[str, Mapping[str, Any]]
_WHERE_FROM = ("name", "revision", "weights")  # a network that has only moved is the same network


def difference(old: Networks, new: Networks, parts: Iterable[str] | None = None) -> str | None:
    """The first setting that differs, in words."""
    for part in parts or sorted(old.keys() | new.keys()):
        before, after = old.get(part, {}), new.get(part, {})
        for key in sorted((before.keys() | after.keys()) - set(_WHERE_FROM)):
            if before.get(key) == after.get(key):
                continue
            if before.get("name") != after.get("name"):
                return f"the {part} {before.get('name')}, not {after.get('name')}"
            return f"the {part} {key} {before.get(key)}, not {after.get(key)}"
    return None
