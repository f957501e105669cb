"""What all commands share: one-line errors, messages on standard error, and printing results."""

import json
import logging
import re
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import click

from ...data.errors import CoattError
from ...data.process import keep_freed_memory

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: object) -> str:
    """One line, with nothing in it that a terminal would obey."""
    return _CONTROL.sub(" ", str(text)).encode(errors="replace").decode()


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(plain(record.getMessage()), err=True)


def _fail(message: object, status: int = 1) -> NoReturn:
    click.echo(f"Error: {plain(message)}", err=True)
    sys.exit(status)


class Command(click.Command):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        log = logging.getLogger("coatt")
        log.handlers, log.propagate = [_Messages()], False
        log.setLevel(logging.INFO)
        keep_freed_memory()
        warnings.filterwarnings("ignore", "Image size")  # Pillow's; we have a limit of our own
        kwargs["standalone_mode"] = False
        try:
            super().main(*args, **kwargs)
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
        except click.ClickException as error:
            _fail(f"{error.format_message()} See --help.", error.exit_code)
        except click.Abort:
            _fail("Stopped. The same command goes on from here.", 130)
        except CoattError as error:
            _fail(error)
        except OSError as error:
            _fail(CoattError.from_system(error))


class Group(Command, click.Group):
    pass


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [
        list(header),
        *([f"{value:.3f}" if isinstance(value, float) else plain(value) for value in row] for row in rows),
    ]
    widths = [max(len(row[at]) for row in cells) for at in range(len(header))]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))
