import threading
from pathlib import Path

import pytest
import waitress

from coatt.pipeline import Coatt, Store
from coatt.pipeline.ask.surveys import Book
from coatt.pipeline.output.page.app import create_app
from coatt.pipeline.output.page.desk import Desk

from ....browsing import browsing

CODES = ["vehicle", "=food", "<b>gadget</b>"]


@pytest.fixture
def codebook():
    Path("codebook.txt").write_text("\n".join(CODES))
    return Path("codebook.txt").absolute()


@pytest.fixture
def coatt(feats):
    sites = "".join(f"{ad},{['news', '<i>games'][at % 2]}\n" for at, ad in enumerate(Store(feats).ids))
    Path("sites.csv").write_text(f"image,site\n{sites}")
    return Coatt(feats, metadata="sites.csv")


@pytest.fixture
def app(coatt, codebook):
    return create_app(coatt, Desk(coatt, Book(codebook), Path("answers.csv")))


@pytest.fixture
def client(app):
    client = app.test_client()
    client.environ_base["HTTP_ORIGIN"] = "http://localhost"
    return client


@pytest.fixture
def address(app):
    """In this process, which has the libraries loaded already."""
    server = waitress.create_server(app, host="127.0.0.1", port=0, threads=8)
    threading.Thread(target=server.run, daemon=True).start()
    return f"http://127.0.0.1:{server.effective_port}/"


@pytest.fixture
def page(address):
    with browsing(base_url=address) as page:
        yield page
