"""Read the shipped weights. The scripts in `fitting/` write them, a section each.

A section is a JSON file of named numbers, one for each fit, which hold for any encoder; and perhaps
a safetensors file of arrays, which hold only for the encoders that the JSON file names.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ..named_arrays import with_prefix, without_prefix
from ..store.networks import Networks
from ..text_files import read_json
from .fits import Fits

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Shipped:
    fits: Fits
    values: Mapping[str, np.ndarray]  # by "section.numbers.name" and "section.arrays.name"
    _arrays: dict[str, dict[str, np.ndarray]] = field(default_factory=dict, init=False)  # in full precision, once read

    def numbers(self, section: str) -> dict[str, np.ndarray]:
        """One for each fit, by name."""
        return dict(sorted(without_prefix(f"{section}.numbers", self.values).items()))

    def arrays(self, section: str) -> dict[str, np.ndarray]:
        """Empty where they belong to other encoders."""
        if section not in self._arrays:
            found = without_prefix(f"{section}.arrays", self.values).items()
            self._arrays[section] = {
                name: array.astype(np.float32) if array.dtype.kind == "f" else array for name, array in found
            }
        return self._arrays[section]

    def only(self, *sections: str) -> "Shipped":
        kept = {name: value for name, value in self.values.items() if name.partition(".")[0] in sections}
        return replace(self, values=kept)

    def with_fits(self, fits: Fits) -> "Shipped":
        return replace(self, fits=fits)


def shipped_for(networks: Networks) -> Shipped:
    values: dict[str, np.ndarray] = {}
    for path in sorted(FOLDER.glob("*.json")):
        encoders, numbers, arrays = read_section(path)
        values |= with_prefix(f"{path.stem}.numbers", numbers)
        # By name, or by checksum where the user has a copy in a folder.
        used = {role: getattr(networks, role) for role in encoders}
        if all(
            encoders[role]["name"] == own.name or encoders[role]["checksum"] == own.checksum
            for role, own in used.items()
        ):
            values |= with_prefix(f"{path.stem}.arrays", arrays)
    return Shipped(Fits.from_arrays(without_prefix("fits.arrays", values)), values)


@functools.cache
def read_section(path: Path) -> tuple[dict[str, dict[str, str]], dict[str, np.ndarray], dict[str, np.ndarray]]:
    content, arrays = read_json(path), path.with_suffix(".safetensors")
    numbers = {name: np.array(by_fit, np.float32) for name, by_fit in content["numbers"].items()}
    return content["encoders"], numbers, load_file(arrays) if arrays.exists() else {}
