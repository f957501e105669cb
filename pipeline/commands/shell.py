"""What all commands share: one-line errors, messages on standard error, and options that are given once."""

import io
import logging
import re
import sys
import warnings
from collections import Counter
from typing import Any, NoReturn

import click

from ...data.errors import CoattError, users_errors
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


def _take_over_process() -> None:
    """What a library must leave alone, and a command may set."""
    log = logging.getLogger("coatt")
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    keep_freed_memory()
    warnings.filterwarnings("ignore", module="PIL")  # we have a limit of our own, and name each damaged file
    if isinstance(sys.stdout, io.TextIOWrapper):  # a letter that the terminal lacks is written as its code
        sys.stdout.reconfigure(errors="backslashreplace")


class Command(click.Command):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        _take_over_process()
        kwargs["standalone_mode"] = False
        try:
            with users_errors():
                super().main(*args, **kwargs)
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
        except click.ClickException as error:
            _fail(f"{error.format_message()} See --help.", error.exit_code)
        except click.Abort:
            _fail("Stopped. The same command goes on from here.", 130)
        except CoattError as error:
            _fail(error)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click would keep the last of a repeated option, and drop the others in silence."""
        _, _, in_order = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(in_order).items():
            takes_one_value = isinstance(option, click.Option) and not option.multiple
            if count > 1 and takes_one_value and (option.secondary_opts or not getattr(option, "is_flag", False)):
                raise click.UsageError(f"{option.opts[0]} is given {count} times, but takes one value.")
        rest = super().parse_args(ctx, args)
        for option in set(in_order):
            if option.name in (ctx.default_map or {}):
                logging.getLogger("coatt").warning(
                    "%s is on the command line, so its entry in --params is not used.", option.opts[0]
                )
        return rest


class Group(Command, click.Group):
    pass


def example(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)
