"""The small preset with its real weights, the built wheel, and the guides' commands."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import requests
import torch
import transformers
from PIL import Image

from coatt.data.device import Device
from coatt.extract import hub
from coatt.extract.encoders.minilm import MiniLM
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.extract.encoders.siglip import TextTower
from coatt.extract.pixels import bucket_size
from coatt.extract.regions.detr import Detr
from coatt.pipeline import Coatt, Store

from .conftest import ROOT, run

pytestmark = pytest.mark.pretrained


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Run from a wheel that is installed away from the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    shutil.copytree(
        ROOT,
        folder / "source",
        ignore=shutil.ignore_patterns(".*", "work", "build", "*.egg-info", "*.shards", "coatt-demo"),
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", folder, folder / "source"],
        check=True,
        capture_output=True,
    )
    shutil.rmtree(folder / "source")
    site = folder / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, *folder.glob("*.whl")],
        check=True,
    )
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"bin", "coatt"}
    code = "from coatt.pipeline import commands as c; assert 'site' in c.__file__.split('/'); c.coatt()"
    subprocess.run(
        [sys.executable, "-c", code, "demo", "--count", "40"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(site)},
        check=True,
    )
    return folder / "coatt-demo"


def test_the_demo_understands_its_posters(demo):
    assert "synthetic" in (demo / "report.html").read_text()
    coatt = Coatt(demo / "feats.h5")
    said = coatt.store.annotations.statements
    best = coatt.rank(sorted({text for texts in said.values() for text in texts}), top=1)
    assert np.mean([text in said[ad] for ad, text in zip(best.image, best.statement, strict=True)]) > 0.7


def test_our_preprocessing_and_kernels_agree_with_transformers(demo):
    store, texts = Store(demo / "feats.h5"), ["i should buy this car because it is safe", "café " * 100]
    picture, networks = Image.open(demo / "sample" / store.ids[0]), store.networks
    folders = {part: hub.locate(part, getattr(networks, part)) for part in ("encoder", "text_encoder", "detector")}
    sentences, full = SentenceEmbedder(networks), Device(torch.device("cpu"), torch.float32)

    def assert_close(ours, theirs, least=0.998):
        assert torch.cosine_similarity(torch.as_tensor(ours).float(), theirs).min() > least

    with torch.inference_mode():
        siglip = transformers.SiglipModel.from_pretrained(folders["encoder"])
        pixels = transformers.AutoImageProcessor.from_pretrained(folders["encoder"])(picture, return_tensors="pt")
        assert_close(store.read("embedding", [0]), siglip.vision_model(**pixels).pooler_output)
        tokenizer = transformers.AutoTokenizer.from_pretrained(networks.encoder.name)
        tokens = tokenizer(
            [text.strip() for text in texts], padding="max_length", max_length=64, truncation=True, return_tensors="pt"
        )
        expected = siglip.text_model(tokens.input_ids).pooler_output
        assert_close(sentences.in_picture_space(texts), expected)
        assert_close(TextTower(networks.encoder, full)(texts[:1]), expected[:1], 0.99999)

        tokens = transformers.AutoTokenizer.from_pretrained(networks.text_encoder.name)(texts[:1], return_tensors="pt")
        expected = transformers.AutoModel.from_pretrained(folders["text_encoder"])(**tokens).last_hidden_state.mean(1)
        assert_close(MiniLM(networks.text_encoder, full)(texts[:1]), expected, 0.99999)

        width, height = bucket_size(picture, networks.detector.pixels)
        processor = transformers.AutoImageProcessor.from_pretrained(folders["detector"])
        found = transformers.DetrForObjectDetection.from_pretrained(folders["detector"])(
            **processor(picture, size={"height": height, "width": width}, return_tensors="pt")
        )
        theirs = processor.post_process_object_detection(found, threshold=0)[0]["boxes"]
        ours = Detr(networks.detector, full)([picture], [torch.zeros(0, 4)])[0]
        assert (theirs.clamp(0, 1) - ours.boxes[0]).abs().amax(1).min() < 0.01
        assert_close(store.read("pooled", [0]), ours.grid.mean((0, 1))[None], 0.99)


def test_cached_weights_need_no_network(demo, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it went to the network"))
    run("coatt", "rank", demo / "sample/synthetic-000.jpg", "I should buy something new", "--preset", "small")


def serve_for_a_moment(words):
    command = [Path(sys.executable).with_name(words[0]), *words[1:]]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stderr if (found := re.search(r"http://127\S+", line)))
            assert requests.get(address).ok
        finally:
            server.terminate()


@pytest.mark.parametrize("page", ["README.md", "docs/your-own-ads.md", "docs/reproduce.md", "docs/api.md"])
def test_the_commands_of_the_readme_and_the_guides_run(demo, page):
    """On the demo's ads, whose shards are copied so that nothing is extracted twice."""
    shutil.copytree(demo / "sample", "ads")
    shutil.copy("ads/synthetic-000.jpg", "ad.jpg")
    for store in ("feats", "paper"):
        shutil.copytree(demo / "feats.shards", f"{store}.shards")
        run("extract-features", "--images", "ads", "--out", f"{store}.h5", "--switch")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    for language, block in blocks:
        if language == "python":
            exec(block, {"__name__": "guide"})
        for line in block.splitlines() if language == "sh" else ():
            match shlex.split(line, comments=True):
                case ["./run", "demo" | "test"]:
                    pass  # the next test runs the one, and the other is what runs this test
                case ["printf", *_]:
                    subprocess.run(line, shell=True, check=True)
                case ["coatt", "serve", *_] as words:
                    serve_for_a_moment(words)
                case words:
                    run(*words)


def test_run_demo_in_a_copy_of_the_checkout(demo):
    """With this environment in place of a new one, and the demo's shards."""
    shutil.copytree(
        ROOT, "checkout", ignore=shutil.ignore_patterns(".venv*", ".git", "work", "dvc.lock", "tmp", "cache")
    )
    os.chdir("checkout")
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/activate").write_text(f'PATH="{Path(sys.executable).parent}:$PATH"')
    shutil.copy("setup.cfg", ".venv/installed-dvc")
    shutil.copytree(demo / "feats.shards", "work/feats.shards")
    Path("params.yaml").write_text(Path("params.yaml").read_text().replace("count: 120", "count: 40"))
    subprocess.run(["./run", "demo"], check=True)
    assert "Ads: 40." in Path("work/report.html").read_text()
