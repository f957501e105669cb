"""--params: take a command's options from a section of a YAML file, such as DVC's params.yaml.

DVC can turn a section into options itself, but it drops a false, and garbles a list or a null.
"""

from collections.abc import Sequence
from pathlib import Path

import click

from ...data.errors import CoattError
from ...data.text_files import read_text

_NULLS = ("", "~", "null", "Null", "NULL")


def read_section(source: str) -> dict[str, list[str]]:
    """For FILE:SECTION, the values of each entry that has any. A section that is a list is one entry."""
    import yaml

    file, _, section = source.rpartition(":")
    if not file:
        raise CoattError(f"--params takes FILE:SECTION, such as params.yaml:train, not {source}.")
    try:
        # Every value stays text, for its option to read as it would on the command line.
        sections = yaml.load(read_text(Path(file)), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise CoattError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(sections, dict) or section not in sections:
        raise CoattError(f"{file} has no section called {section}.")
    entries = sections[section] if isinstance(sections[section], dict) else {section: sections[section]}
    listed = {name.replace("_", "-"): value if isinstance(value, list) else [value] for name, value in entries.items()}
    if nested := [name for name, values in listed.items() if not all(isinstance(value, str) for value in values)]:
        raise CoattError(f"{source}: {nested[0]} must be a value or a list of values.")
    return {
        name: kept for name, values in listed.items() if (kept := [value for value in values if value not in _NULLS])
    }


def _take(context: click.Context, _: click.Parameter, sources: Sequence[str]) -> None:
    defaults: dict[str, object] = {}
    for source in sources:
        for name, values in read_section(source).items():
            option = _option(context, name, source)
            if len(values) > 1 and not option.multiple:
                raise CoattError(f"{source}: {name} takes one value, not a list of {len(values)}.")
            if f"--{name}" in option.secondary_opts:  # as in `no-suppression: true`
                defaults[str(option.name)] = not click.BOOL(values[0], option, context)
            elif option.is_flag or values != ["false"]:  # an option that takes a value is turned off by leaving it out
                defaults[str(option.name)] = values if option.multiple else values[0]
    context.default_map = defaults


def _option(context: click.Context, name: str, source: str) -> click.Option:
    for option in context.command.params:
        if isinstance(option, click.Option) and (
            f"--{name}" in option.opts + option.secondary_opts or name == option.name
        ):
            return option
    raise CoattError(f"{source}: {context.command_path} has no option --{name}. See its --help.")


params = click.option(
    "--params",
    metavar="FILE:SECTION",
    multiple=True,
    is_eager=True,
    expose_value=False,
    callback=_take,
    help="Take options from a section of a YAML file; may be repeated.",
)
