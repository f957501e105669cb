import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from coatt.data.download import download, unzip
from coatt.data.text.word_vectors import load_word_vectors
from coatt.pipeline import CoattError

from ..conftest import refusal, run


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name, start = self.path[1:], int(self.headers["Range"][6:-1])
        self.server.asked.append((name, start))
        if name not in self.server.files:
            return self.send_error(403)
        rest = self.server.files[name][start:]
        self.send_response(206)
        self.send_header("Content-Length", str(len(rest)))
        self.end_headers()
        self.wfile.write(rest[: self.server.cuts.pop(name, None)])

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.cuts, server.asked, server.url = {}, {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_broken_download_goes_on_where_it_stopped(server):
    server.files |= {f"subfolder-{at}.zip": zipped({f"{at}/1.jpg": "x" * 200_000}) for at in range(11)}
    server.files |= {
        "annotations_images.zip": zipped({"image/Topics.json": "{}"}),
        "clustered_symbol_list.json": b"{}",
        "glove.6B.zip": b"glove",
    }
    server.cuts["subfolder-3.zip"] = 2**17
    words = ("coatt", "download", "--out", "pitt", "--mirror", server.url)
    assert "subfolder-3.zip" in refusal(*words)
    server.asked.clear()
    run(*words)
    assert server.asked[0] == ("subfolder-3.zip", 2**17)
    assert Path("pitt/ads/3/1.jpg").read_text() == "x" * 200_000 and len(list(Path("pitt/ads").iterdir())) == 12


def test_a_checksum_is_verified_and_a_refusal_names_the_way_out(server):
    server.files["w.pkl"] = b"weights"
    with pytest.raises(CoattError, match="checksum"):
        download(f"{server.url}/w.pkl", Path("w.pkl"), "", md5_prefix="000000")
    assert not list(Path().iterdir())
    assert (
        download(f"{server.url}/w.pkl", Path("w.pkl"), "", hashlib.md5(b"weights").hexdigest()[:6]).read_bytes()
        == b"weights"
    )
    with pytest.raises(CoattError, match=r"HTTP 403\)\. Ask"):
        download(f"{server.url}/other", Path("other"), "Ask.")


def test_an_archive_cannot_leave_its_folder():
    Path("a.zip").write_bytes(zipped({"fine.txt": "", "../out.txt": ""}))
    with pytest.raises(CoattError, match="outside"):
        unzip(Path("a.zip"), Path("in"))
    assert not list(Path().rglob("*.txt"))


def test_word_vector_files():
    Path("a.txt").write_bytes("\ufeff3 2\r\ncar 1 2\r\n. . . 0 0\r\nbus 3 4 \r\n\r\n".encode())
    table = load_word_vectors(Path("a.txt"))
    assert table.words == ["car", "bus"] and table.phrases([["tram", "car bus"]]).tolist() == [[2, 3]]
    Path("b.txt").write_text("car 1 2\nbus 3")
    with pytest.raises(CoattError, match="line 2"):
        load_word_vectors(Path("b.txt"))
