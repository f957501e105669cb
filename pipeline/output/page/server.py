"""Run the page on this machine alone, until it is stopped."""

import importlib.util
import logging
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from ....data.errors import CoattError
from ...ask.coatt import Coatt
from ...ask.collection import Filters
from ...ask.surveys import Book

log = logging.getLogger(__name__)
_LOOPBACK, _USUAL_PORTS = "127.0.0.1", range(7860, 7960)
_FIRST_VIEW_SECONDS = 2
_THREADS = 16  # a question that waits for its turn holds one


def serve(coatt: Coatt, book: Book, answers: Path | None, port: int | None) -> None:
    if not all(map(importlib.util.find_spec, ("flask", "waitress"))):
        raise CoattError('The web page needs Flask and waitress. In coatt\'s checkout, run: pip install ".[web]"')
    import waitress

    from .app import create_app
    from .desk import Desk
    from .drops import MAX_UPLOAD_MB

    listener, desk = _bound(port), Desk(coatt, book, answers) if coatt.store else None
    if desk:  # a fault in the user's tables is then an error of the command
        coatt.select(Filters(), desk.book)
        threading.Thread(target=_warm_up, args=(coatt,), daemon=True).start()
    _say_each_message_once()
    logging.getLogger("waitress").setLevel(logging.ERROR)
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):  # as for Ctrl-C, temporary files are then deleted
        signal.signal(getattr(signal, name), lambda *_: sys.exit())
    # Up to this size, it is the app that refuses an upload, and in better words.
    server = waitress.create_server(
        create_app(coatt, desk), sockets=[listener], threads=_THREADS, max_request_body_size=2 * MAX_UPLOAD_MB * 2**20
    )
    log.info("Open http://%s:%d/ in a browser. Ctrl-C stops it.", *listener.getsockname())
    server.run()


def _bound(port: int | None) -> socket.socket:
    for number in [port] if port else _USUAL_PORTS:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, number))
    raise CoattError("That port is taken, or closed to you. Choose another with --port.")


def _warm_up(coatt: Coatt) -> None:
    """Load what the first ad and the first search need, while the user looks at the first view."""
    assert coatt.store
    with suppress(CoattError):  # the question that meets it again will show it
        time.sleep(_FIRST_VIEW_SECONDS)
        coatt.select(Filters(sentence=f"an ad {time.time_ns()}"))  # which no cache holds, so the encoders load
        coatt.relatives(ad := coatt.stored(coatt.store.ids[:1]))
        coatt.portrait(ad)
        coatt.select(Filters(symbol="anything"))


def _say_each_message_once() -> None:
    """The same tables are read again after each answer."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        was_said = record.msg in said
        said.add(record.msg)
        return not was_said

    for handler in logging.getLogger("coatt").handlers:
        handler.addFilter(is_new)
