"""Read models of every released format version as those of the present one. No file is changed.

The constants here are those of the release that wrote the model. They must never follow the code.
"""

from typing import Any

import numpy as np

from ..data.text.spaces import parted

FORMAT_VERSION = 2
_VERSION_1_START = [
    ("whole ad", 38.0),
    ("regions", 42.0),
    ("symbols", 2.0),
    ("printed words", 7.0),
    ("printed meaning", 2.8),
    ("length", 0.75),
    ("typical", 15.0),
    ("generic", 40.0),
    ("region focus", 8.0),
    ("symbol focus", 10.0),
]
_VERSION_1_USUAL_BOX = [0.08, 0.14, 0.9, 0.82]
_VERSION_1_PARTS = [
    "look hashes",
    "printed text",
    "printed embedding",
    "regions",
    "grid",
    "embedding",
    "region embeddings",
]


def upgrade_description(content: dict[str, Any]) -> dict[str, Any]:
    if content["format_version"] > 1:
        return content
    settings, facts = dict(content["settings"]), dict(content["facts"])
    # Version 1 recorded settings that the variant did not use.
    if settings["variant"] == "coatt-plus":
        settings["learning_rate"], facts["start"] = 0.02, _VERSION_1_START
    elif settings["variant"] not in ("vse-coatt", "vse-coatt-wt"):
        settings["hops"] = 0
    return content | {
        "settings": settings,
        "facts": facts,
        "symbols": facts["symbols"],
        "recipes": dict.fromkeys(_VERSION_1_PARTS, 1),
        "text_only_ads": content["symbol_teachers"],
        "picture_size": facts["symbol_sizes"][0],
    }


def upgrade_arrays(version: int, arrays: dict[str, np.ndarray], picture_size: int) -> dict[str, np.ndarray]:
    """Version 1 kept both spaces side by side, and the coder inside the ranker."""
    if version > 1:
        return arrays
    arrays = dict(arrays)
    pairs = {
        "coder.directions.": arrays.pop("symbols.directions"),
        "coder.reference.": arrays.pop("symbols.reference"),
        "coder.weights.": arrays.pop("symbols.weights").T,
    }
    upgraded = {"coder.offsets": arrays.pop("symbols.offsets"), "grounder.weights": arrays.pop("symbols.grounding")}
    upgraded["grounder.usual_box"] = np.array(_VERSION_1_USUAL_BOX)
    if "typical" in arrays:  # coatt-plus
        pairs["ranker.typical_"], upgraded["ranker.sample_ads"] = arrays.pop("typical"), arrays.pop("crowd")
    for prefix, both in pairs.items():
        upgraded |= {prefix + space: rows.copy() for space, rows in parted(both, picture_size)._asdict().items()}
    return upgraded | {f"ranker.{name}": array for name, array in arrays.items()}
