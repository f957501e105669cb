"""rank, symbols, search and explain."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coatt.pipeline import Coatt, NetworkChoice, Store
from coatt.pipeline.commands import coatt

from ...conftest import COMMANDS, answer, refusal, run


def test_the_untrained_model_reads_the_brand(feats):
    store, said = Store(feats), Store(feats).annotations.statements
    row = next(row for row, ad in enumerate(store.ids) if store.printed(row).split()[-1].title() in " ".join(said[ad]))
    brand = store.printed(row).split()[-1]
    parts = (
        Coatt(feats)
        .explain(store.ids[row], [f"I should choose {brand}", "I should choose Acme"])
        .statements.sort_index()
    )
    assert parts["printed words"][0] > parts["printed words"][1] + 1
    np.testing.assert_allclose(parts.score, parts.iloc[:, 2:].sum(axis=1), atol=1e-4)


def test_rank_keeps_the_given_order_in_json_and_sorts_the_table(feats):
    texts = ["Buy this car", "Rest", "Buy this car", "これを買う", "x " * 900, "?!"]
    scores = answer("coatt", "rank", "synthetic-003.jpg", *texts, "--feats", feats)["synthetic-003.jpg"]
    assert np.isfinite(scores).all() and scores[0] == scores[2]
    table = Coatt(feats).rank(texts, "synthetic-003.jpg")
    assert table.score.tolist() == sorted(scores, reverse=True) and table["rank"].tolist() == [1, 2, 3, 4, 5, 6]


def test_rank_offers_statements_from_a_bank(feats, model):
    Path("bank.txt").write_text("Buy a car\nEat well\nSleep\nRun\n")
    assert len(Coatt(feats).rank(bank="bank.txt")) == 3 * 60
    offered = answer("coatt", "rank", "--feats", feats, "--model", model, "--top", 1)
    assert all(best["statement"].startswith("I should") for (best,) in offered.values())
    assert "nothing to rank" in refusal("coatt", "rank", "--feats", feats)


def test_an_image_needs_no_store_and_symbols_need_no_detector(sample, networks, feats):
    asked = Coatt(networks=NetworkChoice(**networks | {"detector": "/nowhere"}))
    table = asked.symbols(sample / "synthetic-002.jpg")
    stored = answer("coatt", "symbols", "--feats", feats)["synthetic-002.jpg"]
    assert dict(zip(table.symbol, table.score, strict=True)) == pytest.approx(stored, abs=0.02)


def test_own_words_need_no_images_and_do_not_affect_each_other(own_feats):
    alone = answer("coatt", "symbols", "--feats", own_feats, "--symbol", "luxury")
    Path("bank.txt").write_text("a car\na drink\n")
    table = Coatt(own_feats).ads_with(["urgency", "Luxury", "danger"], top=2, bank="bank.txt")
    assert table.symbol.tolist() == ["urgency"] * 2 + ["luxury"] * 2 + ["danger"] * 2 and set(table.statement) <= {
        "a car",
        "a drink",
    }
    assert table.score[2] == pytest.approx(max(scores["luxury"] for scores in alone.values()), abs=1e-4)


def test_search_by_sentence_and_by_example(feats, model, sample):
    like = answer("coatt", "search", "--like", sample / "synthetic-007.jpg", "--feats", feats, "--top", 3)
    assert len(like) == 3 and like[0] == {"id": "synthetic-007.jpg", "score": pytest.approx(1, abs=0.01)}
    query = Store(feats).printed(7).replace("\n", " ")
    for more in ([], ["--model", model]):
        assert "synthetic-007.jpg" in [hit["id"] for hit in answer("coatt", "search", query, "--feats", feats, *more)]


def test_users_text_stays_text(ads, extract):
    shutil.move(ads / "a.jpg", ads / "=1+1<script>.jpg")
    run(*extract(ads))
    texts = ["=1+1", "<script>alert(1)</script>", "$\\bad{$ \x1b[31m"]
    for out in ("out.csv", "out.parquet"):
        run("coatt", "rank", *texts, "--feats", "feats.h5", "--out", out)
    assert set(pd.read_parquet("out.parquet").statement) == set(texts)
    sheet = pd.read_csv("out.csv")
    assert "'=1+1" in set(sheet.statement) and "'=1+1<script>.jpg" in set(sheet.image)
    assert "\x1b" not in run("coatt", "rank", *texts, "--feats", "feats.h5").stdout
    Path("symbols.txt").write_text("$\\bad{$ <script>\n")
    run(*extract(ads, "feats.h5", "--symbols", "symbols.txt"))
    run("coatt", "explain", "--feats", "feats.h5", *(word for text in texts for word in ("--statement", text)))
    page = Path("report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["rank", "missing.jpg", "Buy it"], "Cannot read missing.jpg"),
        (["rank", " "], "Statement 1 is empty"),
        (["rank", "x" * 2001], "limit of 2000"),
        (["rank", "Buy it", "--model", "."], "no model in"),
        (["symbols", "--out", "a.txt"], ".csv or .parquet"),
        (["search"], "a sentence or --like"),
        (["explain", "--out", "feats.h5"], ".html"),
        (["evaluate", "--variant", "vse"], "go with --folds"),
        (["evaluate", "--folds", "many"], "See --help"),
    ],
)
def test_mistakes_get_one_line(feats, words, cause):
    assert cause in refusal("coatt", *words, "--feats", feats)


@pytest.mark.parametrize("words", [[name] for name in COMMANDS] + [["coatt", name] for name in coatt.commands])
def test_every_help_has_an_example(words):
    assert "Example:" in run(*words, "--help").stdout


def test_symbols_and_ads_come_strongest_first_and_by_the_model(feats, model):
    coatt, plain = Coatt(feats, model), Coatt(feats).symbols()
    every = coatt.symbols()
    assert coatt.symbols(top=1).score.tolist() == every.groupby("image").score.max().tolist()
    assert coatt.ads_with("love", top=3).score.tolist() == every[every.symbol == "love"].score.nlargest(3).tolist()
    assert not np.allclose(every.score, plain.score)
