"""Make the shipped weights from scratch, and write them into data/shipped.

python -m fitting.shipped --feats feats.h5 [STEP]...
"""

from collections.abc import Sequence
from pathlib import Path

import click

from coatt.data.errors import CoattError
from coatt.pipeline.opening import open_store

from . import background, coders, gains, grounding, stance, writer
from .sections import Workshop

STEPS = {  # each may use what those before it wrote
    step.__name__: step
    for step in (
        background.fits,
        background.plain,
        background.pictures,
        background.word_counts,
        background.search,
        coders.symbols,
        coders.topics,
        coders.sentiments,
        coders.own_codes,
        stance.stance,
        gains.gains,
        grounding.places,
        writer.sentences,
        writer.brands,
        writer.actions,
        writer.reasons,
        writer.claims,
    )
}


@click.command(help=__doc__.splitlines()[0])
@click.option("--feats", type=click.Path(path_type=Path), required=True, help="A store with Pitt's annotations.")
@click.argument("steps", type=click.Choice(list(STEPS)), nargs=-1)
def main(feats: Path, steps: Sequence[str]) -> None:
    try:
        shop = Workshop(open_store(feats))
        if not shop.without_image or not shop.notes.sentiment_votes:
            raise CoattError(f"Extract some of Pitt's images into {feats}, with the annotations of all.")
        for name in (name for name in STEPS if name in (steps or STEPS)):
            STEPS[name](shop)
    except CoattError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
