"""A network's settings and weights, in transformers' format. The weights are mapped, and read only where used."""

import json
import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open

from ...data.errors import CoattError
from ...data.text_files import read_json
from ..runtimes.maths import Activation, Linear, Norm

_DTYPES = {"F32": np.float32, "F16": np.float16, "BF16": np.uint16, "F64": np.float64}
_ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}


class Weights:
    def __init__(self, folder: Path, model_type: str) -> None:
        self.folder, self.model_type = folder, model_type
        self.config: dict[str, Any] = read_json(folder / "config.json")
        if (found := self.config.get("model_type")) != model_type:
            raise CoattError(f"{folder} holds a {found} network, where a {model_type} one belongs. Name another.")
        path = folder / "model.safetensors"
        try:
            safe_open(path, "numpy")  # it checks the file, but would copy each tensor
        except (OSError, SafetensorError) as error:
            raise CoattError(f"The weights in {folder} are damaged. Get them again.") from error
        with path.open("rb") as stream:
            self._map = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
        content = np.frombuffer(self._map, np.uint8)
        start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        self._entries, self._data = json.loads(content[8:start].tobytes()), content[start:]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """What goes wrong while a network is put together is the fault of its files."""
        self.release()
        if isinstance(error, RuntimeError | ValueError | TypeError | LookupError):
            raise CoattError(f"The weights in {self.folder} do not fit its config. Get them again.") from error

    def release(self) -> None:
        """Stop counting what was read as this process's memory. Whatever is needed again is read again."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> np.ndarray:
        return self.rows(name, slice(None))

    def rows(self, name: str, rows: np.ndarray | slice) -> np.ndarray:
        """In float32."""
        if name not in self._entries or self._entries[name]["dtype"] not in _DTYPES:
            raise CoattError(f"The weights in {self.folder} lack {name}. Name a whole {self.model_type} model.")
        entry = self._entries[name]
        found = self._data[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])[rows]
        if entry["dtype"] == "BF16":
            return (found.astype(np.uint32) << 16).view(np.float32)
        return found.astype(np.float32, copy=False)

    def linear(self, name: str, activation: str | None = None) -> Linear:
        """`activation` is as a config names it."""
        if activation and activation not in _ACTIVATIONS:
            raise self.unsupported(f"the activation {activation}")
        return Linear(name, self[f"{name}.weight"], self[f"{name}.bias"], _ACTIVATIONS.get(activation or ""))

    def norm(self, name: str, epsilon: float) -> Norm:
        parts = ("gamma", "beta") if f"{name}.gamma" in self else ("weight", "bias")  # the first BERT files differ
        return Norm(self[f"{name}.{parts[0]}"], self[f"{name}.{parts[1]}"], epsilon)

    def require(self, config: Mapping[str, Any], **supported: object) -> None:
        """A setting that is left out has its default, which is the supported one."""
        for setting, value in supported.items():
            if config.get(setting, value) != value:
                raise self.unsupported(f"{setting} {config[setting]}")

    def unsupported(self, what: str) -> CoattError:
        return CoattError(f"The network in {self.folder} has {what}, which coatt cannot run. Name another.")
