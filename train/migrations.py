"""Read models of every released format version as those of the present one. No file is changed.

The constants here are those of the release that wrote the model. They must never follow the code.
"""

from typing import Any

import numpy as np

from ..data.named_arrays import with_prefix
from ..data.text.spaces import parted

FORMAT_VERSION = 2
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
        settings["learning_rate"] = 0.02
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
    """Version 1 kept both spaces side by side, and one coder inside the ranker.

    That coder added its linear term to the deviations, and its log odds were twice their excess over 1.5.
    """
    if version > 1:
        return arrays
    arrays = dict(arrays)

    def in_two_spaces(prefix: str, both: np.ndarray) -> dict[str, np.ndarray]:
        return {prefix + space: rows.copy() for space, rows in parted(both, picture_size)._asdict().items()}

    offsets = 2 * (arrays.pop("symbols.offsets")[None] - 1.5)
    coder = {"weights.slopes": np.full_like(offsets, 2), "weights.offsets": offsets}
    coder |= in_two_spaces("weights.", 2 * arrays.pop("symbols.weights").T[None])
    for name in ("directions", "reference"):
        coder |= in_two_spaces(f"{name}.", arrays.pop(f"symbols.{name}"))
    upgraded = with_prefix("coder", coder) | with_prefix("ranker's coder", coder)
    upgraded["grounder.first weights"] = arrays.pop("symbols.grounding")
    if "typical" in arrays:  # coatt-plus
        upgraded |= in_two_spaces("ranker.typical_", arrays.pop("typical")) | {"ranker.sample_ads": arrays.pop("crowd")}
    return upgraded | with_prefix("ranker", arrays)
