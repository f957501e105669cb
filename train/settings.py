"""The settings of a training run: as the user gives them, and complete for each family of models.

Imports nothing heavy, since --help reads it.
"""

import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import msgspec

from ..data.errors import CoattError
from .models.variants import PLUS, VARIANTS, Variant

SYMBOL_SOURCES = ("zero-shot", "classifier", "annotators")
CUES = ("whole ad", "regions", "reason's regions", "symbols", "printed words", "printed meaning", "stance", "wording")
DEPARTURES = ("siglip-regions", "pretrained-sentences", "no-tanh", "symbol-mean")  # from the paper
DEFAULT_HOPS, MAX_HOPS = 2, 16


class Schedule(msgspec.Struct, frozen=True, kw_only=True):
    """What every variant takes."""

    variant: str
    learning_rate: float
    seed: int = 0
    epochs: int = 60  # at most
    patience: int = 10  # epochs without a better validation result
    batch_size: int = 128  # ads
    max_ads: int | None = None  # train and validate on only so many ads, for learning curves
    hops: int = DEFAULT_HOPS  # 0 for the variants that have none

    @property
    def kind(self) -> Variant:
        return VARIANTS[self.variant]

    @property
    def title(self) -> str:
        return self.kind.title.format(hops=f"-{self.hops}" if self.hops > 1 else "")

    @property
    def hops_for_places(self) -> int:
        """The paper's models place symbols as the untrained coatt-plus does."""
        return self.hops if self.kind.family == "plus" else DEFAULT_HOPS

    @property
    def symbols_from(self) -> str:
        """One of SYMBOL_SOURCES."""
        return "zero-shot"


class PlusSettings(Schedule, frozen=True, kw_only=True):
    variant: str = PLUS
    learning_rate: float = 0.02
    without: tuple[str, ...] = ()  # cues to leave out, for ablations


class PaperSettings(Schedule, frozen=True, kw_only=True):
    learning_rate: float = 5e-4
    margin: float = 0.2
    joint_size: int = 200
    dropout: float = 0.3
    suppression: bool = True
    symbol_source: str = "zero-shot"
    departures: tuple[str, ...] = ()

    @property
    def kind(self) -> Variant:
        variant = VARIANTS[self.variant]
        return variant._replace(array="region_embeddings") if "siglip-regions" in self.departures else variant

    @property
    def title(self) -> str:
        return super().title + (f" ({', '.join(self.departures)})" if self.departures else "")

    @property
    def symbols_from(self) -> str:
        return self.symbol_source


ModelSettings = PlusSettings | PaperSettings
_WHOLE_NUMBERS = {  # the least and the most
    "hops": (0, MAX_HOPS),
    "seed": (0, 2**32 - 1),
    "epochs": (1, math.inf),
    "patience": (1, math.inf),
    "batch_size": (2, math.inf),
    "max_ads": (1, math.inf),
    "joint_size": (1, math.inf),
}
_FRACTIONS = {"learning_rate": (0, math.inf), "margin": (0, 2), "dropout": (-1e-9, 1)}  # between these
_CHOICES = {"variant": tuple(VARIANTS), "symbol_source": SYMBOL_SOURCES}
_SEVERAL = {"without": CUES, "departures": DEPARTURES}
FOR_SOME_VARIANTS = {name for variant in VARIANTS.values() for name in variant.options}


def option_name(setting: str) -> str:
    return "--" + setting.replace("_", "-").replace("departures", "departure")


@dataclass(frozen=True)
class TrainSettings:
    """None stands for the variant's default. A setting that the variant would not use is refused."""

    variant: str = PLUS
    hops: int | None = None
    seed: int = 0
    epochs: int | None = None
    patience: int | None = None
    batch_size: int | None = None
    max_ads: int | None = None
    learning_rate: float | None = None
    margin: float | None = None
    joint_size: int | None = None
    dropout: float | None = None
    suppression: bool | None = None
    symbol_source: str | None = None
    without: Sequence[str] | str | None = None
    departures: Sequence[str] | str | None = None

    def __post_init__(self) -> None:
        for name, value in ({"variant": self.variant, "seed": self.seed} | self.given()).items():
            object.__setattr__(self, name, _plain_value(name, value))
        options = VARIANTS[self.variant].options
        if foreign := [name for name in self.given() if name in FOR_SOME_VARIANTS and name not in options]:
            takers = [variant.name for variant in VARIANTS.values() if foreign[0] in variant.options]
            raise CoattError(f"{option_name(foreign[0])} is for {', '.join(takers)}, not {self.variant}. Leave it out.")
        if unused := [name for name in self.departures or () if name not in VARIANTS[self.variant].departures]:
            raise CoattError(f"--departure {unused[0]} would change nothing in {self.variant}. Leave it out.")
        if self.variant != PLUS and self.hops == 0:
            raise CoattError(f"{self.variant} takes from 1 to {MAX_HOPS} --hops, not 0.")
        if self.suppression is not None and self.hops == 1:
            raise CoattError("Suppression starts at the second hop. Leave the option out, or give --hops 2.")
        if set(self.without or ()) >= set(CUES) - {"wording", "stance"}:
            raise CoattError("--without leaves no cue that looks at the ad. Keep one.")

    def given(self) -> dict[str, object]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def complete(self) -> ModelSettings:
        variant = VARIANTS[self.variant]
        values = self.given() | ({} if "hops" in variant.options else {"hops": 0})
        if variant.family == "plus":
            return msgspec.convert(values, PlusSettings)
        return msgspec.convert(values, PaperSettings)


def _plain_value(name: str, value: object) -> object:
    """As one of Python's own types, whatever numpy or pandas made of it."""
    if name in _WHOLE_NUMBERS:
        least, most = _WHOLE_NUMBERS[name]
        if isinstance(value, numbers.Integral) and least <= int(value) <= most:
            return int(value)
        wanted = f"a whole number from {least}" + (f" to {most}" if most < math.inf else "")
    elif name in _FRACTIONS:
        low, high = _FRACTIONS[name]
        if isinstance(value, numbers.Real) and low < float(value) < high:
            return float(value)
        wanted = "a positive number" + (f" below {high}" if high < math.inf else "")
    elif name == "suppression":
        if value in (True, False):
            return bool(value)
        wanted = "true or false"
    elif name in _SEVERAL:
        given = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        if all(one in _SEVERAL[name] for one in given):
            return tuple(one for one in _SEVERAL[name] if one in given) or None
        wanted = f"among {', '.join(_SEVERAL[name])}"
    else:
        if isinstance(value, str) and value in _CHOICES[name]:
            return str(value)
        wanted = f"one of {', '.join(_CHOICES[name])}"
    raise CoattError(f"{option_name(name)} must be {wanted}, not {value!r}.")
