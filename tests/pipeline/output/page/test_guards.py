"""The server stays on this machine, hands out nothing but the store's pictures, and writes only for its own page."""

import io
import signal
import socket
from pathlib import Path

import psutil
import pytest
import requests

from coatt.pipeline.output.page.drops import MAX_UPLOAD_MB

from ....browsing import serving
from ....conftest import refusal

AD = "synthetic-000.jpg"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_it_listens_on_loopback_behind_a_proxy_and_leaves_nothing(feats, sample, tmp_path, stop):
    (temporary := tmp_path / "temporary").mkdir()
    session = requests.Session()
    session.trust_env = False
    Path("sites.csv").write_text(f"image,site\n{AD},Gazette\n")
    options = "--feats", feats, "--metadata", "sites.csv"
    with serving(*options, HTTP_PROXY="http://127.0.0.1:9", TMPDIR=str(temporary)) as (address, server):
        connections = psutil.Process(server.pid).net_connections()
        assert {found.laddr.ip for found in connections if found.status == "LISTEN"} == {"127.0.0.1"}
        assert all(part in session.get(address).text for part in ("60 ads", "Gazette"))
        sent = session.post(f"{address}drop", files={"file": ("a.txt", b"no")}, headers={"Origin": address[:-1]})
        assert "a.txt" in sent.text
        server.send_signal(stop)
        assert server.wait(60) == 0
    assert not list(temporary.glob("coatt-*"))


def test_no_address_leads_to_another_file(client, feats, sample):
    for name in (feats, sample / AD, f"../{sample.name}/{AD}", "sites.csv"):
        for path in ("/picture", "/ad", "/ad/picture", "/ad/description.csv", "/code"):
            assert client.get(path, query_string={"id": str(name)}).status_code == 400
    assert client.get("/../feats.h5").status_code == client.get("/static/app.py").status_code == 404
    assert client.get("/picture", query_string={"id": AD}).mimetype == "image/jpeg"


def test_another_site_can_neither_read_nor_write(client, app):
    form = {"id": AD, "sample": "chosen", "codebook": app.extensions["coatt"].desk.fingerprint}
    for origin in ("https://elsewhere.example", "http://localhost:8000", "null", ""):
        for path in ("/code", "/drop"):
            assert client.post(path, data=form, environ_base={"HTTP_ORIGIN": origin}).status_code == 403
    assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
    for path in (f"/picture?id={AD}", "/?sentence=new", "/ads.csv"):
        assert client.get(path, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert "frame-ancestors 'none'" in client.get("/code").headers["Content-Security-Policy"]
    assert not Path("answers.csv").exists()
    assert client.post("/code", data=form).status_code == 303 and Path("answers.csv").exists()


def test_what_is_past_a_limit_is_refused(client):
    large = client.post("/drop", data={"file": (io.BytesIO(bytes(MAX_UPLOAD_MB * 2**20 + 1)), "large.jpg")})
    assert large.status_code == 413 and "Drop in a smaller one" in large.text
    assert "up to 200" in client.get("/ad", query_string={"id": AD, "statements": "Buy it\n" * 201}).text


def test_faults_of_the_command_are_one_line(feats):
    Path("mine.csv").write_text("image,statement\na.jpg,Buy it\n")
    assert "--answers" in refusal("coatt", "serve", "--feats", feats, "--answers", "mine.csv")
    assert "--one-choice" in refusal("coatt", "serve", "--feats", feats, "--codebook", "topics", "--one-choice")
    assert "--feats" in refusal("coatt", "serve", "--codebook", "topics")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal("coatt", "serve", "--port", taken.getsockname()[1])
