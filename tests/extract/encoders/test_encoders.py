"""Each network is run with its own settings, or refused."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from msgspec.structs import asdict
from PIL import Image
from tokenizers import Tokenizer

from coatt.data.store.networks import Encoder
from coatt.extract import hub
from coatt.extract.encoders.minilm import MiniLM
from coatt.extract.encoders.siglip import ImageTower, TextTower
from coatt.extract.runtimes.maths import Graph, Input
from coatt.extract.runtimes.on_cpu import CpuRuntime
from coatt.pipeline import CoattError, NetworkChoice

FULL = CpuRuntime(1, 1, full_precision=True)


def encoder(folder):
    return Encoder(**asdict(hub.describe("encoder", folder)))


def assert_same_direction(ours, theirs):
    assert torch.cosine_similarity(torch.as_tensor(ours), theirs, dim=-1).min() > 0.99999


@torch.inference_mode()
def test_a_regions_embedding_pools_the_patches_inside_its_box(networks, sample):
    picture = Image.open(sample / "synthetic-000.jpg")
    whole, (region,), cells = ImageTower(encoder(networks["encoder"]), FULL)(picture, np.float32([[0.5, 0, 1, 0.25]]))
    ours = np.stack([whole, region])
    stock = transformers.SiglipModel.from_pretrained(networks["encoder"]).vision_model
    pixels = torch.tensor(np.asarray(picture.resize((64, 64), Image.Resampling.BILINEAR))).permute(2, 0, 1)[None]
    theirs = stock(pixels / 127.5 - 1)
    top_right = theirs.last_hidden_state.view(1, 8, 8, -1)[:, :2, 4:].flatten(1, 2)
    assert_same_direction(ours, torch.cat([theirs.pooler_output, stock.head(top_right)]))
    assert ours[0] @ ours[1] < 0.99
    assert_same_direction(cells, stock.head(theirs.last_hidden_state.transpose(0, 1)))  # here a cell is one patch


@torch.inference_mode()
def test_the_text_tower_pads_as_its_network_does(networks):
    shutil.copytree(networks["encoder"], "mine")
    tokenizer = Tokenizer.from_file("mine/tokenizer.json")
    tokenizer.add_special_tokens(["</s>"])
    tokenizer.save("mine/tokenizer.json")
    with pytest.raises(CoattError, match="pads with"):
        TextTower(encoder("mine"), FULL)(["buy this car"])
    Path("mine/tokenizer_config.json").write_text('{"pad_token": "</s>"}')
    tokens = (tokenizer.encode("buy this car").ids + [tokenizer.token_to_id("</s>")] * 64)[:64]
    expected = transformers.SiglipModel.from_pretrained("mine").text_model(torch.tensor([tokens])).pooler_output
    assert_same_direction(TextTower(encoder("mine"), FULL)(["buy this car"]), expected)


def text_encoder(networks, pooling, *more_steps):
    shutil.copytree(networks["text_encoder"], "mine")
    Path("mine/1_Pooling").mkdir()
    Path("mine/1_Pooling/config.json").write_text(json.dumps(pooling))
    steps = enumerate(("Transformer", "Pooling", *more_steps))
    modules = [{"path": f"{at}_{step}", "type": f"sentence_transformers.models.{step}"} for at, step in steps]
    Path("mine/modules.json").write_text(json.dumps(modules))
    return NetworkChoice(**networks | {"text_encoder": "mine"}).resolve().text_encoder


@pytest.mark.parametrize(
    ("pooling", "tokens"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, 1),
        ({"pooling_mode": "cls"}, 1),
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, None),
    ],
)
@torch.inference_mode()
def test_the_text_encoder_pools_as_its_network_does(networks, pooling, tokens):
    ours = MiniLM(text_encoder(networks, pooling, "Normalize"), FULL)
    states = transformers.BertModel.from_pretrained("mine")(torch.tensor([ours.tokenizer.encode("buy this car").ids]))
    assert_same_direction(ours(["buy this car"]), states.last_hidden_state[:, :tokens].mean(1))


@pytest.mark.parametrize(
    ("pooling", "steps", "named"),
    [({"pooling_mode_max_tokens": True}, [], "max_tokens"), ({"pooling_mode_mean_tokens": True}, ["Dense"], "Dense")],
)
def test_another_kind_of_text_encoder_is_refused(networks, pooling, steps, named):
    with pytest.raises(CoattError, match=named):
        text_encoder(networks, pooling, *steps)


def test_a_text_has_one_vector_whatever_stands_beside_it(networks):
    ours = MiniLM(NetworkChoice(**networks).resolve().text_encoder, FULL)
    texts = ["buy", "", "buy this car", "a fast car " * 100, "buy it because it is a safe and fast car"]
    np.testing.assert_allclose(ours(texts), [ours([text])[0] for text in texts], atol=1e-6)
    assert not ours(texts)[1].any()


def test_a_download_never_asks_for_no_files(monkeypatch):
    asked = []
    Path("glove.zip").touch()
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda *_, **__: None)
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda *_, **given: asked.append(given["allow_patterns"]) or "."
    )
    hub.fetch("some/vectors", ["glove.zip"], "")
    assert asked == [["glove.zip"]]


def test_a_signal_after_two_text_readers_are_freed_does_not_crash():
    script = """
import gc, signal
from coatt.extract.encoders.ocr import TextReader
from coatt.extract.presets import OCR
from coatt.extract.runtimes.choice import pick_runtime
signal.signal(signal.SIGUSR1, lambda *_: None)
first, second = (TextReader(OCR, pick_runtime(1)) for _ in range(2))
del first
gc.collect()
del second
gc.collect()
signal.raise_signal(signal.SIGUSR1)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_networks_checksum_is_noted_but_never_wrong(networks, monkeypatch):
    monkeypatch.setenv("COATT_CACHE", "cache")
    shutil.copytree(networks["text_encoder"], "mine")
    record = hub.describe("text_encoder", "mine")
    with monkeypatch.context() as patch:
        patch.setattr(hub, "file_checksum", lambda _: pytest.fail("it read the files again"))
        hub.locate("text_encoder", record)
    (note,) = Path("cache/network-checksums").iterdir()
    note.write_text(note.read_text()[::-1])
    assert hub.describe("text_encoder", "mine") == record
    Path("mine/config.json").write_text("{}")
    with pytest.raises(CoattError, match="has changed"):
        hub.locate("text_encoder", record)


def test_the_likeliest_of_many_is_found():
    logits = np.random.default_rng(0).normal(0, 4, (1, 50, 1870)).astype(np.float32)
    places, chances = FULL.load(Graph(lambda maths, given: maths.likeliest(given), [Input((-1, 1870))]))(logits)
    assert (places == logits.argmax(2)).all()
    np.testing.assert_allclose(chances, torch.from_numpy(logits).softmax(2).amax(2), rtol=1e-4)
