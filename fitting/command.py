"""The command line that the fitting scripts share."""

from collections.abc import Callable
from pathlib import Path

import click

from coatt.data.errors import CoattError
from coatt.data.store.reader import Store
from coatt.pipeline.opening import open_store


def fitting_command(refit: Callable[[Store, bool], None]) -> click.Command:
    """Make a command of a function that takes a store, and whether to write."""

    @click.command(help=refit.__doc__)
    @click.option("--feats", type=click.Path(path_type=Path), required=True, help="A store with Pitt's annotations.")
    @click.option("--write", is_flag=True, help="Replace the shipped values.")
    def command(feats: Path, write: bool) -> None:
        try:
            refit(open_store(feats), write)
        except CoattError as error:
            raise click.ClickException(str(error)) from error

    return command
