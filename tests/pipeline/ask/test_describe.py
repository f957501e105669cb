import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from coatt.data.codes.sentiments import SENTIMENTS
from coatt.data.codes.topics import TOPICS
from coatt.pipeline import Coatt, CoattError, save_table
from coatt.pipeline.ask import describe

from ...conftest import answer, refusal, rerun, run

KEYS = ["statement", "action", "reason", "brand", "quote", "topic", "sentiments", "symbols"]
NOTHING = dict.fromkeys(KEYS) | {"sentiments": [], "symbols": []}


@pytest.fixture
def with_a_blank(ads, extract):
    Image.new("RGB", (300, 200), "white").save(ads / "0-blank.png")
    run(*extract(ads))
    return "feats.h5"


def test_every_ad_gets_a_statement_and_a_blank_picture_none(with_a_blank):
    found, store = answer("coatt", "describe", "--feats", with_a_blank), Coatt(with_a_blank).store
    assert found.pop("0-blank.png") == NOTHING and list(found) == ["a.jpg", "b.jpg", "c.jpg"]
    for ad, entry in found.items():
        assert list(entry) == KEYS and entry["topic"] in TOPICS and set(entry["sentiments"]) <= set(SENTIMENTS)
        assert entry["statement"] == f"I should {entry['action']} because {entry['reason']}"
        assert entry["quote"] in store.printed(store.row_of[ad]).replace("\n", " ")
    printed = run("coatt", "describe", "0-blank.png", "a.jpg", "--feats", with_a_blank).stdout
    assert "does not look like an ad" in printed and found["a.jpg"]["statement"] in printed
    assert not any(answer("coatt", "symbols", "0-blank.png", "--feats", with_a_blank)["0-blank.png"].values())


def test_a_file_a_stored_ad_and_the_frame_agree_and_a_model_changes_no_statement(feats, model, sample):
    stored = answer("coatt", "describe", "synthetic-004.jpg", "--feats", feats)["synthetic-004.jpg"]
    shutil.copy(sample / "synthetic-004.jpg", "ad.jpg")
    assert answer("coatt", "describe", "ad.jpg", "--feats", feats) == {"ad.jpg": stored}
    assert "uses its own networks" in refusal("coatt", "describe", "ad.jpg", "--feats", feats, "--preset", "default")
    plain, trained = Coatt(feats).describe(), Coatt(feats, model).describe()
    assert plain.set_index("image").loc["synthetic-004.jpg"].to_dict() == stored
    assert plain.drop(columns="symbols").equals(trained.drop(columns="symbols"))
    assert Coatt(feats).describe([]).columns.tolist() == ["image", *KEYS]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_table_is_written_part_by_part(with_a_blank, name, monkeypatch):
    whole = Coatt(with_a_blank).describe()
    save_table(whole, f"whole-{name}")
    monkeypatch.setattr(describe, "_ADS_AT_ONCE", 1)  # so the first part is all nulls
    for _ in range(2):
        assert "Rows: 4." in run("coatt", "describe", "--feats", with_a_blank, "--out", name).stderr
    read = pd.read_csv if name.endswith("csv") else pd.read_parquet
    assert read(name).to_json() == read(f"whole-{name}").to_json()
    assert read(name).statement.tolist()[1:] == whole.statement.tolist()[1:]


def test_descriptions_are_never_taken_for_labels_and_replace_none(with_a_blank):
    run("coatt", "describe", "--feats", with_a_blank, "--out", "out.csv")
    shutil.copy("out.csv", "ads/descriptions.csv")
    assert rerun()["with_statements"] == 0
    Path("labels.csv").write_text("image,statement\na.jpg,Buy it\n")
    assert "as coatt left it" in refusal("coatt", "describe", "--feats", with_a_blank, "--out", "labels.csv")
    assert "not both" in refusal("coatt", "describe", "--feats", with_a_blank, "--out", "out.csv", "--json")


def test_a_catalogue_replaces_ours_and_a_fact_needs_its_print(feats):
    coatt = Coatt(feats)
    word = coatt.store.printed(0).split()[0].lower()
    facts = "".join(f"rest,it is {fact},{word if fact == 'there' else 'xyzzy'}\n" for fact in ("there", *"bcdefgh"))
    Path("own.csv").write_text(f"action,reason,printed\nrest,=it is late,\n{facts}")
    found = answer("coatt", "describe", "--feats", feats, "--catalogue", "own.csv")
    assert {entry["action"] for entry in found.values()} == {"rest"}
    for row, entry in enumerate(found.values()):
        stock = entry["reason"].partition(' ("')[0]
        assert stock not in [f"it is {fact}" for fact in "bcdefgh"]
        assert stock != "it is there" or word in coatt.store.printed(row).lower()
    Path("own.txt").write_text("I should rest because =it is late\n")
    run("coatt", "describe", "--feats", feats, "--catalogue", "own.txt", "--out", "out.csv")
    assert "'=it is late" in Path("out.csv").read_text() and ",=it" not in Path("out.csv").read_text()


def test_code_gives_every_probability_and_describe_lists_the_likely_ones(feats):
    described = answer("coatt", "describe", "--feats", feats)
    topics, felt = (answer("coatt", "code", "--feats", feats, "--codebook", book) for book in ("topics", "sentiments"))
    for ad, entry in described.items():
        assert topics[ad].keys() == TOPICS.keys() and sum(topics[ad].values()) == pytest.approx(1, abs=1e-4)
        assert entry["topic"] == max(topics[ad], key=topics[ad].get)
        assert entry["sentiments"] == [name for name, chance in felt[ad].items() if chance >= 0.3]
    run("coatt", "code", "--feats", feats, "--codebook", "symbols", "--out", "codes.csv")
    assert pd.read_csv("codes.csv").probability.tolist() == pytest.approx(
        Coatt(feats).symbols().score.tolist(), abs=1e-6
    )
    assert len(run("coatt", "code", "--feats", feats, "--codebook", "topics").stdout.splitlines()) in range(61, 182)
    with pytest.raises(CoattError, match="choose from topics"):
        Coatt(feats).code("moods")


def test_with_no_labels_the_later_stages_can_use_the_untrained_model(with_a_blank):
    assert "Too few" in refusal("train-coatt", "--feats", with_a_blank)
    assert "untrained" in run("train-coatt", "--feats", with_a_blank, "--if-labelled").stdout
    ranked = ("coatt", "rank", "Buy it", "Rest", "--feats", with_a_blank)
    assert answer(*ranked, "--model", "model") == answer(*ranked)
    run("coatt", "evaluate", "--feats", with_a_blank, "--folds", 5, "--if-labelled", "--metrics-out", "metrics.json")
    assert json.loads(Path("metrics.json").read_text())["variant"] == "coatt-plus, untrained"
