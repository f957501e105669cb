"""A rerun computes only what is new, keeps the store's settings, and destroys nothing."""

import json
import os
import re
import shutil
from pathlib import Path
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pytest
from PIL import Image

from benchmarks import seeded_networks
from coatt.data.pictures import rasters
from coatt.data.store import parts
from coatt.extract import presets
from coatt.extract.extractor import Extractor
from coatt.extract.jobs import shard_job
from coatt.extract.regions import boxes
from coatt.pipeline import CoattError, Store
from coatt.pipeline.stages import extraction, text_side, update

from ...conftest import answer, invoke, refusal, rerun, run
from ...stores import assert_same_store, contents, flip_bit, stored_images


def test_ads_that_cannot_be_seen_are_counted_and_their_work_kept(ads, extract, put, shard_each):
    put("ads/drive/d.jpg", 10)
    run(*extract(ads))
    (ads / "drive").rename("unmounted")
    (ads / "a.jpg").rename("a.jpg")
    os.symlink("nowhere", ads / "a.jpg")
    for _ in range(2):
        result = invoke("extract-features", "--out", "feats.h5")
        assert "cannot be seen now: 2 (a.jpg, drive/d.jpg)" in result.stderr and "2 absent" in result.stdout
    assert Store("feats.h5").ids == ["b.jpg", "c.jpg"] and answer("coatt", "inspect", "feats.h5")["absent"] == 2
    Path("unmounted").rename(ads / "drive")
    Path("a.jpg").rename(ads / "a.jpg")
    result = rerun()
    assert (result["stored"], result["reused"], result["absent"]) == (0, 4, [])


def test_ctrl_c_saves_the_ads_that_are_done(ads, extract, monkeypatch):
    work = shard_job._work

    def stopped_at_the_last(job, extractor, task, image):
        if task is job.tasks[-1]:
            raise KeyboardInterrupt
        return work(job, extractor, task, image)

    with monkeypatch.context() as patch:
        patch.setattr(shard_job, "_work", stopped_at_the_last)
        assert "Stopped" in refusal(*extract(ads))
    assert rerun()["reused"] == 2


def test_prune_drops_every_row_of_a_deleted_image(ads, extract):
    run(*extract(ads))
    printed = Store("feats.h5").printed(0).encode()
    (ads / "a.jpg").unlink()
    assert rerun()["absent"] == ["a.jpg"] and len(stored_images("feats.h5")) == 3
    assert re.search(r"freed [1-9]", run("extract-features", "--out", "feats.h5", "--prune").stderr)
    assert rerun()["absent"] == [] and len(stored_images("feats.h5")) == 2
    assert not [path for path in [Path("feats.h5"), *Path("feats.shards").iterdir()] if printed in path.read_bytes()]
    run(*extract(ads, "fresh.h5"))
    assert_same_store("feats.h5", "fresh.h5")


def test_switch_keeps_earlier_work_and_overwrite_deletes_it(ads, extract, put):
    put("ads/cars/d.jpg", 10)
    run(*extract(ads))
    assert "--switch" in refusal(*extract(ads / "cars"))
    assert rerun("--images", ads / "cars", "--switch")["stored"] == 0 and Store("feats.h5").ids == ["d.jpg"]
    assert rerun("--images", ads, "--switch")["reused"] == 4
    rerun("--images", ads / "cars", "--overwrite")
    assert len(stored_images("feats.h5")) == 1


def test_a_folder_that_cannot_be_listed_is_named_and_passed_over(ads, extract, monkeypatch):
    (ads / "lost+found").mkdir()
    scandir = os.scandir

    def closed_to_us(path):  # root could list it whatever its mode
        if str(path).endswith("lost+found"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", closed_to_us)
    result = answer(*extract(ads))
    assert (result["stored"], result["skipped"]) == (3, {"lost+found/": "Permission denied"})


@pytest.fixture
def own_settings(ads, extract):
    Path("mine.txt").write_text("luxury\n")
    Path("words.txt").write_text("luxury 1 0\n")
    Path("said.csv").write_text("image,statement\na.jpg,Buy it\n")
    options = ["--symbols", "mine.txt", "--word-vectors", "words.txt", "--annotations", "said.csv", "--grid"]
    run(*extract(ads, "feats.h5", *options))
    return contents("feats.h5")


def test_a_stores_settings_hold_until_others_are_given(own_settings, put):
    for name in ("mine.txt", "words.txt", "said.csv"):
        Path(name).unlink()
    put("ads/d.jpg", 10)
    assert rerun()["stored"] == 1
    store = Store("feats.h5")
    assert store.whole("symbol_vectors").tolist() == [[1, 0]] and "grid" in store and store.annotations.statements
    rerun("--forget", "symbols", "--forget", "word-vectors", "--forget", "annotations", "--no-grid")
    store = Store("feats.h5")
    assert store.whole("symbol_vectors").shape == (53, 32) and "grid" not in store and not store.annotations.statements


def test_an_index_is_rebuilt_as_it_was_or_asks_for_what_is_gone(own_settings):
    flip_bit(Path("feats.h5"))
    assert rerun()["stored"] == 0
    assert all(
        np.array_equal(value, own_settings[name], equal_nan=name == "printed_boxes")
        for name, value in contents("feats.h5").items()
    )
    for name in ("feats.h5", "words.txt"):
        Path(name).unlink()
    assert "words.txt" in refusal("extract-features", "--out", "feats.h5")
    Path("said.csv").unlink()
    assert rerun("--forget", "word-vectors")["with_statements"] == 1


def test_another_preset_is_refused_before_any_download(ads, extract, monkeypatch):
    run(*extract(ads))
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: pytest.fail("it asked the hub"))
    assert "not facebook/detr-resnet-101" in refusal("extract-features", "--out", "feats.h5", "--preset", "default")


@pytest.mark.parametrize(
    ("changed", "computed", "networks_loaded"),
    [
        ("look hashes", {"look hashes"}, 1),
        ("printed embedding", {"printed embedding"}, 1),
        ("embedding", {"embedding"}, 1),
        ("regions", {"regions", "region embeddings"}, 2),
        ("printed text", {"printed text", "printed embedding"}, 2),
    ],
)
def test_a_new_recipe_computes_its_part_and_those_made_from_it(
    ads, extract, monkeypatch, changed, computed, networks_loaded
):
    run(*extract(ads))
    monkeypatch.setitem(parts.PARTS, changed, parts.PARTS[changed]._replace(version=99))
    if changed == "regions":
        monkeypatch.setattr(boxes, "WINDOWS", boxes.WINDOWS[::-1])
    assert len(answer("coatt", "rank", "Buy it", "--feats", "feats.h5")) == 3  # the older store still answers
    assert set(answer("coatt", "inspect", "feats.h5")["outdated_parts"]) == computed
    loaded, load = [], Extractor.load
    monkeypatch.setattr(Extractor, "load", lambda self, wanted: load(self, wanted) or loaded.extend(self.loaded))
    result = run("extract-features", "--out", "feats.h5", "--json")
    assert all(part in result.stderr for part in computed) and "takes about" in result.stderr
    assert json.loads(result.stdout)["computed"] == dict.fromkeys(computed, 3) and len(loaded) == networks_loaded
    assert Store("feats.h5").origin.recipes[changed] == 99 and rerun()["computed"] == {}
    run(*extract(ads, "fresh.h5"))
    assert_same_store("feats.h5", "fresh.h5", atol=0.01)
    rerun("--prune")
    assert_same_store("feats.h5", "fresh.h5", atol=0.01)


def test_a_new_part_or_network_costs_only_what_it_changes(ads, extract, monkeypatch):
    run(*extract(ads))
    assert rerun("--grid")["computed"] == {"grid": 3}
    seeded_networks.siglip(Path("other"), seed=1)
    assert rerun("--encoder", "other", "--switch")["computed"] == {
        "embedding": 3,
        "region embeddings": 3,
        "cell embeddings": 3,
    }
    run(*extract(ads, "fresh.h5", "--encoder", "other", "--grid"))
    assert_same_store("feats.h5", "fresh.h5")
    seeded_networks.bert(Path("words"), seed=1)
    assert rerun("--text-encoder", "words", "--switch")["computed"] == {"printed embedding": 3}
    monkeypatch.setattr(presets, "DETR_PIXELS", 200 * 200)
    assert rerun()["computed"].keys() == {"regions", "grid", "region embeddings"}


def test_a_stopped_grid_goes_on_unless_it_is_called_off(ads, extract, monkeypatch):
    def stop_adding_it():
        with monkeypatch.context() as patch:
            patch.setattr(update.Update, "publish", Mock(side_effect=KeyboardInterrupt))
            assert "Stopped" in refusal("extract-features", "--out", "feats.h5", "--grid")

    run(*extract(ads))
    stop_adding_it()
    rerun("--no-grid")
    assert rerun()["computed"] == {} and "grid" not in Store("feats.h5")
    stop_adding_it()
    assert rerun("--prune")["computed"] == {} and "grid" in Store("feats.h5")


def test_an_ad_that_comes_back_is_not_mixed_with_a_newer_recipe(ads, extract, monkeypatch):
    run(*extract(ads))
    (ads / "a.jpg").rename("a.jpg")
    monkeypatch.setitem(parts.PARTS, "embedding", parts.EMBEDDING._replace(version=2))
    assert rerun()["computed"] == {"embedding": 2}
    Path("a.jpg").rename(ads / "a.jpg")
    assert rerun()["computed"] == {"embedding": 1}


def test_new_prompts_score_the_symbols_anew(ads, extract, monkeypatch):
    run(*extract(ads))
    before = contents("feats.h5")["symbol_scores"]
    monkeypatch.setattr("coatt.data.codes.symbols._PROMPTS", ("the {}",))
    monkeypatch.setattr(text_side, "SYMBOL_RECIPE", "2")
    assert rerun()["computed"] == {} and not np.allclose(contents("feats.h5")["symbol_scores"], before)


def test_a_first_extraction_shows_readers_what_is_finished(ads, extract, shard_each, monkeypatch):
    seen, write_index = [], update.write_index

    def write_and_ask(*arguments):
        if not seen:
            with pytest.raises(CoattError, match="no finished ads yet"):
                Store("feats.h5")
        write_index(*arguments)
        seen.append((len(Store("feats.h5")), Store("feats.h5").pending))

    monkeypatch.setattr(update, "_INTERIM_SECONDS_PER_AD", 0)
    monkeypatch.setattr(update, "write_index", write_and_ask)
    run(*extract(ads))
    assert seen == [(1, 2), (2, 1), (3, 0)]
    rerun("--grid")  # half of this update would hide ads that readers have now
    assert seen[3:] == [(3, 0)]


def test_networks_that_have_moved_can_be_named_as_the_error_advises(ads, extract, networks):
    shutil.copytree(networks["encoder"], "mine")
    run(*extract(ads, "feats.h5", "--encoder", "mine"))
    Path("mine").rename("moved")
    question = ("coatt", "search", "words that no other test embeds", "--feats", "feats.h5")
    assert "extract-features --out STORE --encoder FOLDER" in refusal(*question)
    assert rerun("--encoder", "moved")["computed"] == {}
    assert len(answer(*question)) == 3


def test_a_lost_part_is_made_again_with_those_made_from_it(ads, extract):
    """Boxes that are made again on another machine may differ, and must not meet the old boxes' embeddings."""
    run(*extract(ads))
    first = set(Path("feats.shards").glob("*.h5"))
    seeded_networks.siglip(Path("other"), seed=1)
    rerun("--encoder", "other", "--switch")
    first.pop().unlink()
    assert rerun()["computed"].keys() == parts.current_recipes().keys() - {"embedding", "cell embeddings"}


def test_a_new_decoding_extracts_only_the_files_whose_picture_it_changes(ads, extract, monkeypatch):
    poster = Image.open("ads/a.jpg")
    Image.new("RGB", poster.size).save("ads/moving.gif", save_all=True, append_images=[poster])
    with monkeypatch.context() as before:
        before.setattr(extraction, "DECODING", 1)
        before.setattr(rasters, "_moves", lambda _: False)
        run(*extract(ads))
    assert not Store("feats.h5").printed(3)
    assert set(rerun()["computed"].values()) == {1} and Store("feats.h5").printed(3)
    asked = []
    monkeypatch.setattr(update, "is_as_before", lambda path: asked.append(path.name))
    assert not rerun("--prune")["computed"] and not rerun()["computed"] and asked == ["moving.gif"]
