"""A store or a model may come from someone else."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from coatt.pipeline import CoattError, Store
from coatt.train.description import sealed

from ...conftest import refusal, run
from ...stores import reseal


def point_shard_outside(index):
    index["shard_names"][0] = "../secret.h5"


def link_outside(index):
    del index["embedding"]
    index["embedding"] = h5py.ExternalLink("secret.h5", "embedding")


def store_outside(index):
    del index["annotations"]
    index.create_dataset("annotations", (6,), np.uint8, external=[("secret.h5", 0, 6)])


@pytest.mark.parametrize("edit", [point_shard_outside, link_outside, store_outside])
def test_someone_elses_store_reaches_no_other_file(own_feats, extract, sample, edit):
    Path("secret.h5").write_text("secret")
    with h5py.File(own_feats, "r+") as index:
        edit(index)
    reseal(own_feats)
    assert "coatt did not write it" in refusal("coatt", "inspect", own_feats)
    refusal(*extract(sample, own_feats, "--overwrite"))
    assert Path("secret.h5").read_text() == "secret"


def test_a_linked_shard_is_refused(own_feats):
    shard = Store(own_feats).shards[0]
    shard.symlink_to(shard.rename("elsewhere.h5").resolve())
    with pytest.raises(CoattError, match="is a link"):
        Store(own_feats)


def test_a_report_shows_only_the_images_that_the_store_recorded(own_feats, sample):
    Path("private").mkdir()
    for at in range(60):
        shutil.copy(sample / f"synthetic-{(at + 1) % 60:03}.jpg", f"private/synthetic-{at:03}.jpg")
    with h5py.File(own_feats, "r+") as index:
        index.attrs["origin"] = json.dumps(
            json.loads(index.attrs["origin"]) | {"images": "private", "images_from_store": "private"}
        )
    reseal(own_feats)
    run("coatt", "explain", "--feats", own_feats, "--top", 1)
    assert "image/jpeg" not in Path("report.html").read_text()
    run("coatt", "explain", "--feats", own_feats, "--top", 1, "--images", sample)
    assert "image/jpeg" in Path("report.html").read_text()


def test_a_model_cannot_name_weights_outside_its_folder(model, feats):
    shutil.copytree(model, "theirs")
    description = json.loads(Path("theirs/model.json").read_text())
    Path("theirs", description["weights"]).rename(description["weights"])
    Path("theirs/model.json").write_text(json.dumps(sealed(description | {"weights": f"../{description['weights']}"})))
    assert "model.json is damaged" in refusal("coatt", "symbols", "--feats", feats, "--model", "theirs")
    run("train-coatt", "--feats", feats, "--out", "theirs", "--epochs", 1)
    assert Path(description["weights"]).exists()


def test_a_networks_folder_runs_no_code(ads, extract, networks):
    shutil.copytree(networks["detector"], "theirs")
    Path("theirs/own.py").write_text("open('ran', 'w')")
    config = json.loads(Path("theirs/config.json").read_text())
    Path("theirs/config.json").write_text(
        json.dumps(config | {"auto_map": {"AutoConfig": "own.C", "AutoModel": "own.M"}})
    )
    run(*extract(ads, "feats.h5", "--detector", "theirs"))
    assert not Path("ran").exists()
