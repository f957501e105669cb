import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from coatt.pipeline import Coatt, Store
from coatt.pipeline.output.web import MAX_UPLOAD_MB

from ...data.pictures.test_moving import save, slide
from ...data.pictures.test_pages import write_pdf

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def served(feats, model, sample):
    command = [Path(sys.executable).with_name("coatt"), "serve", "--feats", feats, "--model", model]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command += ["--port", str(port), "--images", sample]
    with subprocess.Popen(command, cwd=feats.parent, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stderr if (found := re.search(r"http://127\S+", line)))
            assert address.endswith(f":{port}/")
            yield address, psutil.Process(server.pid)
        finally:
            server.terminate()


def test_it_listens_on_loopback_and_serves_no_files(served, feats, model):
    address, process = served
    assert {found.laddr.ip for found in process.net_connections() if found.status == "LISTEN"} == {"127.0.0.1"}
    for path in (feats, "feats.h5", model / "model.json"):
        assert requests.get(f"{address}gradio_api/file={path}").status_code == 403
    assert requests.get(address, headers={"Host": "elsewhere.example"}).status_code == 400


def test_an_upload_past_the_limit_is_refused(served):
    files = {"files": ("large.jpg", bytes(MAX_UPLOAD_MB * 2**20 + 1))}
    assert requests.post(f"{served[0]}gradio_api/upload", files=files).status_code == 413


@pytest.mark.browser
def test_ranking_and_searching_in_a_browser(served, sample, feats, model):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, elsewhere = browser.new_page(viewport={"width": 1280, "height": 1000}), []
        page.route(
            lambda url: not url.startswith(served[0]),
            lambda route: (elsewhere.append(route.request.url), route.abort()),
        )
        expect.set_options(timeout=90_000)
        page.goto(served[0])
        page.get_by_role("button", name="Rank", exact=True).click()
        expect(page.get_by_role("alert").filter(has_text="Drop in an ad")).to_be_visible()
        page.set_input_files("input[type=file]", sample / "synthetic-000.jpg")
        expect(page.locator(".file-preview")).to_be_visible()
        page.get_by_label("Statements, one a line").fill("I should buy this car\n<img src=x id=planted>")
        page.get_by_role("button", name="Rank", exact=True).click()
        expect(page.locator("#ranking table")).to_contain_text("<img src=x id=planted>")
        assert page.locator("#ranking img").count() == 1 and not page.locator("#planted").count()
        page.screenshot(path="rank.png")

        page.get_by_role("tab", name="Search the store").click()
        page.get_by_label("Sentence").fill(Store(feats).printed(7).replace("\n", " "))
        page.keyboard.press("Enter")
        expect(page.locator("#found")).to_contain_text("synthetic-007.jpg")
        page.get_by_label("Or a symbol").click()
        page.get_by_role("option", name="danger").click()
        best = Coatt(feats, model).ads_with("danger").iloc[0]
        expect(page.locator("#found figcaption").first).to_have_text(f"{best.image} ({best.score:.2f})")
        expect(page.locator("#found img")).to_have_count(24)
        page.screenshot(path="search.png")
        assert not elsewhere


def test_an_upload_may_be_a_video_or_have_pages(served):
    write_pdf("leaflet.pdf", "Fresh bread", "Run further")
    save("clip.mp4", [slide("navy", "Hot pizza")] * 10)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        for name, ads in (("leaflet.pdf", ["leaflet.pdf", "leaflet.pdf#page=2"]), ("clip.mp4", ["clip.mp4"])):
            page.goto(served[0])
            page.set_input_files("input[type=file]", name)
            expect(page.locator(".file-preview")).to_be_visible(timeout=90_000)
            page.get_by_label("Statements, one a line").fill("I should eat")
            page.get_by_role("button", name="Rank", exact=True).click()
            expect(page.locator("#ranking h3")).to_have_text(ads, timeout=90_000)
