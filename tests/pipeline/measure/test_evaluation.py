import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from coatt.data.labels.annotations import Annotations
from coatt.data.labels.candidates import PROTOCOLS, NegativePool
from coatt.data.labels.splits import buckets, python2_hash, split
from coatt.data.pictures.lookalikes import first_lookalikes, look_hash
from coatt.pipeline.measure import reproduction
from coatt.train.metrics import chance_figures, mean_average_precision, rank_figures, share_interval, true_ranks

from ...conftest import answer, refusal, run


@given(
    st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1).filter(
        lambda pairs: any(true for _, true in pairs)
    )
)
def test_the_best_rank_counts_ties_against_the_model(pairs):
    best = max(score for score, true in pairs if true)
    scores, true = map(np.array, zip(*pairs, strict=True))
    assert true_ranks(scores, true)[0] == 1 + sum(score >= best for score, true in pairs if not true)


def test_chance_is_the_mean_over_every_order():
    true = np.arange(5) < 2
    every = rank_figures([true_ranks(np.array(order), true) for order in itertools.permutations(range(5))])
    for name, figure in list(chance_figures([true]).items())[1:]:
        assert figure["value"] == pytest.approx(every[name]["value"])
    assert chance_figures([np.arange(50) < 3])["mean_rank"]["value"] == 12.75


def test_figures_worked_out_on_paper():
    assert mean_average_precision(
        np.array([[3, 0], [2, 0], [1, 0]]), np.array([[1, 0], [0, 0], [1, 0]])
    ) == pytest.approx(5 / 6)
    assert share_interval([True] * 8 + [False] * 2) == pytest.approx(
        {"value": 0.8, "low": 0.490, "high": 0.943}, abs=1e-3
    )


def test_the_splits_follow_advise():
    assert (python2_hash("7/62717.jpg"), python2_hash("10/170489.png")) == (9189228216696832001, 3944776027003617281)
    rows = np.arange(10)
    assert [part.tolist() for part in split(rows, rows, 0)] == [[0, 1, 2, 3, 4, 5], [6, 7], [8, 9]]
    assert sorted(row for fold in range(5) for row in split(rows, rows, fold).test) == rows.tolist()


def test_lookalikes_follow_the_lowest_id():
    first, other = (
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (20, 20), np.uint8)).resize((400, 400))
        for seed in (0, 1)
    )
    first.resize((250, 250)).save("copy.jpg", quality=40)
    hashes = np.stack([look_hash(image) for image in (first, other, Image.open("copy.jpg"), other)])
    assert first_lookalikes(hashes).tolist() == [0, 1, 0, 1]
    assert buckets(["a", "b", "c", "d"], hashes).tolist() == [python2_hash(ad) % 10 for ad in "abab"]


def test_negatives_are_distinct_never_true_and_never_trained_on():
    statements = {str(ad): [f"Buy {ad} because of {why}{ad}" for why in "abc"] + ["Not an ad"] for ad in range(40)}
    topics = {str(ad): "big" if ad < 30 else "small" for ad in range(40)}
    pool = NegativePool(Annotations(statements, topics), banned={"buy 1 because of a1"})
    for ad, regular in (("0", True), ("39", False)):
        (listed, true), as_stated = pool.draw(ad, PROTOCOLS["paper"], seed=0)
        negatives = set(listed) - set(true)
        assert (len(true), len(negatives), len(listed), as_stated) == (3, 47, 50, regular)
        assert not negatives & {*statements[ad], "Buy 1 because of a1"}
        assert all(topics[text.split()[1]] == topics[ad] for text in negatives) == regular
    swapped, true = pool.swap_reasons("0", seed=0)
    assert (
        len(set(swapped)) == 10
        and all(text.startswith("Buy 0 because of") for text in swapped)
        and true[0] in statements["0"]
    )


def test_five_folds_score_every_ad_and_the_files_agree_with_the_figures(feats):
    outputs = ["--scores-out", "scores.json", "--candidates-out", "lists.json", "--symbols-out", "symbols.json"]
    figures = answer(
        "coatt", "evaluate", "--feats", feats, "--folds", 5, "--epochs", 2, "--protocol", "challenge", *outputs
    )
    scores, lists, symbols = (json.loads(Path(f"{name}.json").read_text()) for name in ("scores", "lists", "symbols"))
    ranks = []
    for ad, (true, listed) in lists.items():
        best = max(score for text, score in zip(listed, scores[ad], strict=True) if text in true)
        ranks.append(1 + sum(score >= best for text, score in zip(listed, scores[ad], strict=True) if text not in true))
    assert len(ranks) == len(symbols) == 60
    assert figures["ranking"]["model"]["mean_rank"]["value"] == pytest.approx(np.mean(ranks))
    assert {"chance", "statements only", "image encoder alone"} <= figures["ranking"].keys()
    assert figures["grounding"]["symbols"] == 60
    printed = run("coatt", "evaluate", "--feats", feats, "--candidates", "lists.json").stdout
    assert "untrained" in printed and "swapped reasons" in printed and "20.0%" in printed


def test_a_model_is_not_judged_on_its_own_ads_under_any_name(model, feats, sample, extract):
    assert "seen every ad" in refusal("coatt", "evaluate", "--feats", feats, "--model", model)
    run("coatt", "sample", "--out", "new", "--count", 4, "--seed", 7)
    for path in Path("new").glob("*.jpg"):
        path.rename(f"new/new-{path.name}")
    shutil.copy(sample / "synthetic-000.jpg", "new/copy.jpg")
    Image.open(sample / "synthetic-001.jpg").reduce(2).save("new/smaller.jpg")
    Path("lists.json").write_text(json.dumps({path.name: [["a"], ["a", "b"]] for path in Path("new").glob("*.jpg")}))
    run(*extract("new"))
    run(
        "coatt",
        "evaluate",
        "--feats",
        "feats.h5",
        "--model",
        model,
        "--candidates",
        "lists.json",
        "--scores-out",
        "scores.json",
    )
    judged = json.loads(Path("scores.json").read_text())
    assert judged and all(ad.startswith("new-") for ad in judged)


def test_reproduce_writes_the_table_and_resumes(feats, monkeypatch):
    words = ("coatt", "reproduce", "--feats", feats, "--epochs", 1)
    run(*words, "--row", "vse", "--fold", 2)
    assert not Path("reproduction/table.md").exists()
    trained, fit = [], reproduction.fit
    monkeypatch.setattr(reproduction, "fit", lambda *arguments: trained.append(1) or fit(*arguments))
    printed = run(*words).stdout
    assert len(trained) == 12 * 5 - 1 and run(*words).stdout == printed and len(trained) == 59
    table = pd.read_csv("reproduction/table.csv").set_index(["lists", "model"])
    assert len(table) == 2 * 15 and table.difference.notna().sum() == 2 * 13
    assert table.mean_rank["challenge", "Chance"] == 4 and table.paper["paper", "VSE-CoAtt-2"] == 6.58
    assert Image.open("reproduction/table.png").width > 800
