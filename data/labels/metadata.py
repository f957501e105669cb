"""What the user knows of the ads besides their pictures: sites, brands, dates, spend.

An ad may have several rows, as one that ran on several sites has.
"""

import logging
from functools import cached_property

import numpy as np
import pandas as pd

from ..cells import amounts, months
from ..errors import CoattError
from ..process import without_cycle_collection
from ..store.reader import Store
from ..tables import Source, some_of
from .ad_tables import rows_by_ad
from .statements import tidy

log = logging.getLogger(__name__)
_MISSING = frozenset(("", "NA", "N/A", "n/a", "NaN", "NULL", "null", "-"))  # in a column of amounts or dates


class Metadata:
    @without_cycle_collection()
    def __init__(self, source: Source, store: Store) -> None:
        self.name, self._store = str(source), store
        found = rows_by_ad(source, store)
        # Indexed by the store's rows.
        self.table = pd.DataFrame([row.cells for _, row in found], [ad for ad, _ in found], dtype=object).fillna("")
        if len(lacking := np.setdiff1d(np.arange(len(store)), self.table.index)):
            named = some_of([store.ids[row] for row in lacking])
            log.warning("Ads with no row in %s: %d (%s).", source, len(lacking), named)

    def column(self, name: str) -> pd.Series:
        """By its name in any case."""
        for column in sorted(self.table, key=lambda column: column != name):
            if column.casefold() == name.strip().casefold():
                return self.table[column]
        raise CoattError(
            f"{self.name} has no column {name}. Beside the images, it has {some_of(list(self.table)) or 'none'}."
        )

    def categories(self, name: str) -> pd.Series:
        """Values that differ only in case or spacing are one, under their commonest spelling."""
        column = self.column(name)
        spellings = column.value_counts().index
        commonest = {tidy(cell): cell for cell in reversed(spellings)}
        return column.map({cell: commonest[tidy(cell)] for cell in spellings})

    def amounts(self, name: str) -> pd.Series:
        """NaN where there is none."""
        column = self.column(name)
        return column.map(amounts(_filled(column), f"The column {column.name} of {self.name}")).astype(float)

    def months(self, name: str) -> pd.Series | None:
        """None unless the column holds dates."""
        column = self.column(name)
        found = months(_filled(column), f"The column {column.name} of {self.name}")
        return None if found is None else column.map(found).fillna("")

    @cached_property
    def _by_id(self) -> pd.DataFrame:
        """An ad's several values stand in one cell."""
        repeated = self.table.index.duplicated(keep=False)
        merged = self.table[repeated].groupby(level=0).agg(lambda cells: "; ".join(dict.fromkeys(filter(None, cells))))
        table = pd.concat([self.table[~repeated], merged])
        return table.set_axis(pd.Index(self._store.ids)[table.index]).astype(str)

    def of(self, ad: str) -> dict[str, str]:
        """The cells that are filled."""
        return {name: cell for name, cell in self._by_id.reindex([ad], fill_value="").iloc[0].items() if cell}

    def beside(self, results: pd.DataFrame) -> pd.DataFrame:
        """`results` with our columns after its own. One whose name it has already is called "name (metadata)"."""
        found = self._by_id.reindex(results["image"], fill_value="").set_axis(results.index)
        taken = {name.casefold() for name in results}
        names = {name: f"{name} (metadata)" for name in found if name.casefold() in taken}
        return pd.concat([results, found.rename(columns=names)], axis=1)


def _filled(column: pd.Series) -> list[str]:
    return [cell for cell in column.unique() if cell not in _MISSING]
