"""Save results for spreadsheets and other programs."""

from pathlib import Path

import pandas as pd

from ...data.errors import CoattError
from ...data.files import publishing

_FORMULA_STARTS = ("=", "+", "-", "@")


def _as_text(value: object) -> object:
    """Spreadsheets run a cell that looks like a formula, unless an apostrophe comes first."""
    formula = isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r")))
    return f"'{value}" if formula else value


def save_table(table: pd.DataFrame, path: Path | str) -> None:
    """As Parquet, exactly; or as CSV that Excel opens rightly, in which text stays text."""
    path = Path(path)
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise CoattError(f"Cannot tell how to save {path}. End its name in .csv or .parquet.")
    with publishing(path) as draft:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
        else:
            texts = {name: table[name].map(_as_text) for name in table.select_dtypes(exclude="number")}
            safe = table.assign(**texts).rename(columns=_as_text)
            safe.to_csv(draft, index=False, encoding="utf-8-sig", float_format="%.6g")
