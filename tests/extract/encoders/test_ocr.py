"""Print of any size and direction, with the real OCR networks."""

from collections import Counter
from importlib.resources import files

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from benchmarks.print_samples import STILLS, Printer
from coatt.data.labels.statements import words
from coatt.data.pictures.colours import as_rgb
from coatt.data.pictures.shown import OwnLine, Shown
from coatt.extract.encoders import ocr
from coatt.extract.encoders.ocr_outlines import outlines
from coatt.extract.encoders.ocr_scenes import each_once
from coatt.extract.presets import OCR
from coatt.extract.runtimes.choice import pick_runtime
from coatt.pipeline import Store

from ...conftest import answer

FONT = str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf")


@pytest.fixture(scope="module")
def read():
    reader = ocr.TextReader(OCR, pick_runtime(cores=1))
    return lambda picture: reader(Shown.still(as_rgb(picture)))


def poster(*lines, size=(700, 400)):
    picture = Image.new("RGB", size, "ivory")
    for at, line in enumerate(lines):
        ImageDraw.Draw(picture).text((30, 40 + 80 * at), line, "navy", ImageFont.truetype(FONT, 40))
    return picture


@pytest.mark.parametrize(
    "draw",
    [
        lambda one: one.page((1366, 2600), 15, 215, 1, 200),  # its lines lie across both kinds of seam
        STILLS["A strip of 6000 x 60"],
        STILLS["A column of 120 x 3000"],
        STILLS["1080 x 1920 with 12 px small print"],
        STILLS["80 lines in 800 x 800"],
    ],
)
def test_every_line_is_read_once_and_whole(read, draw):
    picture, lines = draw(Printer(1))
    found = [line.text for line in read(picture).lines]
    printed, got = (Counter(words(" ".join(texts))) for texts in (lines, found))
    assert (printed & got).total() > 0.9 * printed.total() and len(found) == pytest.approx(len(lines), rel=0.1)


def test_a_picture_longer_than_opencv_can_warp(read):
    picture = Image.new("RGB", (300, 40_000), "ivory")
    picture.paste(poster("Fresh milk"), (0, 39_000))
    assert [line.text for line in read(picture).lines] == ["Fresh milk"]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_turned_print_is_read_in_its_own_order(read, angle):
    lines = read(poster("Smoking kills", "your whole family").rotate(angle, expand=True)).lines
    assert [line.text for line in lines] == ["Smoking kills", "your whole family"]
    corner = {90: (0.15, 0.75), 180: (0.75, 0.85), 270: (0.85, 0.25)}[angle]
    np.testing.assert_allclose(np.reshape(lines[0].box, (2, 2)).mean(0), corner, atol=0.05)


def test_an_ordinary_ad_is_read_at_one_glance(read, monkeypatch):
    monkeypatch.setattr(ocr, "by_tiles", None)
    assert len(read(poster("Fresh milk", "every day", size=(1200, 1200))).lines) == 2


def test_the_adchoices_icon_is_not_text(read):
    picture = poster("Fresh milk", size=(300, 250))
    pen = ImageDraw.Draw(picture)
    pen.polygon([(272, 2), (272, 13), (282, 7)], outline="deepskyblue", width=2)
    for ends in ([(288, 3), (296, 12)], [(296, 3), (288, 12)]):
        pen.line(ends, "deepskyblue", 2)
    assert [line.text for line in read(picture).lines] == ["Fresh milk"]


def test_other_scripts_are_counted_and_never_stored_as_garbage(ads, extract):
    poster("Пекарня у вашего дома", "Купите свежий хлеб", "МОСКВА", "Bakery Online").save(ads / "ru.png")
    poster("םויה הלודג החנה", "רקוב לכ הפק").save(ads / "he.png")
    assert answer(*extract(ads))["unread"] == {"ru.png": 3, "he.png": 2}
    assert [Store("feats.h5").printed(row) for row in (3, 4)] == ["", "Bakery Online"]
    assert answer("coatt", "inspect", "feats.h5")["ads_with_unread_print"] == 2


def test_moving_lines_stand_once_and_whole():
    ticker, low = (0, 0.8, 1, 0.9), (0.2, 0.95, 0.6, 1)
    scenes = [
        [OwnLine("Huge winter clearanc", ticker), OwnLine("Ely to Lisbon", low), OwnLine("Save 20%", (0.2,) * 4)],
        [OwnLine("nter clearance ends Sunday", ticker), OwnLine("Fly to Lisbon", (0.2,) * 4)],
        [OwnLine("Save 50%", (0.2,) * 4)],
    ]
    texts = ["Huge winter clearance ends Sunday", "Fly to Lisbon", "Save 20%", "Save 50%"]
    assert [line.text for line in each_once(scenes)] == texts


def test_outlines_are_those_that_rapidocr_draws():
    text_map, rng = np.zeros((400, 600), np.float32), np.random.default_rng(0)
    for row, chance in enumerate([0.9, 0.9, 0.4, 0.7, 1, 0.9]):  # one is too faint
        core = cv2.boxPoints(
            ((rng.uniform(0, 600), 70 * row + 2), (rng.uniform(30, 300), rng.uniform(5, 20)), 3 * row - 6)
        )
        cv2.fillPoly(text_map, [core.astype(np.int32)], chance)
    theirs = DBPostProcess(0.3, 0.5, 100, 1.6, use_dilation=True)(text_map[None, None], text_map.shape)[0]
    np.testing.assert_allclose(outlines(text_map, 100), theirs, atol=2)
    assert len(theirs) == 5 and outlines(0 * text_map, 100).shape == (0, 4, 2)
