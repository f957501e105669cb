"""The small preset with its real weights, the built wheel, and the guides' commands."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import requests
import torch
import transformers
from PIL import Image, ImageDraw, ImageFont

from coatt.extract import hub
from coatt.extract.encoders.minilm import MiniLM
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.extract.encoders.siglip import ImageTower, TextTower
from coatt.extract.pixels import bucket_size
from coatt.extract.regions.detr import Detr
from coatt.extract.runtimes.on_cpu import CpuRuntime
from coatt.pipeline import Coatt, Store
from coatt.pipeline.ask.collection import Filters

from .browsing import serving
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
    sentences, full = SentenceEmbedder(networks), CpuRuntime(1, 1, full_precision=True)

    def assert_close(ours, theirs, least=0.998):
        assert torch.cosine_similarity(torch.as_tensor(ours).float(), torch.as_tensor(theirs)).min() > least

    with torch.inference_mode():
        siglip = transformers.SiglipModel.from_pretrained(folders["encoder"])
        pixels = transformers.AutoImageProcessor.from_pretrained(folders["encoder"])(picture, return_tensors="pt")
        expected = siglip.vision_model(**pixels).pooler_output
        assert_close(store.read("embedding", [0]), expected, 0.99)
        assert_close(
            ImageTower(networks.encoder, full)(picture, np.zeros((0, 4), np.float32))[0][None], expected, 0.99999
        )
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
        ours = Detr(networks.detector, full)(picture)
        assert (theirs.clamp(0, 1) - torch.from_numpy(ours.proposals.boxes[0])).abs().amax(1).min() < 0.001
        assert_close(store.read("pooled", [0]), ours.grid.mean((0, 1))[None], 0.99)


def test_cached_weights_need_no_network(demo, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it went to the network"))
    run("coatt", "rank", demo / "sample/synthetic-000.jpg", "I should buy something new", "--preset", "small")


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/count.md",
        "docs/describe.md",
        "docs/your-own-ads.md",
        pytest.param("docs/reproduce.md", marks=pytest.mark.slow),
        "docs/api.md",
        "docs/your-own-model.md",
    ],
)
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
                case ["coatt", "serve", *options]:
                    with serving(*options) as (address, _):
                        assert requests.get(address).ok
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


def poster(name, colour, *lines):
    picture = Image.new("RGB", (640, 800), colour)
    for at, line in enumerate(lines):
        font = ImageFont.load_default(70 if at in (0, len(lines) - 1) else 36)
        ImageDraw.Draw(picture).text((320, 150 + 500 * at / len(lines)), line, "white", font, "mm")
    picture.save(name)
    return name


@pytest.fixture(scope="module")
def coatt(demo):
    return Coatt(demo / "feats.h5")


def test_describe_names_the_posters_products_and_only_printed_brands(coatt):
    found, store = coatt.describe(), coatt.store
    for row, ad in enumerate(found.itertuples()):
        assert ad.brand is None or ad.brand.lower() in store.printed(row).lower()
    nouns = {"car": "cars", "burger": "restaurant", "lipstick": "beauty", "laptop": "electronics", "coffee": "coffee"}
    right = [
        ad.topic == topic
        for ad in found.itertuples()
        for noun, topic in nouns.items()
        if any(noun in text.partition("because")[0].split() for text in store.annotations.statements[ad.image])
    ]
    assert np.mean(right) > 0.7 and found.brand.notna().mean() > 0.5


def test_a_blank_picture_and_a_plain_photo_get_no_statement(coatt):
    photo = Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")
    Image.linear_gradient("L").save("gradient.png")
    assert coatt.describe([photo, "gradient.png", poster("blank.png", "white")]).statement.isna().all()
    assert coatt.symbols(["blank.png", "gradient.png"]).score.max() == 0


def test_the_stance_follows_the_ad_and_the_deed(coatt):
    warning = poster("warning.png", "black", "SMOKING KILLS", "Every cigarette damages your lungs.", "Quit today")
    selling = poster("selling.png", "darkred", "Coca-Cola", "Delicious and refreshing", "Ice cold")
    for ad, deed, wanted in (
        (warning, "smoke", "not "),
        (warning, "look after my health", ""),
        (selling, "drink it", ""),
    ):
        best = coatt.rank([f"I should {deed}", f"I should not {deed}"], ad, top=1)
        assert best.statement.item() == f"I should {wanted}{deed}"
    attack = poster(
        "attack.png", "navy", "DON'T VOTE", "Don't vote for Smith.", "He will raise your taxes.", "Election"
    )
    assert (
        "not" in coatt.rank(["I should vote for Smith", "I should not vote for Smith"], attack, top=1).statement.item()
    )
    against, towards = coatt.describe([warning, selling]).action
    assert against in ("not smoke", "quit smoking") and towards == "drink Coca-Cola"


def test_a_vague_line_hardly_ever_wins(coatt):
    bank = ["a vehicle", "food or drink", "fashion", "an electronic device"]
    assert coatt.rank([*bank, "---", "other", "something else"], top=1).statement.isin(bank).all()


def test_labels_of_one_subject_do_not_turn_a_model_against_it(coatt):
    store, subjects = coatt.store, ["drive this car", "eat this food", "wear this", "use this device", "not smoke"]
    said = store.annotations.statements
    eaten = [ad for ad in store.ids if store.annotations.topics[ad] == "food"]
    lines = (f"{ad},I should eat this food because {said[ad][0].partition(' because ')[2]}\n" for ad in store.ids)
    Path("lopsided.csv").write_text("image,statement\n" + "".join(lines))
    run("train-coatt", "--feats", store.path, "--annotations", "lopsided.csv")
    statements = [f"I should {subject}" for subject in subjects]
    before, after = (asked.rank(statements, eaten, top=1) for asked in (coatt, Coatt(store.path, "model")))
    assert (after.statement == statements[1]).sum() >= (before.statement == statements[1]).sum() > len(eaten) / 2


def test_search_leaves_out_cars_and_understands_an_emoji(coatt):
    said = coatt.store.annotations.statements
    cars = {ad for ad in said if any(" car " in text for text in said[ad])}
    assert cars and coatt.search("🚗", top=1).image.item() in cars
    for found in (coatt.search("an ad without a car"), coatt.search("a vehicle", without="a car")):
        assert len(found) == 10 and not cars & set(found.image)


def test_descriptions_alone_code_the_posters(coatt):
    topics = coatt.store.annotations.topics
    book = {"travel": "a car, a bicycle or a scooter", "food": "food or coffee", "devices": "a phone, camera or laptop"}
    best = coatt.code(book, [ad for ad in topics if topics[ad] in book], one_choice=True).drop_duplicates("image")
    assert (best.code == best.image.map(topics)).mean() > 0.8


def test_nonsense_and_absent_subjects_fit_no_ad(coatt):
    said = coatt.store.annotations.statements
    for filters in (Filters(sentence="qzxwvk"), Filters(symbol="qzxwvk"), Filters(sentence="bagpipes")):
        assert not len(coatt.select(filters).rows) and len(coatt.select(filters._replace(nearest=True)).rows)
    rows = coatt.select(Filters(sentence="a car")).rows
    assert 0 < len(rows) < 20 and " car " in " ".join(said[coatt.store.ids[rows[0]]])
