"""Our fast paths against the libraries' own, and how networks are fetched and run."""

import os
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
import torchvision
import transformers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from coatt.data.codes.symbols import DEFAULT_SYMBOLS
from coatt.data.device import Device, pick_device
from coatt.data.pictures.decoding import open_ad
from coatt.data.pictures.geometry import covered, overlaps
from coatt.data.store.parts import PARTS
from coatt.extract.extractor import Extractor
from coatt.extract.pixels import normalised
from coatt.extract.producers import producers_of
from coatt.extract.regions.boxes import OBJECT, PAIR, WINDOW, WINDOWS, choose_boxes
from coatt.extract.regions.detr import Detr
from coatt.extract.regions.roi import roi_align
from coatt.pipeline import NetworkChoice, Store

from .. import tiny_networks
from ..conftest import refusal, run

corners = st.lists(st.integers(0, 100), min_size=2, max_size=2, unique=True).map(sorted)
boxes = st.lists(st.tuples(corners, corners), max_size=30).map(
    lambda pairs: torch.tensor(pairs).view(-1, 2, 2).mT.flatten(1) / 100
)


@given(boxes)
def test_there_are_always_70_distinct_boxes(objects):
    chosen = choose_boxes(torch.cat([objects, objects, WINDOWS[:2]]), torch.linspace(1, 0, 2 * len(objects) + 2)).boxes
    assert len(chosen) == len(chosen.unique(dim=0)) == 70
    assert chosen.min() >= 0 and chosen.max() <= 1 and (chosen[:, 2:] > chosen[:, :2]).all()


@given(boxes.filter(len), st.sampled_from([(1, 1), (7, 1), (14, 2)]))
def test_box_geometry_agrees_with_torchvision(shares, pooling):
    features, cells = torch.randn(3, 19, 33, generator=torch.manual_seed(0)), shares * torch.tensor([33, 19] * 2)
    expected = torchvision.ops.roi_align(features[None], [cells], pooling[0], aligned=True)[
        ..., :: pooling[1], :: pooling[1]
    ]
    torch.testing.assert_close(roi_align(features, cells, *pooling), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(overlaps(shares, shares), torchvision.ops.box_iou(shares, shares))
    torch.testing.assert_close(covered(shares, 6).mean(1), torchvision.ops.box_area(shares))


@pytest.fixture(scope="module")
def resnet_101(tmp_path_factory):
    tiny_networks.detr(folder := tmp_path_factory.mktemp("resnet101"), backbone="resnet101")
    return folder


def test_the_folded_resnet_101_equals_the_stock_one(resnet_101, networks, sample):
    stock = transformers.DetrForObjectDetection.from_pretrained(resnet_101).eval().model.backbone.model
    picture, full = (
        [Image.open(sample / "synthetic-000.jpg").resize((160, 224))],
        Device(torch.device("cpu"), torch.float32),
    )
    with torch.inference_mode():
        expected = stock(normalised(picture, [127.5] * 3, [127.5] * 3, full))[-1]
        for device, least in ((full, 0.99999), (pick_device(), 0.995)):
            detr = Detr(NetworkChoice(**networks | {"detector": resnet_101}).resolve().detector, device)
            found = detr.trunk(normalised(picture, *detr.statistics, device)).float().cpu()
            assert torch.cosine_similarity(found, expected).min() > least


def test_with_no_flags_it_is_resnet_101_and_glove(ads, networks, resnet_101, monkeypatch):
    with zipfile.ZipFile("glove.6B.zip", "w") as archive:
        for size in (50, 200):
            words = {word for symbol in DEFAULT_SYMBOLS for word in symbol.name.split()}
            archive.writestr(f"glove.6B.{size}d.txt", "".join(f"{word}{' 0.5' * size}\n" for word in [",", *words]))
    folders = {
        "facebook/detr-resnet-101": resnet_101,
        "stanfordnlp/glove": Path.cwd(),
        "google/siglip2-base-patch16-384": networks["encoder"],
        "sentence-transformers/all-MiniLM-L6-v2": networks["text_encoder"],
    }
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda name, file, **_: f"{folders[name]}/{file}")
    run("extract-features", "--images", ads, "--out", "feats.h5")
    assert Store("feats.h5").shape("features") == (70, 2048) and Store("feats.h5").whole("symbol_vectors").shape == (
        53,
        200,
    )


def test_no_network_is_a_quick_error_with_the_way_out(ads, tmp_path):
    offline = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    command = [Path(sys.executable).with_name("extract-features"), "--images", ads, "--out", "feats.h5"]
    result = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert all(part in result.stderr for part in ("detr-resnet-101", "--preset small", "--detector"))


def test_bad_weights_are_named(ads, extract, networks):
    shutil.copytree(networks["detector"], "mine")
    words = extract(ads, "feats.h5", "--detector", "mine")
    shutil.copy(Path(networks["text_encoder"], "model.safetensors"), "mine")
    assert "lack" in refusal(*words)
    os.truncate("mine/model.safetensors", 1000)
    assert "damaged" in refusal(*words)
    os.unlink("mine/model.safetensors")
    assert "lacks model.safetensors" in refusal(*words)
    assert "where a detr one belongs" in refusal(*extract(ads, "feats.h5", "--detector", networks["encoder"]))


def test_without_detectron2_the_error_gives_the_install_command(ads, extract, monkeypatch):
    monkeypatch.setitem(sys.modules, "detectron2", None)
    assert "conda env create -f environment.yml" in refusal(*extract(ads, "feats.h5", "--detector", "detectron2"))


@pytest.fixture(scope="module")
def extractor(networks):
    extractor = Extractor(NetworkChoice(**networks).resolve())
    extractor.load(PARTS)
    return extractor


def test_out_of_memory_shrinks_the_batch(extractor, sample, monkeypatch):
    images = [open_ad(sample / f"synthetic-{at:03}.jpg") for at in range(5)]
    alone, (producer,) = [extractor([image], PARTS)[0] for image in images], producers_of(["embedding"])
    embed = extractor.loaded[producer]

    def small_gpu(batch, known):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return embed(batch, known)

    monkeypatch.setitem(extractor.loaded, producer, small_gpu)
    monkeypatch.setattr(extractor.workers, "batch", 8)
    for together, expected in zip(extractor(images, PARTS), alone, strict=True):
        for name in ("boxes", "features", "embedding"):
            np.testing.assert_allclose(together[name], expected[name], atol=0.02, rtol=0.02)
    assert extractor.workers.batch == 2


def test_a_slow_writer_holds_the_workers_back(extractor):
    started, lock = [], threading.Lock()

    def work(batch):
        with lock:
            started.extend(batch)
        return batch

    for taken in extractor.workers.map(range(2000), work):
        assert len(started) <= taken + (4 * extractor.workers.count + 1) * extractor.workers.batch
    assert len(started) == 2000


def test_objects_come_first_then_boxes_around_two_then_windows():
    objects = torch.tensor([[0.6, 0.6, 0.9, 0.9], [0, 0, 0.2, 0.2], [0, 0, 0.2, 0.21], [0.5, 0.5, 0.51, 0.51]])
    chosen = choose_boxes(objects, torch.tensor([0.5, 0.75, 0.25, 1]))  # the third repeats, and the last is a speck
    torch.testing.assert_close(chosen.boxes[:3], torch.cat([objects[[1, 0]], torch.tensor([[0, 0, 0.9, 0.9]])]))
    assert chosen.sources.tolist() == [OBJECT, OBJECT, PAIR] + [WINDOW] * 67
    assert chosen.confidences.tolist() == [0.75, 0.5, 0.5] + [0] * 67


def test_a_busy_ad_has_more_boxes_of_its_own_than_windows():
    corners = torch.rand(100, 2, generator=torch.manual_seed(0)) * 0.8
    chosen = choose_boxes(torch.cat([corners, corners + 0.2], 1), torch.linspace(1, 0, 100))
    assert (chosen.sources != WINDOW).sum() == 42 and (chosen.sources == PAIR).any()


def test_a_pictures_size_is_that_of_its_file_when_upright(extract):
    Path("ads").mkdir()
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (3000, 2000), "red").save("ads/turned.jpg", exif=turned)
    Image.new("RGB", (30, 20), "red").save("ads/small.png")
    run(*extract("ads"))
    assert Store("feats.h5").whole("picture_sizes").tolist() == [[30, 20], [2000, 3000]]


@torch.inference_mode()
def test_the_first_box_is_the_detectors_surest_object(networks, sample, monkeypatch):
    detr = Detr(NetworkChoice(**networks).resolve().detector, Device(torch.device("cpu"), torch.float32))
    classes, corners = torch.zeros(1, 100, 3), torch.full((1, 100, 4), 0.0)
    classes[0, :, -1], classes[0, 7, -1], corners[0, 7, :2] = 5, -5, -1  # the last class is "no object"
    monkeypatch.setattr(detr, "classes", lambda _: classes)
    monkeypatch.setattr(detr, "corners", lambda _: corners)
    first = detr([Image.open(sample / "synthetic-000.jpg")])[0].proposals.boxes[0]
    assert first.tolist() == pytest.approx([0.019, 0.019, 0.519, 0.519], abs=1e-3)
