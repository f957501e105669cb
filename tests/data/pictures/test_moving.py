"""Animations and videos."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from benchmarks.print_samples import write_video
from coatt.data.pictures import limits, scenes, videos
from coatt.data.pictures.decoding import open_ad
from coatt.pipeline import Coatt, CoattError, Store

from ...conftest import answer, run


def slide(colour, *lines):
    picture = Image.new("RGB", (480, 272), colour)
    for at, line in enumerate(lines):
        ImageDraw.Draw(picture).text((20, 30 + 90 * at), line, "white", ImageFont.load_default(48))
    return picture


def save(name, frames):
    """At ten frames a second."""
    if name.endswith(("mp4", "mov", "webm")):
        write_video(Path(name), frames)
    else:
        frames[0].save(name, save_all=True, append_images=frames[1:], duration=100, loop=0)
    return name


def test_the_picture_is_the_one_mostly_seen_and_the_print_that_of_all_scenes(extract):
    begun, first = slide("navy", "ACME", "Hot pi"), slide("navy", "ACME", "Hot pizza")
    second, last = slide("darkgreen", "ACME", "At your door"), slide("darkred", "Order now")
    fade = [Image.blend(first, second, share) for share in (0.2, 0.4, 0.6, 0.8)]
    frames = [slide("white")] * 25 + [begun] * 5 + [first] * 8 + fade + [second] * 20 + [last] * 8
    Path("ads").mkdir()
    for suffix in ("gif", "webp", "png", "mp4", "mov", "webm"):
        save(f"ads/ad.{suffix}", frames)
    Path("ads/ad.mp4").rename("ads/download")
    assert answer(*extract("ads"))["stored"] == 6
    store, coatt = Store("feats.h5"), Coatt("feats.h5")
    for row, ad in enumerate(store.ids):
        assert store.printed(row).split("\n") == ["ACME", "Hot pizza", "At your door", "Order now"], ad
        assert np.abs(np.asarray(coatt.picture(ad), int) - second).mean() < 6, ad
    run("coatt", "describe", "ads/ad.webm", "--feats", "feats.h5")


def test_memory_does_not_grow_with_the_frames_and_a_held_scene_is_kept():
    rng, held = np.random.default_rng(0), slide("navy", "ACME")

    def frames(count):
        for at in range(count):
            yield (held, 3) if at == 20 else (Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)), 0.25)

    peaks = []
    for count in (40, 200):
        tracemalloc.start()
        shown = scenes.shown_in(frames(count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(shown.scenes) == scenes.MOST_SCENES and held in shown.scenes
    assert peaks[1] < 1.2 * peaks[0]


def test_a_long_video_is_sought_through(monkeypatch):
    monkeypatch.setattr(videos, "_MOST_LOOKS", 6)
    shown = open_ad(save("ad.mp4", [slide("navy", "One")] * 100 + [slide("darkred", "Two")] * 200))
    assert len(shown.scenes) == 2 and shown.picture.getpixel((0, 0))[0] > 100


@pytest.mark.parametrize(
    ("name", "limit", "value", "cause"),
    [
        ("ad.gif", "MAX_FRAMES", 2, "3 frames"),
        ("ad.webp", "MAX_ANIMATED_PIXELS", 300_000, "3 frames"),
        ("ad.mp4", "MAX_MINUTES", 0.001, "longer than the limit"),
        ("ad.mp4", "MAX_FRAME_PIXELS", 1000, "more pixels"),
    ],
)
def test_past_a_limit_it_is_refused_before_any_frame_is_looked_at(monkeypatch, name, limit, value, cause):
    save(name, [slide(colour) for colour in ("red", "green", "blue")])
    monkeypatch.setattr(limits, limit, value)
    monkeypatch.setattr(scenes, "_Scene", None)
    with pytest.raises(CoattError, match=cause):
        open_ad(name)


def test_a_playlist_leads_to_no_other_file():
    save("private.mp4", [slide("red")] * 5)
    Path("ad.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with pytest.raises(CoattError, match="not an image"):
        open_ad("ad.mp4")


def test_a_scene_that_differs_in_one_digit_is_kept():
    frames = [slide("navy", f"Save {share}%") for share in (20, 50) for _ in range(10)]
    assert [len(open_ad(save(name, frames)).scenes) for name in ("ad.gif", "ad.mp4")] == [2, 2]


def test_half_a_video_is_refused():
    whole = Path(save("ad.webm", [slide(at * 2, str(at)) for at in range(100)])).read_bytes()
    Path("ad.webm").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(CoattError, match="breaks off"):
        open_ad("ad.webm")
