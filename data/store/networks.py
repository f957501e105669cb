"""The record of which networks made a set of features, and how two records differ."""

from typing import Literal

import msgspec

Role = Literal["detector", "encoder", "text_encoder", "ocr"]
CHOSEN_ROLES: tuple[Role, ...] = ("detector", "encoder", "text_encoder")  # those that the user can replace
_WHERE_FROM = ("name", "revision", "weights")  # a network that has only moved is the same network


class Network(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str  # on the hub, or the absolute path of a folder
    checksum: str  # of its files
    revision: str | None = None


class Detector(Network, frozen=True, kw_only=True, omit_defaults=True):
    kind: Literal["detr", "detectron2", "windows"]  # the last is the light preset's, and no network
    pixels: int = 0  # DETR: the area that images are resized to
    sides: tuple[int, ...] = ()  # detectron2: the shortest and the longest side
    weights: str | None = None  # detectron2: the user's file, in place of the zoo's


class Encoder(Network, frozen=True, kw_only=True, omit_defaults=True):
    side: int = 0  # of the pictures that it is given, where they are to be smaller than its own


class TextEncoder(Network, frozen=True, kw_only=True, omit_defaults=True):
    pooling: Literal["mean", "cls"] = "mean"


class Ocr(msgspec.Struct, frozen=True, omit_defaults=True):
    models: str
    pixels: int  # the area in which lines are looked for
    most_length: int = 0  # if given, only the largest print is read, up to so many line heights of it in all


class Networks(msgspec.Struct, frozen=True, kw_only=True):
    encoder: Encoder
    text_encoder: TextEncoder
    ocr: Ocr
    detector: Detector | None = None  # left out where no regions are wanted

    @property
    def is_light(self) -> bool:
        return bool(self.detector and self.detector.kind == "windows")

    def binding(self) -> "Networks":
        """Those that a later run must keep. Any detector may take the place of the light preset's windows."""
        return msgspec.structs.replace(self, detector=None) if self.is_light else self

    def identity(self, role: Role) -> dict[str, object]:
        """All that decides a network's results. Defaults are left out, so that a new field changes no old identity."""
        record = getattr(self, role)
        values = ((field, getattr(record, field.name)) for field in (msgspec.structs.fields(record) if record else ()))
        return {
            field.name: value for field, value in values if field.name not in _WHERE_FROM and value != field.default
        }

    def difference(self, other: "Networks") -> str | None:
        """The first network that `other` has other files for, in words."""
        for role in CHOSEN_ROLES:
            ours, theirs = getattr(self, role), getattr(other, role)
            if ours and theirs and ours.checksum != theirs.checksum:
                return other_network(role, ours.name, theirs.name)
        return None


def other_network(role: Role, ours: str, theirs: str) -> str:
    title = role.replace("_", " ")
    return f"other files for the {title} {ours}" if ours == theirs else f"the {title} {ours}, not {theirs}"
