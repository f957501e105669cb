"""Which networks to run, resolved into the record that a store keeps."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..data.errors import CoattError
from ..data.text.word_vectors import WordVectors, load_word_vectors
from . import hub

DETECTORS = {"default": "facebook/detr-resnet-101", "small": "facebook/detr-resnet-50"}
ENCODER = "google/siglip2-base-patch16-384"
TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
GLOVE = ("stanfordnlp/glove", "glove.6B.zip")
DETR_PIXELS = 448 * 448
OCR_PIXELS = 640 * 640


@dataclass(frozen=True)
class NetworkChoice:
    """A preset, and the hub names or local paths that replace its parts."""

    preset: str = "default"
    detector: str | None = None
    weights: Path | None = None  # for detectron2
    encoder: str | None = None
    text_encoder: str | None = None
    grid: bool = False

    def __post_init__(self) -> None:
        if self.preset not in DETECTORS:
            raise CoattError(f"There is no preset {self.preset!r}. Choose from {', '.join(DETECTORS)}.")

    def resolve(self, with_detector: bool = True) -> dict[str, Any]:
        """Download what is missing, and describe it. Loads no network."""
        return {
            **({"detector": self._detector()} if with_detector else {}),
            "encoder": hub.describe("encoder", self.encoder or ENCODER),
            "text_encoder": hub.describe("text_encoder", self.text_encoder or TEXT_ENCODER),
            "ocr": {"models": "PP-OCRv6 small", "pixels": OCR_PIXELS},
            "grid": {"stored": self.grid},
        }

    def _detector(self) -> dict[str, Any]:
        name = self.detector or DETECTORS[self.preset]
        if name == "detectron2" or name.endswith((".yaml", ".yml")):
            from .regions import detectron_files

            return {"kind": "detectron2"} | detectron_files.describe(name, self.weights)
        if self.weights:
            raise CoattError("--weights goes with --detector detectron2. For DETR, give --detector a folder.")
        return {"kind": "detr", "pixels": DETR_PIXELS} | hub.describe("detector", name)

    def word_vectors(self, path: Path | None) -> WordVectors | None:
        """The user's file, else GloVe; the small preset does without."""
        if path is None and self.preset == "default":
            way_out = "Use --preset small, or give --word-vectors a local GloVe file."
            path = hub.fetch(GLOVE[0], GLOVE[1:], way_out) / GLOVE[1]
        return load_word_vectors(path) if path else None
