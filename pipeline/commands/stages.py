"""extract-features and train-coatt."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ... import pipeline
from ...data.errors import CoattError
from . import options
from .shell import Command, example, plain, print_json


@click.command(cls=Command, epilog=example("extract-features --images ads/ --out feats.h5 --preset small"))
@click.option("--images", type=options.PATH, help="A folder of ads, or one image.")
@click.option("--out", type=options.PATH, required=True, help="The store to make or update.")
@options.preset
@click.option("--detector", help="A DETR hub name or folder; detectron2; or a detectron2 C4 config.")
@click.option("--weights", type=options.FILE, help="The weights file for detectron2.")
@click.option("--encoder", help="A SigLIP hub name or folder.")
@click.option("--text-encoder", help="A BERT sentence encoder's hub name or folder.")
@click.option("--word-vectors", type=options.FILE, help="A GloVe text file, .zip or .gz.")
@click.option("--symbols", type=options.FILE, help="Your own symbols, one a line, instead of the 53.")
@options.annotations
@click.option("--grid/--no-grid", default=None, help="Also store the feature grid that VSE-Att needs.")
@click.option("--strict", is_flag=True, help="Exit with an error if any image was skipped.")
@click.option("--ray", metavar="ADDRESS", help="Spread the work over a Ray cluster; `local` starts one.")
@click.option("--forget", multiple=True)
@click.option("--switch", is_flag=True)
@click.option("--prune", is_flag=True)
@click.option("--overwrite", is_flag=True, help="Replace a store made from other networks or another folder.")
@options.as_json
def extract_features(images: Path, out: Path, strict: bool, as_json: bool, **arguments: Any) -> None:
    """Run the pretrained networks on ads, and store what they see. A rerun does only what is new."""
    names = ("preset", "detector", "weights", "encoder", "text_encoder", "grid")
    networks = pipeline.NetworkChoice(**{name: arguments.pop(name) for name in names})
    result = pipeline.extract_features(images, out, networks, **arguments)
    for ad, reason in result.skipped.items():
        click.echo(plain(f"Skipped {ad}: {reason}"), err=True)
    if as_json:
        print_json(asdict(result))
    else:
        click.echo(
            plain(
                f"{out}: {result.stored} stored, {result.reused} reused, {len(result.skipped)} skipped, {len(result.absent)} absent."
            )
        )
        click.echo(
            f"Images with statements: {result.with_statements}. Images without annotations: "
            f"{result.without_annotations}. Annotated ads without an image: {result.annotations_without_image}."
        )
    if strict and result.skipped:
        raise CoattError("Some images were skipped, and --strict is set. Repair or remove them.")


@click.command(cls=Command, epilog=example("train-coatt --feats feats.h5 --hops 2"))
@options.feats(required=True)
@click.option("--out", type=options.PATH, default="model", show_default=True, help="The model's folder.")
@options.annotations
@options.training
@options.as_json
def train_coatt(feats: Path, out: Path, annotations: Path | None, as_json: bool, **arguments: Any) -> None:
    """Train a model on a store's statements. A run that was stopped goes on where it was."""
    summary = pipeline.train(feats, out, options.take_settings(arguments), annotations=annotations)
    if as_json:
        print_json(summary)
    else:
        message = (
            "Saved {variant} in {model}: {ads} training ads; epoch {best_epoch} was best on {validation_ads} others."
        )
        click.echo(plain(message.format(**summary)))
