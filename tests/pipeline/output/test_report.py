"""The report, as its reader sees it."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from coatt.pipeline import Coatt, Store
from coatt.pipeline.ask import overview

from ...browsing import DESKTOP, PHONE, assert_readable, browsing
from ...conftest import refusal, run


def test_it_is_one_file(feats, model):
    run("coatt", "explain", "--feats", feats, "--model", model, "--out", "out/report.html", "--top", 3)
    page = Path("out/report.html").read_text()
    assert all(part in page for part in ("The collection", "The method and its limits", "synthetic"))
    assert page.count(" src=") == page.count(' src="data:') == 3 == len(list(Path("out/report-figures").iterdir()))
    assert 'class="ranking"' not in page  # the model's training statements are about other ads
    assert "--codebook" in refusal("coatt", "explain", "--feats", feats, "--one-choice")


def test_a_mistake_is_never_a_right_answer_or_a_label_that_says_nothing(ads, extract, monkeypatch):
    run(*extract(ads))
    right = Coatt("feats.h5").describe().statement[0]
    labels = {"a.jpg": right, "b.jpg": "This is not an ad at all", "c.jpg": "I should plant more trees"}
    (ads / "statements.csv").write_text(
        "image,statement\n" + "".join(f'{ad},"{text}"\n' for ad, text in labels.items())
    )
    run(*extract(ads))
    monkeypatch.setattr(overview, "_WRONG_BELOW", 0.999)  # the tiny encoder finds all texts alike
    run("coatt", "explain", "--feats", "feats.h5")
    mistakes = Path("report.html").read_text().partition('id="mistakes"')[2]
    assert "for 2 ads" in mistakes and [ad for ad in labels if f"<h3>{ad}" in mistakes] == ["c.jpg"]


@pytest.mark.browser
def test_it_reads_well_on_a_desktop_on_a_phone_and_in_print(feats):
    coatt, book = Coatt(feats), {"vehicle": "a car", "food": "a meal"}
    coded = "".join(f"{ad},{at % 2},{int(at % 3 == 0)}\n" for at, ad in enumerate(Store(feats).ids[:20]))
    Path("coded.csv").write_text(f"image,vehicle,food\n{coded}")
    coatt.report("report.html", statements=["Buy it", "Eat it"], codebook=book, coded="coded.csv", top=3)
    described, shares = coatt.describe().set_index("image"), coatt.shares(book, coded="coded.csv").iloc[0]
    with browsing() as page:
        page.goto(Path("report.html").absolute().as_uri())
        expect(page.locator("#summary")).to_contain_text(f"({described.topic.value_counts().iloc[0] / 60:.0%})")
        expect(page.get_by_role("row", name="vehicle")).to_contain_text(f"{100 * shares.low:.0f} to {shares.high:.0%}")
        topics = page.locator("figure", has_text="Topics")
        counts = [text.partition("·")[0] for text in topics.locator(".number").all_inner_texts()]
        rest = [part.split()[0] for part in topics.locator("figcaption").inner_text().split(": ")[1:]]
        assert sum(map(int, counts + rest)) == 60
        for example in page.locator("article").all():
            expect(example.locator(".statement")).to_contain_text(
                described.statement[example.locator("h3").inner_text()]
            )
        for link in page.locator("nav a").all():
            expect(page.locator(link.get_attribute("href"))).to_have_text(link.inner_text())
        for viewport, media in ((DESKTOP, "screen"), (PHONE, "screen"), ({"width": 700, "height": 990}, "print")):
            page.set_viewport_size(viewport)
            page.emulate_media(media=media, color_scheme="dark")
            assert_readable(page)
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
