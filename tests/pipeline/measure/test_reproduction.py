import json
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from coatt.data.store import parts
from coatt.pipeline import Store

from ...conftest import answer, refusal, rerun, run


def test_reproduce_writes_the_table_and_resumes(feats, trained):
    words = ("coatt", "reproduce", "--feats", feats, "--epochs", 1)
    run(*words, "--row", "vse", "--fold", 2)
    assert not Path("reproduction/table.md").exists() and len(trained) == 1
    printed = run(*words).stdout
    assert len(trained) == 13 * 5 and run(*words).stdout == printed and len(trained) == 65
    table = pd.read_csv("reproduction/table.csv").set_index(["lists", "model"])
    assert len(table) == 2 * 16 and table.difference.notna().sum() == 2 * 14
    assert table.mean_rank["challenge", "Chance"] == 4 and table.paper["paper", "VSE-CoAtt-2"] == 6.58
    gap = table.mean_rank["paper", "VSE"] - table.mean_rank["paper", "VSE-CoAtt-2"]
    assert gap and table.difference["paper", "VSE"] == pytest.approx(gap)
    assert Image.open("reproduction/table.png").width > 800


def test_runs_are_kept_by_their_settings_and_the_table_loses_no_row(feats, trained):
    words = ("coatt", "reproduce", "--feats", feats, "--epochs", 1, "--out", "runs")
    both = answer(*words, "--row", "vse", "--row", "vse-coatt-2")
    assert answer(*words, "--row", "vse") == both and len(trained) == 10
    assert answer(*words, "--row", "vse", "--seed", 1) != both and len(trained) == 15
    run(*words, "--row", "vse", "--row", "vse-coatt-2", "--no-suppression")  # which VSE does not have
    assert len(trained) == 20 and not trained[-1].suppression
    assert answer(*words, "--row", "vse-coatt-2") == both and len(trained) == 20
    assert "--suppression" in refusal(*words, "--row", "vse", "--no-suppression")


def test_a_row_that_cannot_be_run_is_an_error_if_it_is_the_only_one(ads, extract):
    run(*extract(ads))
    assert "--grid" in refusal("coatt", "reproduce", "--feats", "feats.h5", "--row", "vse-att")


def test_features_of_a_new_recipe_get_new_runs(own_feats, trained, monkeypatch):
    words = ("coatt", "reproduce", "--feats", own_feats, "--epochs", 1, "--row", "vse", "--fold", 0)
    run(*words)
    monkeypatch.setitem(parts.PARTS, "look hashes", parts.LOOK_HASHES._replace(version=2))
    rerun()
    run(*words)
    assert len(trained) == len(list(Path("reproduction/runs").iterdir())) == 2


def test_the_options_reach_each_run(feats, trained):
    Path("mine.json").write_text(json.dumps({ad: [["a"], ["a", "b"]] for ad in Store(feats).ids}))
    options = (
        "--epochs 2 --patience 1 --batch-size 9 --learning-rate 0.01 --symbol-source classifier --only-with-symbols "
        "--margin 0.3 --dropout 0.1 --joint-size 8"
    )
    words = ("coatt", "reproduce", "--feats", feats, "--row", "symbols-only", "--candidates", "mine.json")
    assert {line["lists"] for line in answer(*words, *options.split())} == {"mine"}
    used = {(one.epochs, one.patience, one.batch_size, one.learning_rate, one.symbol_source) for one in trained}
    assert used == {(2, 1, 9, 0.01, "classifier")}
    assert {(one.margin, one.dropout, one.joint_size) for one in trained} == {(0.3, 0.1, 8)}
