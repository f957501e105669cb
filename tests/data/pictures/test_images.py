import json
import os
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageFont, PngImagePlugin

from coatt.data.pictures import limits, rasters
from coatt.data.pictures.decoding import open_image
from coatt.extract import producers
from coatt.pipeline import Store

from ...conftest import answer, invoke, refusal, run


def lettering(mode="RGB", ground="white", size=(400, 200)):
    image = Image.new(mode, size, ground)
    ImageDraw.Draw(image).text((30, 30), "FRESH MILK", "black", ImageFont.load_default(56))
    return image


def png_header(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


def test_every_mode_and_format_is_read_as_a_viewer_shows_it(extract):
    Path("ads").mkdir()
    ad, exif = lettering(), Image.Exif()
    for mode, name in {"L": "grey.jpg", "1": "bit.png", "P": "palette.png", "CMYK": "cmyk.jpg"}.items():
        ad.convert(mode, dither=Image.Dither.NONE).save(f"ads/{name}")
    for name in ("plain.png", "a.webp", "a.avif", "a.tiff", "a.bmp", "AD.JPG"):
        ad.save(f"ads/{name}")
    ad.save("ads/png.jpg", "PNG")
    ad.save("ads/moving.gif", save_all=True, append_images=[Image.new("RGB", ad.size)])
    Image.fromarray(np.asarray(ad.convert("L")).astype(np.uint16) * 255 + 300).save("ads/deep.png")
    lettering("RGBA", (0, 0, 0, 0)).save("ads/clear.png")
    exif[0x0112] = 6
    ad.rotate(90, expand=True).save("ads/turned.jpg", exif=exif)

    shutil.copy(Path(__file__).parent / "files/turned.heic", "ads")
    shutil.copy("ads/plain.png", "ads/no suffix")
    ad.save("ads/stereo.mpo", save_all=True, append_images=[Image.new("RGB", ad.size)])
    grey = np.asarray(ad.convert("L"))
    for name, values in {
        "int": np.int32(grey),
        "short": np.uint16(grey),
        "float": np.float32(grey),
        "unit": np.float32(grey / 255),
    }.items():
        Image.fromarray(values).save(f"ads/{name}.tif")
    Path("ads/endless.jpg").write_bytes(Path("ads/AD.JPG").read_bytes()[:-2])
    history = PngImagePlugin.PngInfo()
    history.add_text("history", "x" * 3_000_000, zip=True)
    ad.save("ads/wordy.png", pnginfo=history)
    # Its resolution is text, where a fraction belongs.
    mistyped = b"Exif\0\0II*\0" + struct.pack("<IHHHIIHHI4sI", 8, 2, 0x0112, 3, 1, 6, 0x011A, 2, 4, b"abc\0", 0)
    ad.rotate(90, expand=True).save("ads/mistyped.jpg", exif=mistyped)

    assert answer(*extract("ads"))["stored"] == 25
    store = Store("feats.h5")
    for row, name in enumerate(store.ids):
        picture = open_image(Path("ads", name))
        assert np.abs(np.asarray(picture, int) - np.asarray(ad)).mean() < 3, name
        assert store.printed(row) == "FRESH MILK", name
        np.testing.assert_allclose(store.read("printed_boxes", [row])[0, 0], [0.07, 0.2, 0.83, 0.44], atol=0.07)


def test_any_shape_gives_70_distinct_boxes_and_finite_features(extract):
    Path("ads").mkdir()
    for size in [(728, 90), (8, 8), (1, 3000), (3000, 1), (1, 1), (500, 500), (8000, 8000)]:
        Image.new("RGB", size, "white").save(f"ads/{size}.jpg")
    run(*extract("ads"))
    store = Store("feats.h5")
    assert len(store) == 7
    for boxes in store.read("boxes", range(7)):
        assert len(np.unique(boxes, axis=0)) == 70 and (boxes[:, 2:] > boxes[:, :2]).all()
        assert boxes.min() >= 0 and boxes.max() <= 1
    for name in ("features", "region_embeddings", "symbol_scores"):
        assert np.isfinite(store.read(name, range(7))).all()


def test_ids_are_kept_as_typed_and_clutter_is_passed_over(ads, extract):
    names = ["0/1.jpg", "1/1.jpg", "ad.v1.jpg", "ad.v2.jpg", "my ad.jpg", "広告.jpg"]
    for name in [*names, "__MACOSX/a.jpg", "._a.jpg", ".DS_Store"]:
        (ads / name).parent.mkdir(exist_ok=True)
        shutil.copy(ads / "a.jpg", ads / name)
    os.symlink("..", "ads/0/up")
    os.symlink("self.jpg", "ads/self.jpg")
    assert answer(*extract(ads, "100%.h5"))["skipped"] == {}
    assert Store("100%.h5").ids == sorted([*names, "a.jpg", "b.jpg", "c.jpg"])


def test_unreadable_files_are_skipped_and_listed(ads, extract):
    whole = (ads / "a.jpg").read_bytes()
    bad = {
        "empty.jpg": b"",
        "half.jpg": whole[: len(whole) // 2],
        "huge.png": png_header(12_000, 12_000),
        "vast.png": png_header(10**5, 10**5),
    }
    for name, content in (bad | {f"page{at}.jpg": b"<html>%d" % at for at in range(12)}).items():
        (ads / name).write_bytes(content)
    with open(ads / "long.jpg", "wb") as stream:
        stream.write(whole)
        stream.truncate(limits.MAX_BYTES + 1)
    os.mkfifo(ads / "pipe.jpg")

    result = answer(*extract(ads))
    assert (result["stored"], result["reused"], len(result["skipped"])) == (3, 0, 18)
    reasons = {
        "empty.jpg": "empty",
        "half.jpg": "damaged",
        "huge.png": "pixels",
        "vast.png": "pixels",
        "page3.jpg": "not an image",
        "long.jpg": "256 MB",
    }
    assert all(reason in result["skipped"][name] for name, reason in reasons.items())
    again = invoke(*extract(ads, "feats.h5", "--strict"))
    assert (
        again.exit_code == 1 and "0 stored, 3 reused, 18 skipped" in again.stdout and "Skipped half.jpg" in again.stderr
    )


def test_an_image_past_the_limit_is_refused_within_caps_on_memory_and_time(extract):
    Image.new("1", (13_000, 13_000)).save("bomb.png")  # over 500 MB as RGB
    command, *words = extract("bomb.png")
    capped = ["prlimit", f"--data={450 * 2**20}", "--cpu=20", Path(sys.executable).with_name(command), *words]
    result = subprocess.run(capped, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, capture_output=True, text=True)
    assert result.returncode == 1 and "more pixels than the limit" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("files", [[], ["broken.jpg"]])
def test_no_readable_image_leaves_no_store(extract, files):
    Path("ads").mkdir()
    for name in files:
        Path("ads", name).write_text("no")
    assert "image in ads" in refusal(*extract("ads"))
    assert os.listdir() == ["ads"]


def test_an_ad_gives_the_same_alone_in_a_batch_and_through_rank(ads, extract, feats, sample):
    run(*extract(ads / "b.jpg", "one.h5"))
    alone, many = Store("one.h5"), Store(feats)
    assert alone.ids == ["b.jpg"]
    for name in ("boxes", "features", "region_embeddings", "printed_embedding", "symbol_scores"):
        np.testing.assert_allclose(alone.read(name, [0]), many.read(name, [1]), atol=1e-4)
    statements = ["I should buy this car", "I should rest"]
    from_file = answer("coatt", "rank", ads / "b.jpg", *statements, "--feats", feats)["ads/b.jpg"]
    assert from_file == pytest.approx(
        answer("coatt", "rank", *statements, "--feats", feats)["synthetic-001.jpg"], abs=1e-3
    )


def test_nothing_that_may_be_an_ad_vanishes(ads, extract, feats):
    others = {
        "ads.zip": "unpack",
        "banner.html": "screenshots",
        "layers.psd": "export",
        "jingle.mp3": "hear",
        "odd.xyz": "move it",
    }
    for name in [*others, "clip.mp4", "paper.pdf", "notes.txt", "README", "style.css"]:
        (ads / name).write_text(f"This is {name}.")
    run("coatt", "explain", "synthetic-000.jpg", "--feats", feats, "--out", ads / "report.html")
    run("coatt", "shares", "--feats", feats, "--codebook", "topics", "--chart", ads / "chart.svg")
    result = invoke(*extract(ads, "feats.h5", "--strict", "--json"))
    skipped = json.loads(result.stdout)["skipped"]
    assert (
        result.exit_code == 1 and skipped.keys() == {*others, "clip.mp4", "paper.pdf"} and len(Store("feats.h5")) == 3
    )
    assert all(way_out in skipped[name] for name, way_out in others.items())


@pytest.mark.parametrize("error", [TypeError("odd"), struct.error(), BaseException("a panic"), MemoryError()])
def test_no_decoders_error_stops_a_run(ads, extract, monkeypatch, error):
    read = rasters.read

    def failing(path, page):
        if path.name == "b.jpg":
            raise error
        return read(path, page)

    monkeypatch.setattr(rasters, "read", failing)
    result = answer(*extract(ads))
    assert result["stored"] == 2 and list(result["skipped"]) == ["b.jpg"]


def test_a_colour_profile_is_followed():
    """This one has red and blue the other way round."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    for profile, expected in ((srgb, (255, 0, 0)), (swapped, (0, 0, 255)), (b"broken", (255, 0, 0))):
        Image.new("RGB", (9, 9), "red").save("ad.png", icc_profile=profile)
        np.testing.assert_allclose(open_image("ad.png").getpixel((0, 0)), expected, atol=3)


@pytest.mark.parametrize(("inks", "ground"), [(["black"], 255), (["white"], 32), (["white", "navy"], 128)])
def test_the_ground_under_transparency_shows_the_lettering(inks, ground):
    image = Image.new("RGBA", (400, 200))
    for at, ink in enumerate(inks):
        ImageDraw.Draw(image).text((30, 30 + 70 * at), "FRESH MILK", ink, ImageFont.load_default(56))
    image.save("ad.png")
    assert open_image("ad.png").getpixel((0, 0)) == (ground,) * 3


def test_a_file_goes_together_with_an_ad_of_a_store_with_fewer_boxes(ads, extract, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr(producers, "BOXED_LINES", 48)
        run(*extract(ads))
    assert list(answer("coatt", "describe", "a.jpg", "ads/b.jpg", "--feats", "feats.h5")) == ["a.jpg", "ads/b.jpg"]
