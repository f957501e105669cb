"""Keep the arrays of several owners in one flat mapping, as a safetensors file needs."""

from collections.abc import Mapping

import numpy as np


def with_prefix(owner: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {f"{owner}.{name}": array for name, array in arrays.items()}


def without_prefix(owner: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Those of one owner, by its own names for them."""
    return {name[len(owner) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{owner}.")}
