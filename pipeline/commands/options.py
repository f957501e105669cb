"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from ...train.settings import CUES, SYMBOL_SOURCES, VARIANTS, TrainSettings

Decorator = Callable[[Any], Any]
EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
PATH = click.Path(path_type=Path)
_DEFAULTS = TrainSettings()


def together(*options: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def feats(required: bool) -> Decorator:
    return click.option("--feats", type=PATH, required=required, help="The store that extract-features wrote.")


def _setting(name: str, help: str, **more: Any) -> Decorator:
    default = getattr(_DEFAULTS, name.replace("-", "_"))
    return click.option(f"--{name}", default=default, show_default=bool(default), help=help, **more)


model = click.option("--model", type=PATH, help="A folder that train-coatt wrote. Without it, the untrained model.")
preset = click.option(
    "--preset",
    type=click.Choice(["default", "small"]),
    help="default: DETR ResNet-101 and GloVe. small: DETR ResNet-50.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
annotations = click.option(
    "--annotations", type=EXISTING, help="A table (image, statement, topic), or Pitt's annotation folder."
)
only_with_symbols = click.option(
    "--only-with-symbols", is_flag=True, help="The paper's subset: ads with an annotated symbol."
)
schedule = together(
    _setting("seed", "Seeds every random choice."),
    _setting("epochs", "The most passes over the training ads."),
    _setting("patience", "Stop after so many epochs with no better validation result."),
    _setting("batch-size", "Ads in a batch."),
    _setting("learning-rate", "For the paper's variants."),
    _setting("symbol-source", "The paper's variants' symbol scores.", type=click.Choice(SYMBOL_SOURCES)),
    click.option("--suppression/--no-suppression", default=True, help="The appendix's rule for hops after the first."),
)
training = together(
    _setting("variant", "The model.", type=click.Choice(VARIANTS)),
    _setting("hops", "Rounds of co-attention."),
    schedule,
    _setting("max-ads", "Learn from only so many ads.", type=click.IntRange(1)),
    _setting("without", "A cue that coatt-plus leaves out; may be repeated.", type=click.Choice(CUES), multiple=True),
)


def take_settings(arguments: dict[str, Any], **fixed: Any) -> TrainSettings:
    """Remove the training options from a command's arguments."""
    return TrainSettings(
        **fixed, **{part.name: arguments.pop(part.name) for part in fields(TrainSettings) if part.name in arguments}
    )
