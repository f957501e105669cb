"""What all views share: the objects behind them, addresses, and files to save."""

import io
import tempfile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import flask
import pandas as pd

from ....data.errors import CoattError
from ...ask.ad_source import Chosen
from ...ask.coatt import Coatt
from ..markup import render
from ..tables import save_table
from .desk import Desk
from .drops import MAX_UPLOAD_MB, Drops


class Site(NamedTuple):
    coatt: Coatt
    desk: Desk | None  # None without a store
    drops: Drops

    def require_desk(self) -> Desk:
        if not self.desk:
            raise CoattError("This page has no collection. Drop in an ad, or start it again with --feats.")
        return self.desk


def site() -> Site:
    found: Site = flask.current_app.extensions["coatt"]
    return found


def address(path: str, *pairs: tuple[str, object], **more: object) -> str:
    """What is empty is left out."""
    query = urlencode([(name, value) for name, value in (*pairs, *more.items()) if value])
    return f"{path}?{query}" if query else path


def view(template: str, **values: object) -> str:
    store = site().coatt.store
    shared = {"store_name": store and store.path.name, "address": address, "most_megabytes": MAX_UPLOAD_MB}
    return render(f"page/{template}.html", **shared, **values)


def aspect_of(ad: Chosen) -> float:
    """The page is laid out by it before the picture has come."""
    if "picture_sizes" in ad.ads:
        width, height = ad.ads.read("picture_sizes", ad.rows)[0]
    else:  # a store of the first format
        width, height = picture.size if (picture := site().coatt.picture(ad.ids[0])) else (1, 1)
    return float(width / height)


def download(content: bytes, name: str) -> flask.Response:
    return flask.send_file(io.BytesIO(content), as_attachment=True, download_name=name)


def table_download(table: pd.DataFrame, name: str) -> flask.Response:
    with tempfile.TemporaryDirectory(prefix="coatt-") as folder:
        save_table(table, path := Path(folder, "table.csv"))
        return download(path.read_bytes(), f"{name}.csv")
