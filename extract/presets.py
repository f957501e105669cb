"""Which networks to run, resolved into the record that a store keeps."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import asdict

from ..data.errors import CoattError
from ..data.store.networks import (
    CHOSEN_ROLES,
    Detector,
    Encoder,
    Network,
    Networks,
    Ocr,
    Role,
    TextEncoder,
    other_network,
)
from . import hub

WINDOWS = Detector(name="fixed windows (--preset light)", checksum="none", kind="windows")
DETECTORS = {"default": "facebook/detr-resnet-101", "small": "facebook/detr-resnet-50", "light": WINDOWS.name}
ENCODER = "google/siglip2-base-patch16-384"
TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
GLOVE = ("stanfordnlp/glove", "glove.6B.zip")
DETR_PIXELS = 448 * 448
OCR = Ocr("PP-OCRv6 small", pixels=640 * 640)
LIGHT_OCR, LIGHT_SIDE = Ocr(OCR.models, pixels=448 * 448, most_length=48), 256


@dataclass(frozen=True)
class NetworkChoice:
    """A preset, and the hub names or local paths that replace its networks.

    What is not given is as in the store, and for a new store as in the default preset.
    """

    preset: str | None = None
    detector: Path | str | None = None
    weights: Path | str | None = None  # for detectron2
    encoder: Path | str | None = None
    text_encoder: Path | str | None = None
    grid: bool | None = None

    def __post_init__(self) -> None:
        if self.preset is not None and self.preset not in DETECTORS:
            raise CoattError(f"There is no preset {self.preset!r}. Choose from {', '.join(DETECTORS)}.")
        if self.preset == "light" and (self.detector or self.weights):
            raise CoattError("The light preset has no detector. Leave out --detector and --weights, or --preset.")
        for name in (*CHOSEN_ROLES, "weights"):  # the working folder may change before they are loaded
            if (given := getattr(self, name)) and os.path.exists(given):
                object.__setattr__(self, name, Path(given).resolve())

    def given(self, role: Role) -> str | None:
        name = getattr(self, role) or (DETECTORS.get(self.preset or "") if role == "detector" else None)
        return str(name) if name else None

    def other_than(self, earlier: Networks) -> str | None:
        """The first hub name that is not the earlier network's, in words. It needs no download."""
        for role in CHOSEN_ROLES:
            name, record = self.given(role), getattr(earlier, role)
            if name and record and name != record.name and not os.path.exists(name):
                return other_network(role, record.name, name)
        return None

    def resolve(self, earlier: Networks | None = None, with_detector: bool = True) -> Networks:
        """Download what is missing, and describe it. Loads no network."""
        detector = self._detector(earlier) if with_detector else None
        is_light = (
            self.given("detector") == WINDOWS.name if self.given("detector") else bool(earlier and earlier.is_light)
        )
        picture = hub.describe("encoder", *self._source("encoder", earlier, ENCODER))
        encoder = Encoder(**asdict(picture), side=LIGHT_SIDE if is_light else 0)
        text = hub.describe("text_encoder", *self._source("text_encoder", earlier, TEXT_ENCODER))
        text_encoder = TextEncoder(**asdict(text), pooling="mean" if text.name == TEXT_ENCODER else _pooling(text))
        return Networks(
            detector=detector, encoder=encoder, text_encoder=text_encoder, ocr=LIGHT_OCR if is_light else OCR
        )

    def _source(self, role: Role, earlier: Networks | None, default: str) -> tuple[str, str | None]:
        """A name and a revision. An earlier network keeps its revision, whatever the hub has by now."""
        name, record = self.given(role), getattr(earlier, role, None)
        if record and name in (None, record.name):
            hub.require_in_place(role, record)
            return record.name, record.revision
        return name or default, None

    def _detector(self, earlier: Networks | None) -> Detector:
        name, revision = self._source("detector", earlier, DETECTORS["default"])
        if name == WINDOWS.name:
            return WINDOWS
        if name == "detectron2" or name.endswith((".yaml", ".yml")):
            from .regions import detectron_files

            kept = earlier.detector if earlier else None
            return detectron_files.describe(
                name, self.weights or (kept.weights if kept and kept.name == name else None)
            )
        if self.weights:
            raise CoattError("--weights goes with --detector detectron2. For DETR, give --detector a folder.")
        return Detector(**asdict(hub.describe("detector", name, revision)), kind="detr", pixels=DETR_PIXELS)


def glove_file() -> Path:
    """The default preset's word vectors. The others do without."""
    repository, name = GLOVE
    return hub.fetch(repository, [name], "Use --preset small, or give --word-vectors a local GloVe file.") / name


def _pooling(network: Network) -> Literal["mean", "cls"]:
    """As the network's sentence-transformers files say. A plain BERT has none, and is pooled by its mean."""
    modules = hub.settings_file("text_encoder", network, "modules.json") or []
    steps = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    config = hub.settings_file("text_encoder", network, f"{steps.get('Pooling', '1_Pooling')}/config.json") or {}
    modes = [key.removeprefix("pooling_mode_") for key, on in config.items() if key.startswith("pooling_mode_") and on]
    modes = [config["pooling_mode"]] if config.get("pooling_mode") else modes
    modes += sorted(steps.keys() - {"Transformer", "Pooling", "Normalize"})
    if modes in (["cls"], ["cls_token"]):
        return "cls"
    if modes in (["mean"], ["mean_tokens"]) or not (modes or steps):
        return "mean"
    raise CoattError(
        f"The text encoder {network.name} uses {' and '.join(map(str, modes)) or 'an unknown pooling'}, but coatt "
        "pools only by the mean or by the first token. Name another."
    )
