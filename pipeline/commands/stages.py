"""extract-features and train-coatt."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import TypedDict, Unpack

import click

from ... import pipeline
from ...data.errors import CoattError
from . import options
from .params import params
from .results import Result, deliver
from .shell import Command, example

log = logging.getLogger(__name__)


class _Networks(TypedDict):
    preset: str | None
    detector: str | None
    weights: Path | None
    encoder: str | None
    text_encoder: str | None
    grid: bool | None


@click.command(
    cls=Command,
    epilog=example("extract-features --images ads/ --out feats.h5 --preset small", "extract-features --out feats.h5"),
)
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
@click.option(
    "--forget",
    type=click.Choice(["annotations", "symbols", "word-vectors"]),
    multiple=True,
    help="Drop what an earlier run was given by this option; may be repeated.",
)
@click.option("--switch", is_flag=True, help="Allow other networks or another folder, and keep the earlier work.")
@click.option("--prune", is_flag=True, help="Delete the work that the store does not use, such as that of absent ads.")
@click.option("--overwrite", is_flag=True, help="Both --switch and --prune.")
@click.option("--strict", is_flag=True, help="Exit with an error if any image was skipped.")
@click.option("--ray", metavar="ADDRESS", help="Spread the work over a Ray cluster; `local` starts one.")
@params
@options.as_json
def extract_features(
    images: Path | None,
    out: Path,
    word_vectors: Path | None,
    symbols: Path | None,
    annotations: Path | None,
    forget: tuple[str, ...],
    switch: bool,
    prune: bool,
    overwrite: bool,
    strict: bool,
    ray: str | None,
    as_json: bool,
    **networks: Unpack[_Networks],
) -> None:
    """Run the pretrained networks on ads, and store what they see.

    A rerun does only what is new. What it is not given, --images included, is as the store remembers it.
    """
    done = pipeline.extract_features(
        images,
        out,
        pipeline.NetworkChoice(**networks),
        annotations=annotations,
        symbols=symbols,
        word_vectors=word_vectors,
        forget=forget,
        ray=ray,
        switch=switch,
        prune=prune,
        overwrite=overwrite,
    )
    for ad, reason in done.skipped.items():
        log.warning("Skipped %s: %s", ad, reason)
    absent = f", {len(done.absent)} absent" if done.absent else ""
    lines = [
        f"{out}: {done.stored} stored, {done.reused} reused, {len(done.skipped)} skipped{absent}.",
        f"Images with statements: {done.with_statements}. Images without annotations: {done.without_annotations}. "
        f"Annotated ads without an image: {done.annotations_without_image}.",
    ]
    deliver(Result(lines, lambda: asdict(done)), as_json)
    if strict and done.skipped:
        raise CoattError("Some images were skipped, and --strict is set. Repair or remove them.")


@click.command(cls=Command, epilog=example("train-coatt --feats feats.h5 --hops 2"))
@options.feats(required=True)
@click.option("--out", type=options.PATH, default="model", show_default=True, help="The model's folder.")
@options.annotations
@options.training
@click.option("--overwrite", is_flag=True, help="Delete the model that is in --out, instead of keeping it in earlier/.")
@click.option("--if-labelled", is_flag=True, help="With too few labels, save the untrained model instead of failing.")
@params
@options.as_json
def train_coatt(
    feats: Path,
    out: Path,
    annotations: Path | None,
    overwrite: bool,
    if_labelled: bool,
    as_json: bool,
    **settings: Unpack[options.Training],
) -> None:
    """Train a model on a store's statements. A run that was stopped goes on where it was."""
    done = pipeline.train(
        feats,
        out,
        pipeline.TrainSettings(**settings),
        annotations=annotations,
        overwrite=overwrite,
        if_labelled=if_labelled,
    )
    saved = "Saved {variant} in {model}: {ads} training ads; epoch {best_epoch} was best on {validation_ads} others."
    lines = [saved.format(**done) if done["ads"] else f"Saved the untrained model in {done['model']}."]
    if done["ads"] and not done["best_epoch"]:
        lines.append("No epoch beat the starting weights on those ads, so the model keeps them.")
    if done["earlier_model"]:
        lines.append(f"The model that was there is kept in {done['earlier_model']}.")
    deliver(Result(lines, lambda: done), as_json)
