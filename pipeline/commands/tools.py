"""coatt inspect, sample, demo and list-inputs."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import click

from ... import pipeline
from ...data.errors import CoattError
from . import options
from .figures import figures_as_text
from .params import params, read_section
from .results import Result, Table, deliver
from .shell import Command, example

_PATH_OPTIONS = ("images", "annotations", "symbols", "word-vectors", "candidates")
_NETWORK_OPTIONS = ("detector", "weights", "encoder", "text-encoder")


def _fact_rows(facts: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        parts = {f"{key}: {name}": part for name, part in value.items()} if isinstance(value, dict) else {key: value}
        yield from ((name, part if isinstance(part, str) else json.dumps(part)) for name, part in parts.items())


@click.command(cls=Command, epilog=example("coatt inspect feats.h5 --verify"))
@click.argument("path", type=options.PATH)
@click.option("--verify", is_flag=True, help="Read everything against its checksum, and fail on damage.")
@options.as_json
def inspect(path: Path, verify: bool, as_json: bool) -> None:
    """Say what a store or a model holds, and how it was made."""
    facts = pipeline.inspect(path, verify=verify)
    rows = _fact_rows({key: value for key, value in facts.items() if key != "damage"})
    deliver(Result([Table(["path", str(path)], rows)], lambda: facts), as_json)
    if damage := facts.get("damage"):
        raise CoattError(" ".join(damage))


@click.command(cls=Command, epilog=example("coatt sample --out ads"))
@click.option("--out", type=options.PATH, required=True, help="A new or empty folder.")
@click.option("--count", type=click.IntRange(1, 100_000), default=120, show_default=True, help="How many.")
@click.option("--seed", default=0, help="The same seed draws the same ads.")
@params
def sample(out: Path, count: int, seed: int) -> None:
    """Draw synthetic ads with statements and symbol boxes, to try coatt on."""
    from ...data.sample_folder import draw_sample

    draw_sample(out, count, seed)
    deliver(Result([f"Drew {count} synthetic ads in {out}."]))


@click.command(cls=Command, epilog=example("coatt demo --out coatt-demo"))
@click.option(
    "--out", type=options.PATH, default="coatt-demo", show_default=True, help="The folder for all that it makes."
)
@click.option("--count", type=click.IntRange(30, 100_000), default=120, show_default=True, help="How many ads.")
def demo(out: Path, count: int) -> None:
    """Draw synthetic ads, then extract, train, evaluate and explain, with the small preset."""
    from ..stages.demo import run_demo

    last = f"These ads are synthetic, so the figures only show that it runs. Open {out / 'report.html'}"
    deliver(Result([*figures_as_text(run_demo(out, count)), last]))


@click.command(
    "list-inputs", cls=Command, hidden=True, epilog=example("coatt list-inputs params.yaml:extract --out inputs.txt")
)
@click.argument("sections", nargs=-1, metavar="[FILE:SECTION]...")
@click.option("--code", type=options.EXISTING, multiple=True, help="A folder of source code; may be repeated.")
@click.option("--out", type=options.PATH, required=True, help="The list to write.")
def list_inputs(sections: Sequence[str], code: Sequence[Path], out: Path) -> None:
    """For DVC: list the checksums of the files that sections of params.yaml name."""
    from ..stages.input_list import write_input_list

    entries = [entry for section in sections for entry in read_section(section).items()]
    paths = [Path(value) for name, values in entries if name in _PATH_OPTIONS + _NETWORK_OPTIONS for value in values]
    write_input_list(out, paths, code)
