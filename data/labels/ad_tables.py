"""Read a table of the user's own columns, with rows that name ads."""

import logging
import re
from collections.abc import Container
from pathlib import Path

from ..errors import CoattError
from ..sheets import from_text_cell
from ..store.reader import Store
from ..tables import Columns, Row, Source, read_table, some_of

log = logging.getLogger(__name__)
_AS_A_FLOAT = re.compile(r"(?<=\d{3})\.0$")  # as pandas saves a column of numbers that has a gap
_NAMES_OF_IMAGE = ("file", "filename", "file name", "image file", "image name", "image id", "path", "ad", "ad id", "id")


def rows_by_ad(source: Source, store: Store, other_columns: Container[str] = ()) -> list[tuple[int, Row]]:
    """Each row that names an ad, after that ad's row in the store. The others are counted and named.

    None of the `other_columns`, which are in lower case, is taken for that of the images.
    """
    aliases = [name for name in _NAMES_OF_IMAGE if name not in other_columns]
    rows = read_table(source, Columns(("image",), aliases={"image": aliases}, keeps_others=True))
    names = [_AS_A_FLOAT.sub("", from_text_cell(row.cells.pop("image"))) for row in rows]
    if nameless := [row.where for row, name in zip(rows, names, strict=True) if not name]:
        log.warning("Rows that name no image, and are not used: %d (%s).", len(nameless), some_of(nameless, "; "))
    place = source if isinstance(source, Path) else Path(source.name)
    ids = store.matcher().match(dict.fromkeys(filter(None, names)), place)
    found = [store.row_of.get(ids.get(name, "")) for name in names]
    unknown = [name for name, at in zip(names, found, strict=True) if name and at is None]
    if all(at is None for at in found):
        has = f"Its first image is {unknown[0]}" if unknown else "It has no row below its header"
        raise CoattError(f"{source} names no ad of {store.name}. {has}, and the store's ids look like {store.ids[0]}.")
    if unknown:
        named = some_of(list(dict.fromkeys(unknown)))
        log.warning(
            "Rows of %s that fit no ad of %s, and are not used: %d (%s).", source, store.name, len(unknown), named
        )
    return [(at, row) for at, row in zip(found, rows, strict=True) if at is not None]
