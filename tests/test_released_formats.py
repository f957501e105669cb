"""Every release must open these files, whole. Never write them again; add a folder for a new version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from coatt.data.pictures import finding
from coatt.data.store.parts import PARTS
from coatt.data.store.records import Place
from coatt.data.store.shards import write_shard
from coatt.extract.jobs.shard_job import Progress
from coatt.pipeline import Coatt, NetworkChoice, Store
from coatt.pipeline.ask import resources
from coatt.pipeline.stages import text_side, update
from coatt.train.checkpoint import load_model
from coatt.train.description import read_description

from .conftest import answer, rerun
from .stores import contents

RELEASED = Path(__file__).parent / "released"
VERSION_1 = RELEASED / "v1"
STATEMENTS = ["I should buy this car because it is fast", "I should rest"]


class FixedSentences:
    """In place of the tiny networks that made the store, which are not kept."""

    def in_picture_space(self, texts):
        return np.sin(np.outer(list(map(len, texts)), np.arange(32))) / 4

    def in_text_space(self, texts, keep=True):
        return self.in_picture_space(texts)[:, :16]

    def word_frequency(self, word):
        return 0.01


def read_everything(folder):
    store = Store(folder / "feats.h5")
    names = (
        "features",
        "boxes",
        "symbol_scores",
        "embedding",
        "region_embeddings",
        "printed_embedding",
        "pooled",
        "grid",
    )
    numbers = {name: float(np.abs(store.read(name, [0, 1])).sum(dtype=float)) for name in names}
    for name in ("coatt-plus", "vse-coatt"):
        model = load_model(folder / name, read_description(folder / name), FixedSentences())
        with torch.no_grad():
            numbers |= {
                f"{name} {at}": score
                for at, score in enumerate(model.ranker(store, [0, 1], STATEMENTS).flatten().tolist())
            }
        numbers[f"{name} symbols"] = float(model.coder.score_rows(store, [0, 1]).sum())
    return {
        "ids": store.ids,
        "printed": store.printed(0),
        "statements": store.annotations.statements,
        "numbers": numbers,
    }


@pytest.mark.parametrize("folder", [VERSION_1, RELEASED / "v2"], ids=lambda folder: folder.name)
def test_each_version_opens_and_gives_the_same_results(folder):
    found, expected = read_everything(folder), json.loads((folder / "expected.json").read_text())
    assert found.pop("numbers") == pytest.approx(expected.pop("numbers"), rel=1e-3, abs=0.02)
    assert found == expected
    assert answer("coatt", "inspect", folder / "feats.h5", "--verify")["whole"]


def test_version_1_models_say_what_they_were_trained_with():
    plus, paper = (answer("coatt", "inspect", VERSION_1 / name, "--verify") for name in ("coatt-plus", "vse-coatt"))
    assert (plus["format_version"], plus["settings"]["learning_rate"], plus["ads_seen"]) == (1, 0.02, 36)
    assert (paper["settings"]["learning_rate"], paper["settings"]["joint_size"], paper["whole"]) == (0.0005, 8, True)


def test_a_rerun_computes_only_what_a_version_1_store_lacks(monkeypatch):
    """Its images and networks are not kept, so stand-ins answer for their checksums."""
    shutil.copytree(VERSION_1 / "feats.shards", "feats.shards")
    shutil.copy(VERSION_1 / "feats.h5", ".")
    store, before, shards = Store("feats.h5"), contents("feats.h5"), sorted(Path("feats.shards").iterdir())
    Path("ads").mkdir()
    for ad in store.ids:
        Path("ads", ad).write_text("a stand-in")
    monkeypatch.setattr(finding, "file_checksum", lambda path: store.memory.ads[path.name])
    monkeypatch.setattr(NetworkChoice, "resolve", lambda _, earlier: earlier)
    monkeypatch.setattr(text_side, "SentenceEmbedder", lambda _: FixedSentences())
    monkeypatch.setattr(Place, "is_same", lambda *_: True)
    asked = []

    def stand_in(job, _):
        asked.extend(job.parts)
        new = {name: np.zeros(2, np.float16) for part in job.parts for name in PARTS[part].arrays}
        new |= {"printed_text": np.array(b"new"), "printed_embedding": before["printed_embedding"][0]}
        new["unread_lines"] = np.array(0, np.int32)
        yield Progress(len(job.tasks), write_shard(job.folder, {task.checksum: new for task in job.tasks}, job.origin))

    monkeypatch.setattr(update, "run_job", stand_in)

    rerun("--images", "ads")
    assert asked == [
        "picture size",
        "thumbnail",
        "printed text",
        "printed embedding",
        "regions",
        "region embeddings",
        "cell embeddings",
    ]
    after, made_anew = contents("feats.h5"), {name for part in asked for name in PARTS[part].arrays}
    for name in (name for name in before.keys() - made_anew if not name.startswith(("symbol_", "annotations"))):
        np.testing.assert_array_equal(after[name], before[name], err_msg=name)
    assert Store("feats.h5").annotations == store.annotations and Store("feats.h5").format_version == 2
    assert set(shards) < set(Path("feats.shards").glob("*.h5"))


def test_a_version_1_store_is_described_and_its_symbols_are_placed(monkeypatch):
    monkeypatch.setattr(resources, "SentenceEmbedder", lambda _: FixedSentences())
    coatt = Coatt(VERSION_1 / "feats.h5")
    assert coatt.describe().statement.str.fullmatch("I should .+ because .+").all()
    assert len({tuple(box) for box in coatt.explain(coatt.store.ids[0]).symbol_boxes.values()}) == 53
