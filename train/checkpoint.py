"""A trained model's folder: model.json, and the safetensors file that it names. No pickle.

The weights are named by their checksum and written first. Renaming model.json then switches from
the old model to the new one at a stroke.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from ..data.errors import CoattError
from ..data.files import checksum, publish, require_inside
from ..data.pictures.lookalikes import first_lookalikes
from ..data.store.networks import Networks
from ..data.store.reader import Store
from ..data.text_files import read_json
from .models.plus import Plus
from .models.ranker import Ranker, SentenceSource
from .models.vse import Vse
from .settings import PLUS, TrainSettings

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
_WEIGHTS = re.compile(r"weights-([0-9a-f]{32})\.safetensors")


def model_class(settings: TrainSettings) -> type[Ranker]:
    return Plus if settings.variant == PLUS else Vse


@dataclass
class Trained:
    """A model, and what it was made from."""

    model: Ranker
    networks: Networks
    seen_ads: dict[str, list[str]] = field(default_factory=dict)  # each one's checksum and look hash
    symbol_teachers: list[str] = field(default_factory=list)  # ads with no image whose text taught symbols
    bank: list[str] = field(default_factory=list)  # the training statements
    validation_statements: list[str] = field(default_factory=list)
    training: dict[str, Any] = field(default_factory=dict)

    def require_features(self, store: Store) -> None:
        if changed := self.networks.difference(store.networks):
            raise CoattError(
                f"The model was trained with {changed} as in {store.path}. "
                "Extract with the model's networks, or train again."
            )

    def has_seen(self, store: Store) -> np.ndarray:
        """For each of the store's ads, whether the model learned from it, by name, content or looks."""
        looks = np.frombuffer(bytes.fromhex("".join(look for _, look in self.seen_ads.values())), np.uint8)
        stored = store.whole("look_hashes")
        first = first_lookalikes(np.vstack([looks.reshape(-1, stored.shape[1]), stored]))
        contents = {key for key, _ in self.seen_ads.values()}
        named = [
            ad in self.seen_ads or key in contents for ad, key in zip(store.ids, store.image_checksums, strict=True)
        ]
        return np.array(named) | (first[len(self.seen_ads) :] < len(self.seen_ads))


_RECORDED = [part.name for part in fields(Trained) if part.name != "model"]


def _sealed(description: dict[str, Any]) -> dict[str, Any]:
    content = {key: value for key, value in description.items() if key != "checksum"}
    return content | {"checksum": checksum(json.dumps(content, sort_keys=True).encode())}


def tensor_bytes(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """safetensors refuses views, and the LSTM's weights are such on a GPU."""
    return save({name: value.cpu().contiguous().clone() for name, value in tensors.items()}, metadata)


def save_model(trained: Trained, folder: Path) -> None:
    """The caller holds the folder's lock."""
    model = trained.model
    if not all(value.isfinite().all() for value in model.state_dict().values()):
        raise CoattError("The model holds NaN, so it was not saved. Extract the ads again, or lower --learning-rate.")
    weights = tensor_bytes(model.state_dict())
    name = f"weights-{checksum(weights)}.safetensors"
    publish(folder / name, weights)
    description = {
        "format_version": FORMAT_VERSION,
        "weights": name,
        "settings": asdict(model.settings),
        "facts": model.facts,
    }
    description |= {key: msgspec.to_builtins(getattr(trained, key)) for key in _RECORDED}
    publish(folder / DESCRIPTION, json.dumps(_sealed(description), indent=1))
    for path in folder.iterdir():
        if _WEIGHTS.fullmatch(path.name) and path.name != name:
            path.unlink()


def read_description(folder: Path) -> dict[str, Any]:
    path = require_inside(folder / DESCRIPTION)
    if not path.is_file():
        raise CoattError(f"There is no model in {folder}. Name a folder that train-coatt wrote.")
    description = read_json(path)
    if not isinstance(description, dict) or "format_version" not in description:
        raise CoattError(f"{path} is not a coatt model. Name another folder.")
    if description["format_version"] != FORMAT_VERSION:
        raise CoattError(
            f"{path} has format version {description['format_version']}, not {FORMAT_VERSION}. Upgrade coatt."
        )
    if description != _sealed(description) or not _WEIGHTS.fullmatch(str(description.get("weights"))):
        raise CoattError(f"{path} is damaged or was edited. Restore it, or train again.")
    return description


def read_weights(folder: Path, description: dict[str, Any]) -> bytes:
    path = require_inside(folder / description["weights"])
    if not path.is_file() or checksum(content := path.read_bytes()) not in path.name:
        raise CoattError(f"{path} is missing or damaged. Restore it, or train again.")
    return content


def load_model(folder: Path, description: dict[str, Any], sentences: SentenceSource) -> Trained:
    try:
        settings = TrainSettings(**description["settings"])
        model = model_class(settings)(settings, description["facts"], sentences)
        model.load_state_dict(load(read_weights(folder, description)))
        description = description | {"networks": msgspec.convert(description["networks"], Networks)}
        return Trained(model.to(model.device.place).eval(), **{key: description[key] for key in _RECORDED})
    except (KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise CoattError(f"The files in {folder} do not fit together. Train again.") from error
