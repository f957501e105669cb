"""coatt code, shares and groups, on the tiny networks."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from coatt.data.pictures.finding import OWN_SOFTWARE, was_drawn_by
from coatt.pipeline import Coatt, CoattError, Store, save_table
from coatt.pipeline.ask.coding import Coding

from ...conftest import ROOT, answer, refusal, run

CODES = ["love", "danger", "=rest $x$"]


@pytest.fixture
def truth(feats):
    """Each poster has one motif."""
    motifs = {ad: boxes[0][4] for ad, boxes in json.loads((feats.parent / "ads/Symbols.json").read_text()).items()}
    table = pd.DataFrame({code: {ad: int(motif == code) for ad, motif in motifs.items()} for code in CODES[:2]})
    return table.assign(**{CODES[2]: 1 - table.sum(axis=1)}).rename_axis("image")


@pytest.fixture
def given(feats, truth):
    Path("book.txt").write_text("\n".join(CODES))
    truth[:30].to_csv("coded.csv")
    return "--feats", feats, "--codebook", "book.txt"


def test_code_never_overrules_a_coder_and_says_where_each_value_came_from(given, truth):
    run("coatt", "code", *given, "--coded", "coded.csv", "--out", "codes.parquet")
    table = pd.read_parquet("codes.parquet")
    values, sources = (
        table.pivot(index="image", columns="code", values=name)[CODES] for name in ("probability", "source")
    )
    assert (values[:30] == truth[:30]).all(axis=None) and (sources[:30] == "coders").all(axis=None)
    assert (sources[30:] == "model").all(axis=None) and ((values[30:] > 0) & (values[30:] < 1)).all(axis=None)
    assert abs(values[30:].mean() - truth[:30].mean()).max() < 0.15
    as_json = pd.DataFrame(answer("coatt", "code", *given, "--coded", "coded.csv")).T
    np.testing.assert_allclose(as_json[CODES], values, atol=1e-6)
    assert "coders" in run("coatt", "code", *given, "--coded", "coded.csv").stdout


def test_one_choice_adds_up(given):
    words = (*given, "--coded", "coded.csv", "--one-choice")
    np.testing.assert_allclose(pd.DataFrame(answer("coatt", "code", *words)).sum(), 1, atol=1e-5)
    assert sum(row["share"] for row in answer("coatt", "shares", *words)) == pytest.approx(1)


def test_coded_ads_move_one_of_our_codebooks(feats, truth):
    coded = pd.DataFrame({"image": truth.index[:30], "topic": "gambling"})
    before, after = (Coatt(feats).code("topics", truth.index[30:], coded=table) for table in (None, coded))
    assert (
        after.query("code == 'gambling'").probability.mean()
        > 0.5
        > before.query("code == 'gambling'").probability.mean()
    )


def test_check_is_cross_validated_and_compares_coders(given, feats, truth):
    truth[:10].assign(love=1).to_csv("second.csv")
    result = run("coatt", "code", *given, "--coded", "coded.csv", "--coded", "second.csv", "--check", "--json")
    love, danger, _ = json.loads(result.stdout)
    assert love["alpha_between_coders"] < 0.5 and danger["alpha_between_coders"] == 1 and danger["double_coded"] == 10
    assert not danger["enough_examples"] and "too few examples" in result.stderr
    noise = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 10)), truth.index, list("abcdefghij"))
    assert Coatt(feats).check(noise.columns, noise).alpha.mean() < 0.1
    assert "--coded" in refusal("coatt", "code", *given, "--check")


def test_next_writes_a_table_that_comes_back_as_coded_and_is_never_overwritten(given, truth):
    words = ("coatt", "code", *given, "--coded", "coded.csv", "--next", 10, "--out", "next.csv")
    run(*words)
    run(*words)
    table = pd.read_csv("next.csv", index_col="image")
    assert table["sample"].value_counts().to_dict() == {"random": 5, "hard": 5} and table.iloc[:, 1:].isna().all(
        axis=None
    )
    assert table.index.is_unique and not table.index.isin(truth.index[:30]).any()
    table.iloc[:, 1:] = truth.loc[table.index].to_numpy()
    table.to_csv("next.csv")
    assert "exists" in refusal(*words)
    with pytest.raises(CoattError, match="exists"):
        save_table(table, "next.csv")
    for name, labels in (("filled.csv", table), ("labels.csv", table.assign(statement="I should")[["statement"]])):
        save_table(labels, name)
        assert "exists" in refusal(*words[:-1], name)
    result = run("coatt", "shares", *given, "--coded", "next.csv", "--json")
    assert [row["coded"] for row in json.loads(result.stdout)] == [5] * 3 and "no mark" not in result.stderr


def test_the_random_ads_of_many_rounds_do_not_depend_on_the_model(feats, truth):
    coatt, done = Coatt(feats), []
    for _ in range(3):
        table = coatt.next_to_code(CODES, 8, coded=done or None)
        done.append(table[["image", "sample"]].join(truth, on="image"))
    at_once = coatt.next_to_code(["something else"], 24)
    drawn = [table.query("sample == 'random'").image.tolist() for table in (pd.concat(done), at_once)]
    assert drawn[0] == drawn[1] and pd.concat(done).image.is_unique
    assert len(coatt.next_to_code(CODES, 99, coded=done)) == 36


def test_a_code_that_is_added_later_is_untouched_and_is_asked_for(feats, truth):
    coatt = Coatt(feats)
    before, after = (coatt.code([*CODES, "new"], coded=table).query("code == 'new'") for table in (None, truth))
    np.testing.assert_allclose(after.probability, before.probability, atol=1e-5)
    assert len(coatt.next_to_code([*CODES, "new"], 60, coded=truth)) == 60


def test_shares_doubt_a_sample_that_lacks_the_ads_with_no_code(feats, truth, monkeypatch, caplog):
    with pytest.raises(CoattError, match="blank rows among"):
        Coatt(feats).shares(CODES[:2], coded=truth[CODES[:2]].map(lambda value: "x" * value))
    monkeypatch.setattr(Coding, "cross_validated", lambda _: np.full((30, 3), 0.999))
    Coatt(feats).shares(CODES, coded=truth[:30])
    assert "do not look like a random sample" in caplog.text


def test_shares_say_what_they_rest_on(given, truth):
    alone = run("coatt", "shares", *given, "--json")
    assert all(row["low"] is row["high"] is None for row in json.loads(alone.stdout)) and "alone" in alone.stderr
    result = run("coatt", "shares", *given, "--coded", "coded.csv", "--json")
    for row, true in zip(json.loads(result.stdout), truth.mean(), strict=True):
        assert (
            list(row) == ["group", "code", "ads", "coded", "share", "low", "high"] and row["low"] < true < row["high"]
        )
    assert "30 coded ads have no mark" in result.stderr and "do not look like" not in result.stderr
    assert "taken to be a random sample" in run("coatt", "shares", *given, "--coded", "coded.csv").stdout


def test_shares_of_symbols_follow_a_model(feats, model):
    words = ("coatt", "shares", "--feats", feats, "--codebook", "symbols")
    assert answer(*words) != answer(*words, "--model", model)


def test_shares_by_site_and_month_and_weighted(given, truth):
    truth.to_csv("coded.csv")
    sites = pd.DataFrame(
        {"Site": ["image"] * 2 + ["big"] * 55 + ["BIG\xa0"], "day": ["13/01/2024", "01/02/2024"] * 29}, truth.index[:58]
    )
    sites["spend"] = np.arange(58)
    again = sites[:1].assign(Site="big", spend=100)
    pd.concat([sites, again, again.set_axis(["lost.jpg"])]).to_csv("sites.csv", index_label="file")
    words = ("coatt", "shares", *given, "--coded", "coded.csv", "--metadata", "sites.csv")
    result = run(*words, "--by", "site", "--json")
    rows = pd.DataFrame(json.loads(result.stdout)).query("code == 'love'").set_index("group")
    assert rows.ads.to_dict() == {"all": 60, "big": 57, "image": 2, "(none)": 2}
    assert (rows.high - rows.low).round(1).tolist()[::2] == [0, 0.7]
    assert "1 (lost.jpg)" in result.stderr and "no row in sites.csv: 2" in result.stderr
    rows = pd.DataFrame(answer(*words, "--by", "day", "--weight", "spend")).query("code == 'danger'")
    assert rows.group.tolist() == ["all", "2024-01", "2024-02"]
    assert rows.share.iloc[0] == pytest.approx(np.average(truth.danger[:58], weights=[100, *range(1, 58)]))
    assert "Site, day, spend" in refusal(*words, "--by", "brand") and "'image'" in refusal(*words, "--weight", "site")
    assert "--metadata" in refusal("coatt", "shares", *given, "--by", "site")


@pytest.mark.parametrize("by", [(), ("--by", "site"), ("--by", "day")])
def test_charts_keep_text_as_text_and_are_known_as_ours(given, truth, by):
    pd.DataFrame({"site": ["<a>&", "b"] * 30, "day": ["2024-01-05", "2024-04-05", ""] * 20}, truth.index).to_csv(
        "sites.csv"
    )
    words = ("coatt", "shares", *given, "--coded", "coded.csv", "--metadata", "sites.csv", *by, "--out", "shares.csv")
    for chart in ("chart.svg", "chart.svg", "chart.png"):
        run(*words, "--chart", chart)
    text = " ".join(ElementTree.parse("chart.svg").getroot().itertext())
    assert CODES[2] in text and "95% intervals" in text and was_drawn_by(Path("chart.png"), OWN_SOFTWARE)
    Path("mine.svg").write_text("<svg/>")
    assert "exists" in refusal(*words, "--chart", "mine.svg")


@pytest.fixture
def copied(ads, extract):
    """Four files of a's creative."""
    shutil.copy("ads/a.jpg", "ads/a-same.jpg")
    poster = Image.open("ads/a.jpg")
    poster.reduce(2).save("ads/a-small.png")
    poster.crop((20, 8, poster.width - 30, poster.height)).save("ads/a-crop.webp")
    run(*extract(ads))
    return sorted(path.name for path in ads.glob("a*"))


def test_copies_are_grouped_counted_once_and_kept_in_one_fold(copied, monkeypatch):
    assert answer("coatt", "groups", "--feats", "feats.h5") == [{"group": 1, "name": None, "ids": copied}]
    Path("coded.csv").write_text(
        "image,sale\n" + "".join(f"{ad},{int(ad in copied)}\n" for ad in Store("feats.h5").ids)
    )
    Path("book.txt").write_text("sale")
    learned, fitted = [], Coding._fitted
    monkeypatch.setattr(
        Coding, "_fitted", lambda self, part, kept: learned.append(kept[:4].sum()) or fitted(self, part, kept)
    )
    words = ("coatt", "shares", "--feats", "feats.h5", "--codebook", "book.txt", "--coded", "coded.csv")
    (every,), (once,) = answer(*words), answer(*words, "--distinct")
    assert (every["ads"], once["ads"]) == (6, 3) and [every["share"], once["share"]] == pytest.approx([4 / 6, 1 / 3])
    assert set(learned) == {0, 4}
    assert "at most 3" in refusal("coatt", "groups", "--feats", "feats.h5", "--themes", 4)


def test_copies_are_sought_again_only_when_the_store_has_changed(copied, monkeypatch):
    groups = ("coatt", "groups", "--feats", "feats.h5")
    first = answer(*groups)
    with monkeypatch.context() as patch:
        patch.setattr("coatt.data.pictures.copies.first_copies", lambda *_: pytest.fail("it sought them again"))
        assert answer(*groups) == first
    Path("ads", copied[0]).unlink()
    run("extract-features", "--out", "feats.h5")
    assert answer(*groups)[0]["ids"] == copied[1:]


def test_themes_hold_every_ad_once_under_distinct_names(feats):
    themes = answer("coatt", "groups", "--feats", feats, "--themes", 4)
    assert sorted(ad for theme in themes for ad in theme["ids"]) == Store(feats).ids
    assert len({theme["name"] for theme in themes} - {None}) == 4
    assert themes[0]["name"] in run("coatt", "groups", "--feats", feats, "--themes", 4).stdout


def test_a_store_without_thumbnails_says_what_it_misses():
    result = run("coatt", "groups", "--feats", ROOT / "tests/released/v2/feats.h5")
    assert "no thumbnails" in result.stderr and result.stdout == "No ad has a copy.\n"


@pytest.mark.parametrize(
    "words",
    [
        ("describe",),
        ("code", "--codebook", "topics"),
        ("rank", "I should go"),
        ("symbols",),
        ("search", "a car", "--top", 60),
        ("groups", "--themes", 2),
    ],
)
def test_every_table_of_ads_carries_the_metadata(feats, words):
    Path("sites.csv").write_text("id,site,Score\nsynthetic-001,=a,7\nsynthetic-001,b,7\n")
    for _ in range(2):
        run("coatt", *words, "--feats", feats, "--metadata", "sites.csv", "--out", "out.csv")
    table = pd.read_csv("out.csv", keep_default_na=False)
    assert set(table.site[table.image == "synthetic-001.jpg"]) == {"'=a; b"} and set(table.site) == {"'=a; b", ""}
    assert ("Score (metadata)" in table) == ("score" in table)
    assert "inputs" in refusal("coatt", *words, "--feats", feats, "--metadata", "out.csv", "--out", "out.csv")


def test_the_report_shows_the_metadata_as_text(feats):
    Path("sites.csv").write_text("image,site\nsynthetic-001,<i>news\n")
    run("coatt", "explain", "synthetic-001.jpg", "--feats", feats, "--metadata", "sites.csv")
    assert "<dt>site</dt><dd>&lt;i&gt;news" in Path("report.html").read_text()
