"""The page, used as people use it."""

import re
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from ....browsing import DESKTOP, PHONE, assert_readable, browsing, serving
from ....conftest import answer

pytestmark = pytest.mark.browser
AD = "synthetic-000.jpg"
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def drop(page, name, path):
    page.evaluate(DROP, [name, list(Path(path).read_bytes())])


def ask(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path()


def test_from_a_bar_to_an_ad_and_back(page, coatt):
    page.goto("/")
    expect(page.locator("#total")).to_have_text("60 ads")
    expect(page.locator("#gallery img")).to_have_count(36)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#gallery img")).to_have_count(24)

    described = coatt.describe()
    topic = described.topic.value_counts().index[0]
    page.locator(f'#topics a[href$="%3A{topic}"]').click()
    page.get_by_label("site").select_option("<i>games")
    expect(page.locator("h1")).to_have_text(f"Ads with the topic “{topic.replace('_', ' ')}”, whose site is “<i>games”")
    expected = described[(described.topic == topic) & (described.site == "<i>games")]
    page.reload()
    expect(page.locator("#total")).to_have_text(f"{len(expected)} of 60 ads")
    assert set(pd.read_csv(saved(page, "Save the list")).image) == set(expected.image)
    assert Image.open(saved(page, "Save the chart of Topics")).format == "PNG"

    ids, statements = page.locator("#gallery .id").all_inner_texts(), expected.set_index("image").statement
    page.locator("#gallery a").first.click()
    expect(page.locator(".statement")).to_contain_text(statements[ids[0]])
    expect(page.locator("#neighbours img")).to_have_count(12)
    page.locator("#symbols input").nth(1).check()
    expect(page.locator(".box:visible")).to_have_attribute("data-place", "1")
    page.locator("h1").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator("h1")).to_have_text(ids[1])
    page.get_by_role("link", name=f"2 of {len(ids)}").click()
    expect(page.locator("#total")).to_have_text(f"{len(expected)} of 60 ads")


def test_the_answer_is_always_that_of_the_last_question(page, coatt):
    page.goto("/")
    ask(page, "Symbol", "cat")
    expect(page.locator("h1")).to_have_text("Ads with the symbol “cat”")
    page.get_by_role("link", name="Take off the filter").click()
    expect(page.locator("h1")).to_have_text("All ads")
    page.route(re.compile("sentence=slow"), lambda route: None)  # it never comes back
    page.evaluate("""(last) => {
      const form = document.querySelector(".filters");
      const ask = (text) => (form.sentence.value = text, form.requestSubmit());
      ask("slow");
      setTimeout(ask, 300, last);
    }""", "a fast car")  # fmt: skip
    expect(page.locator("h1")).to_have_text("Ads about “a fast car”")
    expect(page.locator("#gallery .id").first).to_have_text(coatt.search("a fast car").image[0])
    ask(page, "Printed words", "qzxwvk")
    expect(page.locator("main")).to_contain_text("Nothing fits")


def test_dropping_and_ranking(page, sample):
    page.goto("/")
    Path("notes.txt").write_text("no ad")
    page.set_input_files("input[type=file]", "notes.txt")
    expect(page.locator("#alert")).to_have_text(re.compile(r"^Cannot read notes.txt: [^/]* Drop in a picture"))
    drop(page, "first.jpg", sample / AD)
    expect(page.locator("h1")).to_have_text("first.jpg")
    page.get_by_role("button", name="Rank").click()
    expect(page.locator("#ranking [role=alert]")).to_contain_text("Write a few statements")
    texts = ["<img src=x id=planted>", *(f"I should buy {count} cars" for count in range(11))]
    page.get_by_label("Statements").fill("\n".join(texts))
    page.get_by_role("button", name="Rank").click()
    expect(page.locator(".ranking > li")).to_have_count(12)
    expect(page.locator(".winner")).to_contain_text("Best fit")
    for line in page.locator(".sum").all_inner_texts():
        lead, *parts = map(float, re.findall(r"[+-]\d+\.\d+", line))
        assert sum(parts) == pytest.approx(lead)
    assert not page.locator("#planted").count()
    drop(page, "notes.txt", "notes.txt")
    expect(page.locator("#alert")).to_contain_text("notes.txt")
    page.get_by_label("Statements").press("Space")
    expect(page.locator("#ranked")).to_have_count(0)

    Image.open(sample / AD).resize((728, 90)).save("banner.png")
    drop(page, "banner.png", "banner.png")
    expect(page.locator("#ranking h3")).to_have_text("12 statements for banner.png")
    page.reload()
    assert page.locator(".frame img").bounding_box()["width"] >= 728


def test_coding_by_keyboard_survives_a_kill(feats, codebook):
    options = "--feats", feats, "--codebook", codebook, "--answers", "answers.csv"
    with browsing() as page:

        def code(*wanted):
            for key, box in zip("123", page.locator(".codes input").all(), strict=True):
                if box.is_checked() != (key in wanted):
                    page.keyboard.press(key)
            page.keyboard.press("Enter")
            return page

        with serving(*options) as (address, server):
            page.goto(f"{address}code")
            for count, wanted in enumerate(["1", "23", "3"], 1):
                expect(code(*wanted).locator("#count")).to_contain_text(f"so far: {count} ad")
                page.wait_for_load_state()
            server.kill()
            server.wait()
        assert pd.read_csv("answers.csv").iloc[:, 1:].to_numpy().tolist() == [
            ["random", 1, 0, 0], ["hard", 0, 1, 1], ["random", 0, 0, 1],
        ]  # fmt: skip
        expect(code("2").locator("#status")).to_contain_text("Not saved yet")
        with serving(*options, "--port", address.rpartition(":")[2][:-1]):
            expect(page.locator("#count")).to_contain_text("so far: 4 ads")
            page.wait_for_load_state()
            page.keyboard.press("Backspace")
            expect(page.locator("#count")).to_contain_text("You have answered")
            page.wait_for_load_state()
            expect(code("1").locator("#count")).to_contain_text("suggestion")
            page.locator("#progress").scroll_into_view_if_needed()
            expect(page.locator("#agreement tbody tr").first).to_contain_text("2 of 4")
            shares = pd.read_csv(saved(page, "Save the shares")).share.tolist()
    printed = answer("coatt", "shares", *options[:4], "--coded", "answers.csv")
    assert shares == pytest.approx([row["share"] for row in printed], abs=1e-4)


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "dark phone"])
def test_every_view_is_readable_and_shows_the_focus(address, viewport, scheme):
    Path("answers.csv").write_text(f"image,sample,vehicle\n{AD},random,1\nsynthetic-001.jpg,random,0\n")
    with browsing(base_url=address, viewport=viewport, color_scheme=scheme) as page:
        for path in ("/", "/?sentence=a+car", f"/ad?id={AD}&statements=Buy+it%0AEat+it", "/code", "/progress"):
            assert page.goto(path).ok
            assert_readable(page)
            for _ in range(7):
                page.keyboard.press("Tab")
                assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
