"""The command line. A command parses, calls the API and delivers its result; heavy imports wait until it runs."""

import click

from . import ask, count, describe, measure, tools
from .shell import Group, example


@click.group(
    cls=Group,
    commands=[
        describe.describe,
        count.code,
        count.shares,
        count.groups,
        ask.rank,
        ask.symbols,
        ask.explain,
        ask.search,
        ask.serve,
        measure.evaluate,
        measure.compare,
        measure.reproduce,
        measure.export,
        measure.download,
        tools.inspect,
        tools.sample,
        tools.demo,
        tools.list_inputs,
    ],
    epilog=example(
        "coatt describe ad.jpg --preset small",
        "extract-features --images ads/ --out feats.h5 --preset small",
        "coatt describe --feats feats.h5",
    ),
)
@click.version_option(package_name="coatt")
def coatt() -> None:
    """Tell what an advertisement wants people to do, and why.

    extract-features makes the store that most commands read, and train-coatt makes a model.
    """
