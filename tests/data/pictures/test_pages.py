"""The pages of PDF and TIFF files, and SVG."""

import base64
import io
from pathlib import Path

import matplotlib
import numpy as np
import pypdfium2 as pdfium
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from coatt.data.pictures import limits
from coatt.data.pictures.decoding import open_ad, open_image
from coatt.pipeline import Coatt, Store

from ...conftest import answer, refusal, rerun, run
from .test_images import lettering


def write_pdf(name, *texts):
    """The first page also has a picture with lettering."""
    with matplotlib.rc_context({"pdf.fonttype": 42}), PdfPages(name) as pages:
        for at, text in enumerate(texts):
            figure = Figure((6, 4))
            figure.text(0.1, 0.8, text, size=24)
            figure.text(2, 2, "off the page")
            figure.text(0.7, 0.1, "hidden", color="white")
            if not at:
                figure.figimage(np.asarray(lettering()), 20, 20)
            pages.savefig(figure)


@pytest.fixture
def paged(ads, sample):
    write_pdf(ads / "leaflet.pdf", "Свежий хлеб", "Run further", "Last page")
    posters = [Image.open(sample / f"synthetic-{at:03}.jpg") for at in (5, 6)]
    posters[0].save(ads / "scan.tif", save_all=True, append_images=posters[1:])
    return ["leaflet.pdf", "leaflet.pdf#page=2", "leaflet.pdf#page=3", "scan.tif", "scan.tif#page=2"]


def test_each_page_is_an_ad_and_a_pdfs_own_text_is_used(paged, extract, sample):
    Path("ads/statements.csv").write_text("image,statement\nleaflet,I should eat\nleaflet.pdf#page=2,I should run\n")
    assert answer(*extract("ads"))["stored"] == 8 and rerun()["reused"] == 8
    store = Store("feats.h5")
    assert store.ids[3:] == paged and list(store.annotations.statements) == paged[:2]
    assert [store.printed(row) for row in (3, 4)] == ["Свежий хлеб\nFRESH MILK", "Run further"]
    np.testing.assert_allclose(store.read("printed_boxes", [4])[0, 0], [0.1, 0.13, 0.42, 0.2], atol=0.03)
    np.testing.assert_array_equal(Coatt("feats.h5").picture(paged[-1]), Image.open(sample / "synthetic-006.jpg"))
    write_pdf("ads/leaflet.pdf", "Only one")
    assert rerun()["absent"] == paged[1:3]


def test_a_named_file_stands_for_all_its_pages(paged, feats):
    assert list(answer("coatt", "describe", "ads/leaflet.pdf", "--feats", feats)) == [f"ads/{ad}" for ad in paged[:3]]
    assert list(answer("coatt", "rank", "ads/scan.tif#page=2", "I should", "--feats", feats)) == ["ads/scan.tif#page=2"]
    like = run("coatt", "search", "--like", "ads/scan.tif", "--feats", feats)
    assert "first page" in like.stderr and like.stdout.splitlines()[1].startswith("synthetic-005")
    assert "no page 9" in refusal("coatt", "symbols", "ads/leaflet.pdf#page=9", "--feats", feats)


def test_too_many_pages_are_refused_by_their_count(paged, extract, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 1)
    skipped = answer(*extract("ads"))["skipped"]
    assert list(skipped) == ["leaflet.pdf", "scan.tif"] and all("split it" in reason for reason in skipped.values())


def test_a_turned_or_vast_page():
    write_pdf("upright.pdf", "Run further")
    document = pdfium.PdfDocument("upright.pdf")
    document[0].set_rotation(90)
    document.new_page(14_000, 14_000)
    document.save("ad.pdf")
    turned, vast = open_ad("ad.pdf"), open_ad("ad.pdf#page=2")
    np.testing.assert_allclose(turned.own_lines[0].box, [0.8, 0.1, 0.87, 0.42], atol=0.03)
    assert turned.size[0] < turned.size[1] and np.prod(vast.size) < 33e6


def svg(body):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {spaces} viewBox="0 0 300 100">{body}</svg>'


def test_an_svgs_text_is_drawn_and_read(extract):
    Path("ad.svg").write_text(
        svg('<text x="20" y="60" font-size="30" font-family="No Such Font" fill="#fff">Fresh milk</text>')
    )
    run(*extract("ad.svg"))
    assert Store("feats.h5").printed(0) == "Fresh milk" and open_ad("ad.svg").size == (2000, 667)


def test_an_svg_loads_nothing_from_outside_itself():
    Image.new("RGB", (9, 9), "red").save(private := Path("private.png").absolute())
    Image.new("RGB", (9, 9), "red").save(own := io.BytesIO(), "PNG")

    def picture(link, name="href"):
        return f'<image width="300" height="100" {name}="{link}"/>'

    def shows_red(body):
        Path("ad.svg").write_text(svg(f'{body}<circle r="9"/>'))
        return (np.asarray(open_image("ad.svg")) == (255, 0, 0)).all(2).any()

    nested = base64.b64encode(svg(picture(private)).encode()).decode()
    assert shows_red(picture(f"data:image/png;base64,{base64.b64encode(own.getvalue()).decode()}"))
    for body in (
        picture(private),
        picture("private.png", "xlink:href"),
        picture(f"data:image/svg+xml;base64,{nested}"),
        f'<filter id="f"><feImage href="{private}"/></filter><rect width="300" height="100" filter="url(#f)"/>',
    ):
        assert not shows_red(body)


def test_an_svgs_variables_and_undrawn_words_count_and_an_empty_one_is_refused():
    style = "<style>:root { --ink: red } @keyframes in { to { opacity: 1 } }</style>"
    Path("ad.svg").write_text(
        svg(f'{style}<rect width="99" height="99" fill="var(--ink)"/><text opacity="0">Fresh milk</text>')
    )
    shown = open_ad("ad.svg")
    assert shown.picture.getpixel((9, 9)) == (255, 0, 0) and [line.text for line in shown.own_lines] == ["Fresh milk"]
    Path("ad.svg").write_text(svg('<image href="photo.png" width="9" height="9"/>'))
    assert "shows nothing" in refusal("coatt", "describe", "ad.svg")


def test_turned_text_in_a_pdf_is_left_to_the_ocr():
    figure = Figure()
    figure.text(0.1, 0.8, "Level")
    figure.text(0.5, 0.2, "Upside down", rotation=180)
    figure.savefig("ad.pdf")
    assert [line.text for line in open_ad("ad.pdf").own_lines] == ["Level"]
