"""Our fast paths against the libraries' own, and how networks are fetched and run."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
import torchvision
import transformers
from msgspec.structs import replace
from PIL import Image

from benchmarks import seeded_networks
from coatt.data.codes.symbols import DEFAULT_SYMBOLS
from coatt.extract import presets
from coatt.extract.jobs.workers import AHEAD, Workers
from coatt.extract.networks.weights import Weights
from coatt.extract.pixels import bucket_size
from coatt.extract.regions.detr import Detr
from coatt.extract.runtimes.on_cpu import CpuRuntime
from coatt.pipeline import NetworkChoice, Store

from ..conftest import refusal, run


@pytest.fixture(scope="module")
def resnet_101(tmp_path_factory):
    seeded_networks.detr(folder := tmp_path_factory.mktemp("resnet101"), backbone="resnet101")
    return folder


RESNET_OF_BASIC_BLOCKS = transformers.ResNetConfig(
    embedding_size=4, hidden_sizes=[4, 8, 8, 16], depths=[2] * 4, layer_type="basic", out_features=["stage4"]
)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"backbone_config": RESNET_OF_BASIC_BLOCKS},
        {"backbone": "resnet18"},
        {"backbone": "resnet50", "dilation": True},
        {"backbone": "resnet101"},
    ],
    ids=["tiny", "basic", "18", "dilated 50", "101"],
)
@torch.inference_mode()
def test_detr_equals_the_stock_one(settings, networks, sample):
    seeded_networks.detr(Path("detr"), **settings)
    picture = Image.open(sample / "synthetic-000.jpg").resize((160, 224))
    record = replace(NetworkChoice(**networks | {"detector": "detr"}).resolve().detector, pixels=160 * 224)
    ours, seen = Detr(record, CpuRuntime(1, 1, full_precision=True)), []
    objects = ours.objects
    ours.objects = lambda states: seen.append(objects(states)) or seen[0]
    grid = ours(picture).grid
    stock = transformers.DetrForObjectDetection.from_pretrained("detr").eval()
    pixels = torch.tensor(np.asarray(picture.resize(bucket_size(picture, 160 * 224), Image.Resampling.BILINEAR)))
    pixels = pixels.permute(2, 0, 1)[None] / 127.5 - 1
    theirs, (maps, _) = stock(pixels), stock.model.backbone(pixels, torch.ones_like(pixels[:, 0]))[-1]
    whole = [torch.tensor([[0.0, 0, maps.shape[3], maps.shape[2]]])]
    expected = torchvision.ops.roi_align(maps, whole, 7, aligned=True)[0].permute(1, 2, 0)
    np.testing.assert_allclose(grid, expected, atol=1e-4 * expected.max())
    boxes = torchvision.ops.box_convert(theirs.pred_boxes[0], "cxcywh", "xyxy").clamp(0, 1)
    np.testing.assert_allclose(seen[0][0], boxes, atol=1e-4)
    np.testing.assert_allclose(seen[0][1], 1 - theirs.logits[0].softmax(1)[:, -1], atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"backbone_config": {"model_type": "timm_backbone", "backbone": "convnext_tiny"}}, "convnext_tiny"),
        ({"position_embedding_type": "learned"}, "learned"),
        ({"activation_function": "silu"}, "silu"),
        ({"encoder_attention_heads": 5}, "do not fit its config"),
    ],
)
def test_a_network_that_would_be_run_wrongly_is_refused(ads, extract, resnet_101, settings, named):
    config = Path(shutil.copytree(resnet_101, "mine"), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    assert named in refusal(*extract(ads, "feats.h5", "--detector", "mine"))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_weights_in_half_precision_are_read(networks, dtype):
    stock = transformers.BertModel.from_pretrained(networks["text_encoder"]).to(dtype)
    stock.save_pretrained("half")
    name = "embeddings.word_embeddings.weight"
    assert (Weights(Path("half"), "bert")[name] == stock.get_parameter(name).detach().float().numpy()).all()


def test_with_no_flags_it_is_resnet_101_and_glove(ads, networks, resnet_101, monkeypatch):
    with zipfile.ZipFile("glove.6B.zip", "w") as archive:
        for size in (50, 200):
            words = {word for symbol in DEFAULT_SYMBOLS for word in symbol.name.split()}
            archive.writestr(f"glove.6B.{size}d.txt", "".join(f"{word}{' 0.5' * size}\n" for word in [",", *words]))
    folders = {
        "facebook/detr-resnet-101": resnet_101,
        "stanfordnlp/glove": Path.cwd(),
        "sentence-transformers/all-MiniLM-L6-v2": networks["text_encoder"],
    }
    monkeypatch.setattr(presets, "ENCODER", networks["encoder"])  # under the real name it would get shipped arrays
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


def test_a_slow_writer_holds_the_workers_back():
    started = []
    for taken in Workers(3).map(range(2000), lambda item: started.append(item) or item):
        assert len(started) <= taken + AHEAD * 3 + 1
    assert len(started) == 2000


def test_a_pictures_size_is_that_of_its_file_when_upright(extract):
    Path("ads").mkdir()
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (3000, 2000), "red").save("ads/turned.jpg", exif=turned)
    Image.new("RGB", (30, 20), "red").save("ads/small.png")
    run(*extract("ads"))
    assert Store("feats.h5").whole("picture_sizes").tolist() == [[30, 20], [2000, 3000]]
