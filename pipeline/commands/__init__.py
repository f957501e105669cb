"""The command line. A command parses, calls the API and prints; heavy imports wait until it runs."""

import json
from pathlib import Path

import click

from ... import pipeline
from ...data.errors import CoattError
from . import ask, measure, options
from .shell import Group, example, plain, print_json, print_table


@click.command(epilog=example("coatt inspect feats.h5 --verify"))
@click.argument("path", type=options.EXISTING)
@click.option("--verify", is_flag=True, help="Read everything against its checksum, and fail on damage.")
@options.as_json
def inspect(path: Path, verify: bool, as_json: bool) -> None:
    """Say what a store or a model holds, and how it was made."""
    facts = pipeline.inspect(path, verify=verify)
    if as_json:
        print_json(facts)
    else:
        rows = [
            (f"{key}: {name}", part)
            for key, value in facts.items()
            if isinstance(value, dict)
            for name, part in value.items()
        ]
        rows = [(key, value) for key, value in facts.items() if not isinstance(value, dict) and key != "damage"] + rows
        print_table(
            ["path", plain(path)],
            [(key, json.dumps(value) if isinstance(value, dict | list) else value) for key, value in rows],
        )
    if damage := facts.get("damage"):
        raise CoattError(" ".join(damage))


@click.command(epilog=example("coatt sample --out ads"))
@click.option("--out", type=options.PATH, required=True, help="A new or empty folder.")
@click.option("--count", type=click.IntRange(1, 100_000), default=120, show_default=True, help="How many.")
@click.option("--seed", default=0, help="The same seed draws the same ads.")
def sample(out: Path, count: int, seed: int) -> None:
    """Draw synthetic ads with statements and symbol boxes, to try coatt on."""
    from ...data.sample import draw_sample

    draw_sample(out, count, seed)
    click.echo(plain(f"Drew {count} synthetic ads in {out}."))


@click.command(epilog=example("coatt demo --out coatt-demo"))
@click.option(
    "--out", type=options.PATH, default="coatt-demo", show_default=True, help="The folder for all that it makes."
)
@click.option("--count", type=click.IntRange(30, 100_000), default=120, show_default=True, help="How many ads.")
def demo(out: Path, count: int) -> None:
    """Draw synthetic ads, then extract, train, evaluate and explain, with the small preset."""
    from ..stages.demo import run_demo

    measure.print_figures(run_demo(out, count))
    click.echo(plain(f"These ads are synthetic, so the figures only show that it runs. Open {out / 'report.html'}"))


@click.group(
    cls=Group,
    commands=[
        ask.rank,
        ask.symbols,
        ask.explain,
        ask.search,
        ask.serve,
        measure.evaluate,
        measure.reproduce,
        measure.download,
        inspect,
        sample,
        demo,
    ],
    epilog=example("extract-features --images ads/ --out feats.h5 --preset small", "coatt symbols --feats feats.h5"),
)
@click.version_option(package_name="coatt")
def coatt() -> None:
    """Tell what an advertisement wants people to do, and why.

    extract-features makes the store that most commands read, and train-coatt makes a model.
    """
