"""Put the views together, behind the guards that keep other sites out."""

import flask
from werkzeug.exceptions import HTTPException

from ....data.errors import CoattError
from ...ask.coatt import Coatt
from ..markup import TEMPLATES, render
from . import ad_view, coding_view, collection_view
from .desk import Desk
from .drops import MAX_UPLOAD_MB, Drops
from .site import Site, view

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MESSAGES = {
    404: "There is nothing at this address.",
    413: f"That file is larger than {MAX_UPLOAD_MB} MB. Drop in a smaller one.",
}


def create_app(coatt: Coatt, desk: Desk | None) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    # Another site could otherwise read the page by pointing its own name at this machine.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=MAX_UPLOAD_MB * 2**20)
    app.extensions["coatt"] = Site(coatt, desk, Drops(coatt))
    for module in (collection_view, ad_view, coding_view):
        app.register_blueprint(module.views)
    app.add_url_rule("/style.css", "style", lambda: flask.Response(render("page/page.css"), mimetype="text/css"))
    app.add_url_rule("/page.js", "script", lambda: flask.send_file(TEMPLATES / "page/page.js", "text/javascript"))
    app.before_request(_refuse_other_sites)
    app.after_request(_with_headers)
    app.register_error_handler(CoattError, lambda error: (view("message", message=str(error)), 400))
    app.register_error_handler(HTTPException, _http_error)
    return app


def _refuse_other_sites() -> tuple[str, int] | None:
    """Browsers say where a request comes from, and a page cannot forge that. Even a question writes to the cache."""
    request = flask.request
    if request.method == "POST" and request.origin != request.host_url.rstrip("/"):
        return view("message", message="Only this page itself may send that."), 403
    is_harmless = request.endpoint in ("style", "script") or request.full_path == "/?"
    if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_harmless:
        onward = request.host_url + request.full_path[1:]
        return view("message", message="Another site has led you here.", onward=onward), 403
    return None


def _with_headers(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _http_error(error: HTTPException) -> tuple[str, int]:
    status = error.code or 500
    usual = "Something went wrong in coatt. The terminal tells what." if status == 500 else f"{error.name}."
    return view("message", message=_MESSAGES.get(status, usual)), status
