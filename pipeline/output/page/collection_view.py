"""The collection: filters, charts and a gallery, and each of them as a file."""

import functools
import math
from urllib.parse import urlencode

import flask
import numpy as np
import pandas as pd
from flask import request
from werkzeug.wrappers import Response

from ....data.errors import CoattError
from ....data.process import one_thread_at_a_time
from ....data.store.reader import Store
from ...ask.ad_source import Chosen
from ...ask.collection import Filters, Selection
from ...ask.surveys import Tally
from ..collected_warnings import collected_warnings
from ..markup import jpeg_bytes
from ..plots import format_for
from .questions import COLUMN_PREFIX, filters_in, in_words, pairs_of, terms_of
from .site import address, download, site, table_download, view

views = flask.Blueprint("collection", __name__)
PAGE_SIZE, MOST_DESCRIBED = 36, 5000
_MOST_OPTIONS = 300  # a column with more values is typed
_SMALL, _LARGE = 360, 1344


def select(filters: Filters) -> Selection:
    return site().coatt.select(filters, site().require_desk().book)


@views.get("/")
def collection() -> str | tuple[str, int]:
    if not site().desk:
        return view("welcome")
    filters, coatt = filters_in(request.args), site().coatt
    pairs, columns = pairs_of(filters), coatt.metadata_columns()
    form = functools.partial(
        view,
        "collection",
        filters=filters,
        pairs=pairs,
        heading=in_words(filters),
        terms=[
            (term.in_words, address("/", *(pair for pair in pairs if pair != term.pair))) for term in terms_of(filters)
        ],
        columns={name: _options(column) for name, column in columns.items()},
        column_prefix=COLUMN_PREFIX,
    )
    try:
        with collected_warnings() as warnings:
            found = select(filters)
    except CoattError as error:
        return form(error=str(error), symbols=select(Filters()).surveys["symbols"].names), 400
    pages = max(math.ceil(len(found.rows) / PAGE_SIZE), 1)
    page = min(max(request.args.get("page", 1, type=int), 1), pages)
    shown = found.rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return form(
        error="",
        symbols=found.surveys["symbols"].names,
        warnings=warnings,
        found=found,
        tiles=list(
            zip(
                Chosen(found.store, shown).ids,
                shown,
                found.surveys["topics"].listed(shown),
                _aspects(found, shown),
                strict=True,
            )
        ),
        among=urlencode([*pairs, ("page", page)]),
        first=(page - 1) * PAGE_SIZE + 1,
        page=page,
        pages=pages,
        most_described=MOST_DESCRIBED,
    )


def _aspects(found: Selection, rows: np.ndarray) -> np.ndarray:
    sizes = found.store.read("picture_sizes", rows) if "picture_sizes" in found.store else np.ones((len(rows), 2))
    return sizes[:, 0] / sizes[:, 1]


def _options(column: pd.Series) -> list[str]:
    return column.cat.categories.tolist() if len(column.cat.categories) <= _MOST_OPTIONS else []


@views.get("/picture")
def picture() -> Response:
    """Only a file whose content is what the store recorded. It is encoded anew, so nothing else of it is sent."""
    coatt, ad, side = site().coatt, request.args.get("id", ""), _LARGE if request.args.get("large") else _SMALL
    store, (row,) = coatt.stored([ad])
    assert isinstance(store, Store)
    response = flask.Response(mimetype="image/jpeg", headers={"Cache-Control": "private, no-cache"})
    response.set_etag(f"{store.image_checksums[row]}-{side}")
    if not request.if_none_match.contains(str(response.get_etag()[0])):
        response.data = jpeg_bytes(coatt.picture(ad) or flask.abort(404), side)
    return response.make_conditional(request)


@views.get("/ads.csv")
def ads_table() -> Response:
    return table_download(select(filters_in(request.args)).table(), "ads")


@views.get("/descriptions.csv")
def descriptions_table() -> Response:
    found = select(filters_in(request.args))
    if len(found.rows) > MOST_DESCRIBED:
        raise CoattError(f"The page describes up to {MOST_DESCRIBED:,} ads at once. Add a filter.")
    return table_download(site().coatt.describe(Chosen(found.store, found.rows)), "descriptions")


def _tally(key: str) -> Tally:
    tallies = {tally.key: tally for tally in select(filters_in(request.args)).tallies}
    return tallies.get(key) or flask.abort(404)


@views.get("/counts/<key>.csv")
def counts_table(key: str) -> Response:
    tally = _tally(key)
    table = pd.DataFrame({"code": list(tally.counts), "ads": list(tally.counts.values()), "of": tally.ads})
    return table_download(table, key)


@views.get("/counts/<key>.png")
def counts_chart(key: str) -> Response:
    from ..count_chart import count_chart

    tally, which_ads = _tally(key), in_words(filters_in(request.args))
    with one_thread_at_a_time():  # matplotlib's settings are the whole process's
        file_format = format_for([*tally.counts, which_ads])
        return download(count_chart(tally, which_ads, file_format), f"{key}.{file_format}")
