"""Options that several commands share, each group with the type of the arguments that it gives."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict, TypeVar

import click
import msgspec

from ...train.models.variants import PLUS, VARIANTS
from ...train.settings import CUES, DEPARTURES, SYMBOL_SOURCES, PaperSettings, PlusSettings, option_name

Function = TypeVar("Function", bound=Callable[..., object])
Decorator = Callable[[Any], Any]
EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _NotEmpty(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":  # as an unset shell variable is; Python would take it for the working folder
            self.fail("it is empty.", param, ctx)
        return super().convert(value, param, ctx)


PATH = _NotEmpty(path_type=Path)


def together(*options: Decorator) -> Decorator:
    def apply(command: Function) -> Function:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def feats(required: bool) -> Decorator:
    return click.option("--feats", type=PATH, required=required, help="The store that extract-features wrote.")


model = click.option("--model", type=PATH, help="A folder that train-coatt wrote. Without it, the untrained model.")
preset = click.option(
    "--preset",
    type=click.Choice(["default", "small", "light"]),
    help="default: DETR ResNet-101 and GloVe. small: DETR ResNet-50. light: the fastest, with no detector, a smaller "
    "picture and only the larger print. A store or a model remembers its own.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
annotations = click.option(
    "--annotations", type=EXISTING, help="A table (image, statement, topic), or Pitt's annotation folder."
)
only_with_symbols = click.option(
    "--only-with-symbols", is_flag=True, help="The paper's subset: ads with any symbol label."
)


def _setting(name: str, kind: type | click.ParamType, help: str) -> Decorator:
    """It is None unless given, so that a variant can refuse what it would not use."""
    families = (msgspec.structs.asdict(PlusSettings()), msgspec.structs.asdict(PaperSettings(variant="vse")))
    defaults = dict.fromkeys(str(family[name]) for family in families if family.get(name) is not None)
    shown = "; for the paper's variants, ".join(defaults)
    return click.option(option_name(name), type=kind, help=f"{help}  [default: {shown}]" if shown else help)


seeds = click.option(
    "--seeds", type=click.IntRange(1, 100), help="Train so many times, from --seed up. The lists stay those of --seed."
)


class Schedule(TypedDict):
    seed: int
    epochs: int | None
    patience: int | None
    batch_size: int | None
    learning_rate: float | None
    margin: float | None
    dropout: float | None
    joint_size: int | None
    symbol_source: str | None
    suppression: bool | None


schedule = together(
    click.option("--seed", default=0, show_default=True, help="Seeds every random choice."),
    _setting("epochs", int, "The most passes over the training ads."),
    _setting("patience", int, "Stop after so many epochs with no better validation result."),
    _setting("batch_size", int, "Ads in a batch."),
    _setting("learning_rate", float, "Adam's."),
    _setting("margin", float, "For the paper's variants: that of the hinge loss."),
    _setting("dropout", float, "For the paper's variants: on words, and on the fused vector."),
    _setting("joint_size", int, "For the paper's variants: the size of the LSTM and of the joint space."),
    _setting("symbol_source", click.Choice(SYMBOL_SOURCES), "For the paper's variants that see symbols."),
    click.option(
        "--suppression/--no-suppression", default=None, help="The appendix's rule for the hops after the first; on."
    ),
)


class Training(Schedule):
    variant: str
    hops: int | None
    max_ads: int | None
    without: tuple[str, ...]
    departures: tuple[str, ...]


training = together(
    click.option("--variant", type=click.Choice(list(VARIANTS)), default=PLUS, show_default=True, help="The model."),
    _setting("hops", int, "Rounds of co-attention, for the variants that have it."),
    schedule,
    _setting("max_ads", int, "Learn from only so many ads."),
    click.option(
        "--without", type=click.Choice(CUES), multiple=True, help="A cue that coatt-plus leaves out; may be repeated."
    ),
    click.option(
        "--departure",
        "departures",
        type=click.Choice(DEPARTURES),
        multiple=True,
        help="A change to one of the paper's models; may be repeated.",
    ),
)
