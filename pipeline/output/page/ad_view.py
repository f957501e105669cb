"""One ad, stored or dropped in, with the user's statements ranked for it."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qsl

import flask
import pandas as pd
from flask import request
from PIL import Image
from werkzeug.datastructures import MultiDict
from werkzeug.wrappers import Response

from ....data.errors import CoattError
from ....data.labels.statements import checked
from ....data.pictures.shown import LONGEST_SIDE
from ....data.process import one_thread_at_a_time
from ...ask.ad_source import Chosen
from ..markup import jpeg_bytes
from .collection_view import PAGE_SIZE, select
from .drops import Drop
from .questions import Pairs, filters_in, in_words, pairs_of
from .site import address, aspect_of, download, site, table_download, view

if TYPE_CHECKING:
    from ...ask.portrait import Portrait

views = flask.Blueprint("ad", __name__)
MAX_STATEMENTS = 200


class Asked(NamedTuple):
    """The ad that an address names."""

    title: str
    ad: Chosen
    pairs: Pairs  # that name it
    drop: Drop | None = None
    page: int = 1

    def picture(self) -> Image.Image | None:
        return self.drop.pictures[self.page - 1] if self.drop else site().coatt.picture(self.title)

    def portrait(self, statements: list[str]) -> "Portrait":
        desk = site().desk
        book = desk.book if desk and (desk.book.coded or not isinstance(desk.book.codebook, str)) else None
        return site().coatt.portrait(self.ad, statements, book)


class Steps(NamedTuple):
    """Through the list that the user came from."""

    title: str
    back: str
    before: str
    after: str


def _asked() -> Asked:
    if not (key := request.args.get("dropped")):
        site().require_desk()
        return Asked(ad := request.args.get("id", ""), site().coatt.stored([ad]), [("id", ad)])
    drop = site().drops[key]
    page = min(max(request.args.get("page", 1, type=int), 1), len(drop.pictures))
    ad_of_page = Chosen(drop.ads.ads, drop.ads.rows[page - 1 : page])
    return Asked(drop.title(page), ad_of_page, [("dropped", key), ("page", str(page))], drop, page)


def _statements() -> list[str]:
    lines = [line.strip() for line in request.args.get("statements", "").splitlines() if line.strip()]
    if len(lines) > MAX_STATEMENTS:
        raise CoattError(f"These are {len(lines)} statements. Write up to {MAX_STATEMENTS}.")
    if not lines and "statements" in request.args:
        raise CoattError("Write a few statements first, one on each line.")
    return [checked(line, f"Statement {at}") for at, line in enumerate(lines, 1)]


def _steps(asked: Asked) -> Steps | None:
    if asked.drop or not (among := request.args.get("among")):
        return None
    filters = filters_in(MultiDict(parse_qsl(among)))
    found = select(filters)
    if not len(places := (found.rows == asked.ad.rows[0]).nonzero()[0]):
        return None
    at, statements = int(places[0]), request.args.get("statements")
    before, after = (
        address("/ad", id=found.store.ids[found.rows[other]], among=among, statements=statements)
        if 0 <= other < len(found.rows)
        else ""
        for other in (at - 1, at + 1)
    )
    back = address("/", *pairs_of(filters), page=at // PAGE_SIZE + 1)
    return Steps(f"{in_words(filters)}: {at + 1:,} of {len(found.rows):,}", back, before, after)


@views.get("/ad")
def ad() -> str:
    asked, coatt = _asked(), site().coatt
    try:
        statements, error = _statements(), ""
    except CoattError as refusal:
        statements, error = [], str(refusal)
    return view(
        "ad",
        asked=asked,
        aspect=aspect_of(asked.ad),
        portrait=asked.portrait(statements),
        relatives=coatt.relatives(asked.ad) if coatt.store else None,
        steps=_steps(asked),
        among=request.args.get("among", ""),
        typed=request.args.get("statements", ""),
        error=error,
    )


@views.post("/drop")
def drop() -> Response:
    if not (file := request.files.get("file")) or not file.filename:
        raise CoattError("No file was chosen. Drop an ad anywhere on this page, or press “Open a file”.")
    key = site().drops.add(file.filename, file.read())
    return flask.redirect(address("/ad", dropped=key, statements=request.form.get("statements", "").strip()), 303)


@views.get("/ad/picture")
def picture() -> Response:
    return flask.Response(jpeg_bytes(_asked().picture() or flask.abort(404), LONGEST_SIDE), mimetype="image/jpeg")


@views.get("/ad/attention.png")
def attention() -> Response:
    from ..attention_figure import attention_figure

    asked = _asked()
    explanation = replace(asked.portrait([]).explanation, image=asked.title, picture=asked.picture())
    with one_thread_at_a_time():  # matplotlib's settings are the whole process's
        return download(attention_figure(explanation), "attention.png")


@views.get("/ad/<any(description, symbols, codes, ranking, relatives):part>.csv")
def table(part: str) -> Response:
    asked = _asked()
    found = _relatives(asked) if part == "relatives" else _part(asked.portrait(_statements()), part)
    return table_download(
        found.assign(image=asked.title)[["image", *found.columns.drop("image", errors="ignore")]], part
    )


def _relatives(asked: Asked) -> pd.DataFrame:
    copies, neighbours, _ = site().coatt.relatives(asked.ad)
    kinds = ["copy"] * len(copies) + ["similar"] * len(neighbours)
    return pd.DataFrame({"other": [*copies, *neighbours], "kind": kinds})


def _part(portrait: "Portrait", part: str) -> pd.DataFrame:
    explanation = portrait.explanation
    if part == "description":
        return pd.DataFrame([portrait.description._asdict() | {"printed_text": " ".join(explanation.printed_text)}])
    if part == "symbols":
        rows = [(name, score, *explanation.symbol_boxes[str(name)]) for name, score in explanation.symbols.items()]
        return pd.DataFrame(rows, columns=["symbol", "score", "x1", "y1", "x2", "y2"])
    if part == "ranking" and portrait.weighing:
        return portrait.weighing.table().reset_index()
    return portrait.codes if part == "codes" and portrait.codes is not None else flask.abort(404)
