"""No command replaces an input or a file of another kind, and what we write is never taken for an ad or a label."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from coatt.pipeline import Coatt, CoattError, Store, save_table

from ...conftest import refusal, rerun, run

EVALUATE = "evaluate --protocol challenge"


@pytest.fixture
def precious(own_feats, model, sample):
    """The user's files, with their content."""
    shutil.copytree(model, "model")
    for name in ("statements.csv", "Symbols.json"):
        shutil.copy(sample / name, name)
    Path("lists.json").write_text('{"synthetic-000.jpg": [["a"], ["a", "b"]]}\n')
    Path("results.csv").write_text("image,score,statement\na.jpg,1,Buy it\n")
    Path("coded.csv").write_text("image,symbol,score,my verdict\na.jpg,love,1,wrong\n")
    for name in ("thesis.html", "table.md", "old.parquet", "notes.json", "training-history.csv"):
        Path(name).write_text("mine")
    Path("mine-figures").mkdir()
    shutil.copy(sample / "synthetic-000.jpg", "mine-figures/synthetic-000.jpg.png")
    return lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        *(f"{EVALUATE} --metrics-out {name}" for name in ("feats.h5", "model/model.json", "notes.json", "new.png")),
        f"{EVALUATE} --symbols-out Symbols.json",
        f"{EVALUATE} --scores-out lists.json",
        f"{EVALUATE} --scores-out same.json --metrics-out ./same.json",
        f"{EVALUATE} --candidates-out QA_Combined_Action_Reason.json",
        f"{EVALUATE} --scores-out Topics.json",
        f"{EVALUATE} --metrics-out table.md/figures.json",
        "evaluate --candidates lists.json --candidates-out lists.json",
        f"{EVALUATE} --candidates-out lists.json",
        "rank Buy --out results.csv",
        "rank Buy --out statements.csv",
        "rank --bank results.csv --out results.csv",
        "symbols --out coded.csv",
        "search car --out old.parquet",
        "explain --out thesis.html",
        "explain synthetic-000.jpg --out mine.html",
        "reproduce --out .",
    ],
)
def test_the_users_files_are_never_replaced(precious, words):
    before = precious()
    refusal("coatt", *words.split(), "--feats", "feats.h5")
    assert precious() == before


def test_training_replaces_no_other_programs_file(precious):
    before = precious()
    assert "training-history.csv" in refusal("train-coatt", "--feats", "feats.h5", "--out", ".")
    assert precious() == before


def test_our_own_results_are_replaced_and_never_read_back(ads, extract):
    (ads / "statements.csv").write_text("image,statement\na.jpg,Buy it\nb.jpg,Rest\n")
    run(*extract(ads))
    labels = Store("feats.h5").annotations
    outputs = " ".join(f"--{name}-out ads/{name}.json" for name in ("scores", "symbols", "candidates", "metrics"))
    for words in 2 * [
        "rank Sell --out ads/ranks.csv",
        "symbols --out ads/a.parquet",
        "explain --out ads/report.html",
        f"{EVALUATE} {outputs}",
    ]:
        run("coatt", *words.split(), "--feats", "feats.h5")
    save_table(Coatt("feats.h5").rank("Sell")[["image", "statement"]], "ads/best.csv")
    result = rerun("--strict")
    assert (result["stored"], result["reused"]) == (0, 3) and Store("feats.h5").annotations == labels
    assert list(ads.rglob("*.png"))


def test_a_sample_replaces_only_what_it_drew():
    run("coatt", "sample", "--out", "ads", "--count", 3)
    run("coatt", "sample", "--out", "ads", "--count", 2, "--seed", 1)
    assert len(list(Path("ads").glob("*.jpg"))) == 2
    Path("ads/.drawn").unlink()
    run("coatt", "sample", "--out", "ads", "--count", 2, "--seed", 1)
    Path("ads/statements.csv").write_text("mine")
    assert "statements.csv is not as coatt drew it" in refusal("coatt", "sample", "--out", "ads")
    assert Path("ads/statements.csv").read_text() == "mine" and len(list(Path("ads").glob("*.jpg"))) == 2


@pytest.mark.parametrize(("name", "read"), [("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)])
def test_a_frame_is_saved_whole(feats, name, read):
    table = Coatt(feats).symbols()
    for frame, columns in [
        (table.pivot(index="image", columns="symbol", values="score"), ["image", "adventure"]),
        (table.pivot(index="image", columns="symbol"), ["image", "score adventure"]),
        (table.symbol.value_counts(), ["symbol", "count"]),
        (table.set_index("image", drop=False), ["image", "symbol"]),
        (table.sort_values("score"), ["image", "symbol"]),
    ]:
        save_table(frame, name)
        assert read(name).columns[:2].tolist() == columns and len(read(name)) == len(frame)
    save_table(pd.DataFrame({"spend": [1234567.25]}), name)
    assert read(name).spend[0] == 1234567.25


def test_save_table_replaces_no_labels_but_its_own_lookalikes_of_them(feats, sample):
    shutil.copy(sample / "statements.csv", ".")
    guesses = Coatt(feats).rank("Buy it")[["image", "statement"]].assign(topic="none")
    with pytest.raises(CoattError, match="exists"):
        save_table(guesses, "statements.csv")
    for rows in (3, 2):
        save_table(guesses.head(rows), "guesses.csv")
    assert len(pd.read_csv("guesses.csv")) == 2
