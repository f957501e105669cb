"""Save frames for spreadsheets and other programs."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow
from pyarrow import compute, csv

from ...data.errors import CoattError
from ...data.files import publishing
from ...data.labels.annotation_files import COLUMNS, is_marked_as_own, is_result_header, mark_as_own
from ...data.sheets import as_text_cell
from ...data.tables import Columns, peek_header
from ..arguments import as_path, public
from .destinations import RESULT_TABLE, has_result_columns, require_destination

_CODING_TABLE = Columns(("image", "sample"))
_NEEDS_QUOTES = '[",\r\n]'


@public
def save_table(table: pd.DataFrame | pd.Series, path: Path | str) -> None:
    """As Parquet, exactly; or as CSV that Excel opens rightly, in which text stays text.

    An index that holds more than row numbers, as that of a pivot does, is saved too.
    """
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise CoattError(f"save_table takes a pandas frame and a path, not a {type(table).__name__} first.")
    flat = _flat(pd.DataFrame(table))
    save_parts([flat], as_path(path, "path"), is_marked=_looks_like_labels(list(flat.columns), COLUMNS))


def save_parts(parts: Iterable[pd.DataFrame], path: Path, is_marked: bool | None = None) -> int:
    """Frames with the same columns, one below the other, of which only one is in memory. Gives the number of rows.

    By default, the file is marked as ours unless its columns show that.
    """
    require_destination(path, RESULT_TABLE._replace(is_one=_is_not_labels))
    parts = iter(parts)
    first = next(parts)
    with publishing(path) as draft:
        rows = (_write_parquet if path.suffix.lower() == ".parquet" else _write_csv)(first, parts, draft)
        if not has_result_columns(first.columns) if is_marked is None else is_marked:
            mark_as_own(path, draft)
    return rows


def _write_csv(first: pd.DataFrame, rest: Iterable[pd.DataFrame], path: Path) -> int:
    """By Arrow, since pandas is slow at millions of rows."""
    rows = 0
    with path.open("wb") as stream:
        first[:0].rename(columns=as_text_cell).to_csv(stream, index=False, encoding="utf-8-sig")
        for table in itertools.chain([first], rest):
            cells = pyarrow.table({name: _cells(table[name]) for name in table})
            # Arrow quotes either all text or none.
            texts = (column for column in cells.columns if pyarrow.types.is_dictionary(column.type))
            quoted = cells.num_columns == 1 or any(
                _needs_quotes(chunk.dictionary) for text in texts for chunk in text.chunks
            )
            csv.write_csv(
                cells, stream, csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
            )
            rows += len(table)
    return rows


def _cells(column: pd.Series) -> pyarrow.Array:
    """Real numbers as they are, and all else as text, of which each distinct value is looked at once."""
    if column.dtype.kind in "iuf":
        return pyarrow.array(column, from_pandas=True)
    if column.dtype == object:
        numbers, values = pd.factorize(column.map(_as_text, na_action="ignore"))
    else:
        numbers, values = pd.factorize(column)
        values = values.astype(str) if column.dtype.kind in "mMc" else list(map(_as_text, values.tolist()))
    return pyarrow.DictionaryArray.from_arrays(
        pyarrow.array(numbers, mask=numbers < 0), pyarrow.array(list(values), pyarrow.string())
    )


def _needs_quotes(texts: pyarrow.Array) -> bool:
    return bool(compute.any(compute.match_substring_regex(texts, _NEEDS_QUOTES)).as_py())


def _looks_like_labels(header: list[str], kind: Columns) -> bool:
    return kind.is_header(header) and not is_result_header(header)


def _is_not_labels(path: Path) -> bool:
    """A frame may have any columns, so of all tables only the user's labels can be told from one of ours."""
    if path.suffix.lower() != ".csv" or is_marked_as_own(path):
        return True
    return not any(_looks_like_labels(peek_header(path, kind) or [], kind) for kind in (COLUMNS, _CODING_TABLE))


def _write_parquet(first: pd.DataFrame, rest: Iterable[pd.DataFrame], path: Path) -> int:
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


def _as_text(value: object) -> str:
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    return as_text_cell(value) if isinstance(value, str) else str(value)
