"""Save frames for spreadsheets and other programs."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ...data.errors import CoattError
from ...data.files import publishing
from ...data.labels.annotation_files import COLUMNS, is_marked_as_own, is_result_header, mark_as_own
from ...data.tables import peek_header
from ..arguments import as_path, public
from .destinations import RESULT_TABLE, require_destination

_FORMULA_STARTS = ("=", "+", "-", "@")


@public
def save_table(table: pd.DataFrame | pd.Series, path: Path | str) -> None:
    """As Parquet, exactly; or as CSV that Excel opens rightly, in which text stays text.

    An index that holds more than row numbers, as that of a pivot does, is saved too.
    """
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise CoattError(f"save_table takes a pandas frame and a path, not a {type(table).__name__} first.")
    save_parts([_flat(pd.DataFrame(table))], as_path(path, "path"))


def save_parts(parts: Iterable[pd.DataFrame], path: Path) -> int:
    """Frames with the same columns, one below the other, of which only one is in memory. Gives the number of rows."""
    require_destination(path, RESULT_TABLE._replace(is_one=_is_not_labels))
    parts = iter(parts)
    first = next(parts)
    with publishing(path) as draft:
        is_parquet = path.suffix.lower() == ".parquet"
        rows = (_write_parquet if is_parquet else _write_csv)(first, parts, draft)
        if not is_parquet and COLUMNS.is_header(list(first.columns)) and not is_result_header(list(first.columns)):
            mark_as_own(path, draft)
    return rows


def _write_csv(first: pd.DataFrame, rest: Iterable[pd.DataFrame], path: Path) -> int:
    rows = 0
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        for table in itertools.chain([first], rest):
            texts = {name: table[name].map(_as_text) for name in table.select_dtypes(exclude="number")}
            table.assign(**texts).rename(columns=_as_text).to_csv(stream, index=False, header=table is first)
            rows += len(table)
    return rows


def _is_not_labels(path: Path) -> bool:
    """A frame may have any columns, so of all tables only the user's labels can be told from one of ours."""
    header = peek_header(path, COLUMNS) if path.suffix.lower() == ".csv" else None
    return not header or is_result_header(header) or is_marked_as_own(path)


def _write_parquet(first: pd.DataFrame, rest: Iterable[pd.DataFrame], path: Path) -> int:
    import pyarrow
    from pyarrow import parquet

    # A column that is empty in the first frame is taken to hold text.
    as_text = {pyarrow.null(): pyarrow.string(), pyarrow.list_(pyarrow.null()): pyarrow.list_(pyarrow.string())}
    rows = 0
    try:
        found = pyarrow.Schema.from_pandas(first, preserve_index=False)
        schema = pyarrow.schema(
            [field.with_type(as_text.get(field.type, field.type)) for field in found], found.metadata
        )
        with parquet.ParquetWriter(path, schema) as writer:
            for table in itertools.chain([first], rest):
                writer.write_table(pyarrow.Table.from_pandas(table, schema, preserve_index=False))
                rows += len(table)
    except pyarrow.ArrowException as error:
        raise CoattError(f"Parquet cannot hold this frame: {error.args[-1]}. Save it as .csv.") from error
    return rows


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """With one row of distinct column names, and nothing of worth in its index."""
    names = [" ".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name in table.columns]
    table = table.set_axis(names, axis=1)
    if table.index.names != [None] or not pd.api.types.is_integer_dtype(table.index):
        index = table.index.to_frame(index=False).rename(columns={0: "index"})
        # After set_index(..., drop=False), the column is there already.
        table = pd.concat([index.drop(columns=names, errors="ignore"), table.reset_index(drop=True)], axis=1)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise CoattError(f"The frame has two columns called {name}. Rename one.")
    return table.rename(columns=str)


def _as_text(value: object) -> object:
    """Spreadsheets run a cell that looks like a formula, unless an apostrophe comes first."""
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    formula = isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r")))
    return f"'{value}" if formula else value
