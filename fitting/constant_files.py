"""Write a fitted constant's JSON file, with the credit for its data."""

import json
from collections.abc import Mapping
from pathlib import Path

from coatt.data.files import publish

CREDIT = "Fitted to the annotators' labels of the Pitt Image Ads data set (Hussain et al., CVPR 2017)."


def write_constants(path: Path, about: str, values: Mapping[str, object]) -> None:
    """One number or one box a line, so that a diff shows which of them moved."""
    content = {"about": about, "credit": CREDIT, **values}
    entries = (f"  {json.dumps(key)}: {_laid_out(value)}" for key, value in content.items())
    publish(path, "{\n" + ",\n".join(entries) + "\n}\n")


def _laid_out(value: object) -> str:
    if isinstance(value, list) and all(isinstance(row, list) for row in value):
        return "[\n" + ",\n".join(f"    {json.dumps(row)}" for row in value) + "\n  ]"
    return json.dumps(value, indent=2, allow_nan=False).replace("\n", "\n  ")
