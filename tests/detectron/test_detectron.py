"""Against detectron2's own forward pass. These run in the environment of environment.yml."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks.stock_detectron import Stock, write_random_weights
from coatt.extract.regions import detectron_files
from coatt.extract.regions.detectron import Detectron
from coatt.extract.runtimes.on_cpu import CpuRuntime
from coatt.pipeline import Store

from ..conftest import answer, refusal, run

OTHER_CONFIG = """
MODEL:
  ROI_HEADS: {NAME: Res5ROIHeads}
  RESNETS: {DEPTH: 50, STRIDE_IN_1X1: False}
  PIXEL_MEAN: [123.675, 116.28, 103.53]
  PIXEL_STD: [58.395, 57.12, 57.375]
INPUT: {FORMAT: RGB, MIN_SIZE_TEST: 256, MAX_SIZE_TEST: 400}
VERSION: 2
"""


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    (folder / "c4.yaml").write_text(OTHER_CONFIG)
    write_random_weights(str(folder / "c4.yaml"), folder / "c4.pkl")
    return str(folder / "c4.yaml"), folder / "c4.pkl"


@pytest.fixture(scope="module")
def unusual(tmp_path_factory):
    """With grouped convolutions and another pooler, which run as detectron2 wrote them."""
    folder = tmp_path_factory.mktemp("unusual")
    settings = "STRIDE_IN_1X1: False, NUM_GROUPS: 2, WIDTH_PER_GROUP: 8}\n  ROI_BOX_HEAD: {POOLER_TYPE: ROIAlign}"
    (folder / "c4.yaml").write_text(OTHER_CONFIG.replace("STRIDE_IN_1X1: False}", settings))
    write_random_weights(str(folder / "c4.yaml"), folder / "c4.pkl")
    return str(folder / "c4.yaml"), folder / "c4.pkl"


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    write_random_weights("detectron2", path := tmp_path_factory.mktemp("zoo") / "r101.pkl")
    return "detectron2", path


@pytest.mark.parametrize("which", ["zoo", "other", "unusual"])
def test_it_equals_the_stock_forward_pass(which, request, sample):
    files = request.getfixturevalue(which)
    stock, record = Stock(*files), detectron_files.describe(*files)
    image = Image.open(sample / "synthetic-000.jpg")
    noise = np.random.default_rng(0).integers(0, 256, (image.height, image.width, 3), np.uint8)
    image = Image.blend(image, Image.fromarray(noise), 0.3)  # flat ground gives anchors tied scores
    boxes, features = stock(image)
    full, half = (Detectron(record, CpuRuntime(2, 1, is_full))(image) for is_full in (True, False))
    np.testing.assert_allclose(full.proposals.boxes, boxes, atol=1e-4, rtol=0)
    np.testing.assert_allclose(full.features, features, atol=1e-3, rtol=1e-3)
    assert half.proposals.boxes.dtype == np.float32 and features.shape == (70, 2048)
    expected = stock(image, torch.from_numpy(half.proposals.boxes))[1]
    assert torch.cosine_similarity(torch.from_numpy(half.features), expected).min() >= 0.99


def test_the_commands_with_odd_shapes(ads, extract, other):
    for size in [(1, 3000), (8, 8), (728, 90)]:
        Image.new("RGB", size, "white").save(ads / f"{size}.png")
    run(*extract(ads, "feats.h5", "--detector", other[0], "--weights", other[1], "--grid"))
    store = Store("feats.h5")
    assert store.shape("features") == (70, 2048) and store.shape("grid") == (49, 2048)
    assert [len(np.unique(boxes, axis=0)) for boxes in store.read("boxes", range(6))] == [70] * 6
    from_file, stored = (
        answer("coatt", "rank", name, "Buy it", "--feats", "feats.h5")[name] for name in ("ads/a.jpg", "a.jpg")
    )
    assert from_file == pytest.approx(stored, abs=1e-3)


class RunsCode:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_bad_weights_and_configs_are_named(ads, extract, other):
    words = extract(ads, "feats.h5", "--detector", "detectron2", "--weights")
    assert "another architecture" in refusal(*words, other[1])
    for content in (other[1].read_bytes()[:9999], pickle.dumps(RunsCode())):
        Path("bad.pkl").write_bytes(content)
        assert "cut short, or holds more" in refusal(*words, "bad.pkl")
    assert not Path("ran").exists()
    assert "not a C4 config" in refusal(
        *extract(ads, "feats.h5", "--detector", "COCO-Detection/faster_rcnn_R_50_FPN_1x.yaml")
    )


def test_the_zoos_weights_are_fetched_with_their_checksum(monkeypatch):
    monkeypatch.setattr(detectron_files, "download", lambda url, path, way_out, md5_prefix: (url, md5_prefix))
    url, prefix = detectron_files.weights_file("detectron2", None)
    assert url.endswith("faster_rcnn_R_101_C4_3x/138204752/model_final_298dad.pkl") and prefix == "298dad"
