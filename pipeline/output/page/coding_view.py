"""Coding ads one by one, and the agreement and shares that follow."""

import string

import flask
from flask import request
from werkzeug.wrappers import Response

from ....data.codes.answers import Answer, Marks
from ....data.codes.own_codes import by_choice
from ....data.errors import CoattError
from ....data.files import checksum
from ....data.process import one_thread_at_a_time
from ....train.agreement import YES_FROM
from ...ask.shares import Counting
from .. import share_chart
from ..plots import format_for
from .desk import CHOSEN, HARD, RANDOM, Desk, Offer
from .site import address, aspect_of, download, site, table_download, view

views = flask.Blueprint("coding", __name__)
_KEYS = "1234567890" + string.ascii_lowercase


@views.get("/code")
def code() -> Response | str:
    desk = site().require_desk()
    answered = desk.answers.by_ad()
    shared = {"desk": desk, "answered": answered, "coded": sum(not one.is_skipped for one in answered.values())}
    if "id" not in request.args:
        if offer := desk.next_offer():
            return flask.redirect(address("/code", id=offer.ad), 303)
        return view("coding", offer=None, **shared)
    ad = request.args["id"]
    stored = desk.coatt.stored([ad])
    offer, earlier = desk.offer_of(ad), list(answered)
    return view(
        "coding",
        offer=offer,
        marks=answered[ad].marks if ad in answered and not answered[ad].is_skipped else _suggested(desk, offer),
        groups=by_choice(desk.codes),
        keys=_KEYS,
        state=_state_of(answered.get(ad)),
        printed=stored.printed_on_one_line(),
        aspect=aspect_of(stored),
        before=earlier[: earlier.index(ad) if ad in answered else None][-1:],
        **shared,
    )


def _suggested(desk: Desk, offer: Offer) -> Marks:
    marks: dict[str, bool] = {}
    for choice, places in by_choice(desk.codes).items():
        own = {desk.codes[at].name: offer.probabilities.get(desk.codes[at].name, 0) for at in places}
        best = max(own, key=own.__getitem__)
        marks |= {name: name == best if choice else chance >= YES_FROM for name, chance in own.items()}
    return marks


def _state_of(answer: Answer | None) -> str:
    return checksum(repr(answer).encode())


def _ticked(desk: Desk) -> Marks:
    marks: dict[str, bool] = {}
    for choice, places in by_choice(desk.codes).items():
        ticked = set(request.form.getlist(f"codes {places[0]}", type=int)).intersection(places)
        if choice and len(ticked) != 1:
            raise CoattError(f"Choose one {choice}, or skip the ad.")
        marks |= {desk.codes[at].name: at in ticked for at in places}
    return marks


@views.post("/code")
def answer() -> Response:
    desk, form = site().require_desk(), request.form
    ad, sample = desk.coatt.stored([form["id"]]).ids[0], form["sample"]
    earlier = desk.answers.by_ad().get(ad)
    if sample not in (RANDOM, HARD, CHOSEN, earlier and earlier.sample):
        flask.abort(400)
    if form["codebook"] != desk.fingerprint:
        raise CoattError("The codebook has changed since this ad was shown, so nothing was saved. Load it again.")
    if "skip" not in form:
        marks = _ticked(desk)
        if earlier and earlier.marks != marks and form.get("earlier") != _state_of(earlier):
            raise CoattError("This ad was answered in another tab meanwhile, so nothing was saved. Load it again.")
        desk.save(ad, sample, marks)
    elif not earlier:  # passing over an ad that has an answer leaves that
        desk.save(ad, sample, {})
    return flask.redirect("/code", 303)


@views.get("/progress")
def progress() -> str:
    found = (desk := site().require_desk()).progress()
    method = "" if found.shares is None else share_chart.method_in_words(found.shares, Counting())
    return view("progress", progress=found, method=method, has_answers=desk.answers.path.exists())


@views.get("/progress/<any(agreement, shares):part>.csv")
def table(part: str) -> Response:
    found = getattr(site().require_desk().progress(), part)
    return flask.abort(404) if found is None else table_download(found, part)


@views.get("/progress/shares.png")
def chart() -> Response:
    if (shares := site().require_desk().progress().shares) is None:
        flask.abort(404)
    with one_thread_at_a_time():  # matplotlib's settings are the whole process's
        file_format = format_for(shares.code)
        return download(share_chart.drawn(shares, Counting(), file_format), f"shares.{file_format}")


@views.get("/answers.csv")
def answers() -> Response:
    path = site().require_desk().answers.path
    return download(path.read_bytes(), path.name) if path.exists() else flask.abort(404)
