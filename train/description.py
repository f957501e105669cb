"""A model's model.json: all that is known of it but its tensors. Reading it needs no torch."""

import json
import re
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from ..data.errors import CoattError
from ..data.files import checksum, require_inside
from ..data.store.networks import Networks
from ..data.store.parts import Recipes
from ..data.text_files import read_json
from .migrations import FORMAT_VERSION, upgrade_description
from .models.variants import VARIANTS
from .settings import PaperSettings, PlusSettings

DESCRIPTION_FILE = "model.json"
WEIGHTS_FILE = re.compile(r"weights-[0-9a-f]{32}\.safetensors")


class PlusFacts(msgspec.Struct, frozen=True):
    """What coatt-plus is built from, beside its settings and its copy of the shipped weights."""

    ads: int = 0  # that it was trained on


class FirstPlusFacts(msgspec.Struct, frozen=True):
    """The same in format version 1."""

    ads: int
    word_counts: dict[str, int]  # of other training ads whose statements hold the word


class PaperFacts(msgspec.Struct, frozen=True):
    """What one of the paper's models is built from, beside its settings."""

    vocabulary: list[str]
    feature_size: int
    symbol_size: int
    word_size: int  # or that of a sentence, from a pretrained encoder


class Epoch(msgspec.Struct, frozen=True, omit_defaults=True):
    epoch: int  # 0 is before any training
    validation: float
    loss: float | None = None


class Training(msgspec.Struct, frozen=True):
    ads: int
    validation_ads: int
    best_epoch: int
    history: list[Epoch]


class Experience(msgspec.Struct, frozen=True, kw_only=True):
    """What a model learned from."""

    seen_ads: dict[str, tuple[str, str]]  # by id: the image's checksum and look hash
    text_only_ads: list[str] = []  # in version 1: ads with no image, from whose statements it learned symbols
    bank: list[str]  # the training statements
    validation_statements: list[str]
    training: Training


NO_EXPERIENCE = Experience(seen_ads={}, bank=[], validation_statements=[], training=Training(0, 0, 0, []))
Settings = TypeVar("Settings")
Facts = TypeVar("Facts")


class Description(Experience, Generic[Settings, Facts], frozen=True, kw_only=True):
    format_version: int  # of the file, before any migration
    weights: str
    settings: Settings
    facts: Facts
    symbols: list[str]
    picture_size: int  # the length of a vector in the picture space
    networks: Networks
    recipes: Recipes


AnyDescription = (
    Description[PlusSettings, PlusFacts]
    | Description[PlusSettings, FirstPlusFacts]
    | Description[PaperSettings, PaperFacts]
)


def sealed(content: dict[str, object]) -> dict[str, object]:
    """With the checksum of all else in it."""
    content = {key: value for key, value in content.items() if key != "checksum"}
    return content | {"checksum": checksum(json.dumps(content, sort_keys=True).encode())}


def read_description(folder: Path) -> AnyDescription:
    path = require_inside(folder / DESCRIPTION_FILE)
    if not path.is_file():
        raise CoattError(f"There is no model in {folder}. Name a folder that train-coatt wrote.")
    content = read_json(path)
    if not isinstance(content, dict) or not isinstance(version := content.get("format_version"), int):
        raise CoattError(f"{path} is not a coatt model. Name another folder.")
    if version > FORMAT_VERSION:
        raise CoattError(f"{path} has format version {version}, which is later than {FORMAT_VERSION}. Upgrade coatt.")
    damaged = CoattError(f"{path} is damaged or was edited. Restore it, or train again.")
    if content != sealed(content) or not WEIGHTS_FILE.fullmatch(str(content.get("weights"))):
        raise damaged
    try:
        content = upgrade_description(content)
        if VARIANTS[content["settings"]["variant"]].family == "paper":
            return msgspec.convert(content, Description[PaperSettings, PaperFacts])
        if version == 1:
            return msgspec.convert(content, Description[PlusSettings, FirstPlusFacts])
        return msgspec.convert(content, Description[PlusSettings, PlusFacts])
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        raise damaged from error


def read_weights(folder: Path, description: AnyDescription) -> bytes:
    path = require_inside(folder / description.weights)
    if not path.is_file() or checksum(content := path.read_bytes()) not in path.name:
        raise CoattError(f"{path} is missing or damaged. Restore it, or train again.")
    return content
