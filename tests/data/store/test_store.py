import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

from benchmarks import seeded_networks, synthetic
from coatt.data.files import sole_writer
from coatt.data.store import shard_reader
from coatt.pipeline import AdDataset, CoattError, Store

from ...conftest import answer, refusal, rerun, run
from ...stores import contents, flip_bit, reseal


def counts(result):
    return result["stored"], result["reused"]


def test_plain_h5py_reads_the_documented_datasets(feats):
    plain, store = contents(feats), Store(feats)
    shapes = {
        "image_ids": (60,),
        "features": (60, 70, 32),
        "boxes": (60, 70, 4),
        "symbol_scores": (60, 53),
        "symbol_names": (53,),
        "symbol_vectors": (53, 32),
    }
    assert {name: plain[name].shape for name in shapes} == shapes
    assert (
        plain["features"].dtype == np.float16 and 0 <= plain["symbol_scores"].min() < plain["symbol_scores"].max() <= 1
    )
    np.testing.assert_array_equal(plain["features"][[5, 40]], store.read("features", [5, 40]))


def test_only_the_difference_is_computed(ads, extract, sample):
    assert counts(answer(*extract(ads))) == (3, 0)
    index = Path("feats.h5").read_bytes()
    assert counts(answer(*extract(ads))) == (0, 3) and Path("feats.h5").read_bytes() == index
    shutil.copy(sample / "synthetic-010.jpg", ads / "a.jpg")
    shutil.copy(sample / "synthetic-011.jpg", ads / "bb.jpg")
    (ads / "c.jpg").rename(ads / "renamed.jpg")
    (ads / "b.jpg").unlink()
    assert counts(answer(*extract(ads))) == (2, 1)
    assert Store("feats.h5").ids == ["a.jpg", "bb.jpg", "renamed.jpg"]


def test_the_text_side_is_refreshed_without_the_images(ads, extract):
    run(*extract(ads))
    danger = Store("feats.h5").whole("symbol_scores")[0, 3]
    chance = answer("coatt", "symbols", "--feats", "feats.h5")["a.jpg"]["danger"]
    Path("mine.txt").write_text("Luxury\ndanger\n")
    Path("words.txt").write_text("luxury 1 0\ndanger 0 2\n")
    Path("said.csv").write_text("image,statement\na.jpg,Buy it\nelse.jpg,Sell it\n")
    result = answer(
        *extract(ads, "feats.h5", "--symbols", "mine.txt", "--word-vectors", "words.txt", "--annotations", "said.csv")
    )
    assert counts(result) == (0, 3)
    assert (result["with_statements"], result["without_annotations"], result["annotations_without_image"]) == (1, 2, 1)
    store = Store("feats.h5")
    assert store.coder.names == ["luxury", "danger"] and store.whole("symbol_vectors").tolist() == [[1, 0], [0, 2]]
    assert store.whole("symbol_scores")[0, 1] == pytest.approx(danger, abs=1e-4)
    assert answer("coatt", "symbols", "--feats", "feats.h5")["a.jpg"]["danger"] == pytest.approx(chance, abs=1e-4)
    assert answer(*extract(ads))["with_statements"] == 1  # annotations outlive a run that does not name them


def test_nothing_is_overwritten_unasked(ads, extract, sample):
    run(*extract(ads))
    index = Path("feats.h5").read_bytes()
    seeded_networks.detr(Path("other"), seed=1)
    assert "the detector" in refusal(*extract(ads, "feats.h5", "--detector", "other"))
    assert f"not {sample}" in refusal(*extract(sample))
    assert Path("feats.h5").read_bytes() == index
    Path("thesis.h5").write_text("mine")
    assert "not a coatt feature store" in refusal(*extract(ads, "thesis.h5", "--overwrite"))
    assert Path("thesis.h5").read_text() == "mine"
    assert counts(answer(*extract(ads, "feats.h5", "--detector", "other", "--overwrite"))) == (3, 0)


def test_a_second_writer_is_refused(ads, extract, feats):
    with sole_writer(Path("feats.shards"), "extraction"), sole_writer(Path("model"), "training"):
        assert "Another extraction" in refusal(*extract(ads))
        assert "Another training" in refusal("train-coatt", "--feats", feats)


@pytest.mark.parametrize("damage", [Path.unlink, flip_bit, lambda path: os.truncate(path, 5000)])
def test_a_damaged_shard_is_named_and_then_repaired_alone(ads, extract, shard_each, damage):
    run(*extract(ads))
    before, shard = contents("feats.h5"), Store("feats.h5").shards[1]
    damage(shard)
    assert shard.name in refusal("coatt", "rank", "Buy it", "--feats", "feats.h5")
    assert shard.name in refusal("coatt", "inspect", "feats.h5", "--verify")
    assert counts(answer(*extract(ads))) == (1, 2)
    assert answer("coatt", "inspect", "feats.h5", "--verify")["whole"]
    np.testing.assert_array_equal(contents("feats.h5")["features"], before["features"])


def test_a_damaged_index_is_rebuilt_from_its_shards(ads, extract):
    run(*extract(ads))
    flip_bit(Path("feats.h5"))
    assert "feats.h5 is damaged" in refusal("coatt", "inspect", "feats.h5")
    assert counts(answer(*extract(ads))) == (0, 3)
    run("coatt", "inspect", "feats.h5", "--verify")


def test_a_store_opens_when_moved_whole_and_not_otherwise(own_feats):
    Path("moved").mkdir()
    own_feats.rename("moved/feats.h5")
    assert "moved/feats.shards" in refusal("coatt", "symbols", "--feats", "moved/feats.h5")
    Path("feats.shards").rename("lost")
    assert np.isnan(contents("moved/feats.h5")["features"]).all()
    Path("lost").rename("moved/feats.shards")
    files = [Path("moved"), *Path("moved").rglob("*")]
    for path in files:
        path.chmod(0o555)
    changed = [path.stat().st_ctime_ns for path in files]
    assert len(answer("coatt", "rank", "Buy it", "--feats", "moved/feats.h5")) == 60
    assert changed == [path.stat().st_ctime_ns for path in files]  # root could write regardless


def test_a_store_from_a_later_release_says_so(own_feats):
    with h5py.File(own_feats, "r+") as index:
        index.attrs["format_version"] = 3
    reseal(own_feats)
    assert "Upgrade coatt" in refusal("coatt", "inspect", own_feats)


@pytest.fixture
def many_shards(monkeypatch):
    monkeypatch.setattr(synthetic, "SHARD_ROWS", 1)
    synthetic.planted_task(Path("many.h5"), 300, size=4)
    return contents("many.h5")["features"]


def test_many_shards_need_few_open_files(many_shards):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        np.testing.assert_array_equal(Store("many.h5").read("features", range(300)), many_shards)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_worker_processes_read_the_right_rows(feats, method):
    dataset = AdDataset(feats)
    assert dataset[0]["id"] == "synthetic-000.jpg" and len(dataset.statements(0)) == 3
    loader = torch.utils.data.DataLoader(dataset, 16, num_workers=1, multiprocessing_context=method)
    np.testing.assert_array_equal(torch.cat([batch["features"] for batch in loader]), contents(feats)["features"])


@pytest.mark.parametrize("limit", [10_000, 150_000])  # too small for a shard; for the index
def test_a_full_disk_is_a_clear_error_and_the_old_store_opens(ads, extract, sample, limit):
    run(*extract(ads))
    shutil.copy(sample / "synthetic-010.jpg", ads / "new.jpg")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))
    try:
        message = refusal(*extract(ads))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot write" in message and ("feats.h5" in message) == (limit > 100_000)
    assert answer("coatt", "inspect", "feats.h5", "--verify")["ads"] == 3
    assert not list(Path().rglob("*.coatt-draft"))


def test_too_little_space_is_said_up_front(ads, extract, monkeypatch):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    assert "Not enough space" in refusal(*extract(ads))


def test_light_commands_load_no_network(feats):
    for words in (["--help"], ["inspect", str(feats)], ["symbols", "--feats", str(feats)]):
        script = (
            f"import sys; from coatt.pipeline.commands import coatt; coatt({words}); assert 'torch' not in sys.modules"
        )
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_renamed_store_is_found_out_and_mended(ads, extract):
    run(*extract(ads, "old.h5"))
    expected = contents("old.h5")["features"]
    Path("old.h5").rename("feats.h5")
    Path("old.shards").rename("feats.shards")
    assert "was renamed" in refusal("coatt", "inspect", "feats.h5", "--verify")
    assert counts(rerun()) == (0, 3)
    np.testing.assert_array_equal(contents("feats.h5")["features"], expected)
    run("coatt", "inspect", "feats.h5", "--verify")


def test_plain_h5py_and_our_reader_work_side_by_side(feats):
    with h5py.File(feats) as index:
        features = index["features"]
        first = features[3]
        np.testing.assert_array_equal(Store(feats).read("features", [3, 4]), [first, features[4]])


@pytest.mark.parametrize(("order", "most_mappings"), [("interleaved", 4), ("shuffled", 140)])
def test_the_order_of_names_costs_few_mappings(order, most_mappings):
    rng, rows = np.random.default_rng(0), np.arange(1024)
    arrays = {"embedding": np.ones(53, np.float16), "printed_embedding": np.ones(1, np.float16)}
    synthetic.write_store(
        Path("feats.h5"),
        [f"{row:04}.jpg" for row in rows],
        lambda row: synthetic.record(
            rng, features=np.full((70, 2), row, np.float16), **arrays, look_hashes=np.array([row])
        ),
        synthetic.text_side(),
        order=rows.reshape(-1, 4).T.ravel() if order == "interleaved" else rng.permutation(rows),
    )
    with h5py.File("feats.h5") as index:
        assert len(index["features"].virtual_sources()) <= most_mappings
        assert index["features"][:, 69, 1].tolist() == index["look_hashes"][:, 0].tolist() == rows.tolist()
    assert Store("feats.h5").read("features", rows)[:, 0, 0].tolist() == rows.tolist()


def test_an_open_store_reads_on_after_pruning(ads, extract):
    run(*extract(ads))
    store, expected = Store("feats.h5"), contents("feats.h5")["features"]
    (ads / "a.jpg").unlink()
    rerun("--prune")
    assert not store.shards[0].exists()
    np.testing.assert_array_equal(store.read("features", [2, 1]), expected[[2, 1]])
    with pytest.raises(CoattError, match="pruned since"):
        store.read("features", [0])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_verify_each_shard_once_in_all_epochs(many_shards, monkeypatch):
    def note(path):
        with open("verified.txt", "a") as stream:
            stream.write(f"{path.name}\n")

    monkeypatch.setattr(shard_reader, "verify_shard", note)
    loader = torch.utils.data.DataLoader(AdDataset("many.h5"), 50, num_workers=2, multiprocessing_context="fork")
    assert sum(len(batch["id"]) for _ in range(3) for batch in loader) == 900
    assert len(Path("verified.txt").read_text().split()) == 300
