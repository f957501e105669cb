"""Take arguments in whatever form a notebook passes them, or refuse them by name."""

import operator
import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ParamSpec, SupportsIndex, TypeVar

from ..data.errors import CoattError, users_errors
from ..data.sheets import Frame
from ..data.tables import Source

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Kind = TypeVar("Kind")


def public(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """For each call of the API: whatever the user can mend is a `CoattError`."""
    return users_errors()(function)


def _wrong(name: str, wanted: str, value: object) -> CoattError:
    return CoattError(f"{name} must be {wanted}, not {repr(value)[:60]}.")


def as_path(value: object, name: str) -> Path:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise _wrong(name, "a path", value)
    return Path(value).expanduser()


def optional_path(value: object, name: str) -> Path | None:
    return None if value is None else as_path(value, name)


def as_table(value: object, name: str) -> Source:
    """The path of a table, or a pandas frame."""
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        return Frame(f"the {name} frame", value)
    if not isinstance(value, str | os.PathLike):
        raise _wrong(name, "a path or a pandas frame", value)
    return as_path(value, name)


def as_tables(values: object, name: str) -> list[Source]:
    """None, one, or a list. Each frame gets a name of its own."""
    if not isinstance(values, list | tuple):
        return [] if values is None else [as_table(values, name)]
    return [as_table(value, f"{name}[{at}]") for at, value in enumerate(values)]


def optional_text(value: object, name: str) -> str | None:
    if value is not None and not isinstance(value, str):
        raise _wrong(name, "text", value)
    return value


def as_list(values: object, name: str) -> list[object]:
    """One text or path, or any collection: a list, an array, a Series, a generator."""
    if isinstance(values, str | os.PathLike):
        return [values]
    if not isinstance(values, Iterable) or isinstance(values, bytes | Mapping) or getattr(values, "ndim", 1) != 1:
        raise CoattError(f"{name} must be a text, or a flat list or column of them; not this {type(values).__name__}.")
    return list(values)


def as_texts(values: object, name: str, known: Sequence[str] | None = None) -> list[str]:
    texts = []
    for value in () if values is None else as_list(values, name):
        if not isinstance(value, str | os.PathLike):
            raise _wrong(f"Each of {name}", "text", value)
        if known is not None and value not in known:
            raise CoattError(f"{name} has no {str(value)!r}. Choose from {', '.join(known)}.")
        texts.append(str(os.fspath(value)))
    return texts


def optional_count(value: object, name: str, least: int = 1) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, SupportsIndex) or operator.index(value) < least:
        raise _wrong(name, f"a whole number from {least}", value)
    return operator.index(value)


def as_flag(value: object, name: str) -> bool:
    """To Python, even "no" is true."""
    if not isinstance(value, Hashable) or value not in (True, False, None):
        raise _wrong(name, "True or False", value)
    return bool(value)


def require_kind(value: Kind | None, kind: type[Kind], name: str) -> Kind | None:
    if value is not None and not isinstance(value, kind):
        raise _wrong(name, f"a {kind.__name__}", value)
    return value
