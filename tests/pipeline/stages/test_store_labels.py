"""A store's labels hold until others are given, and stay with their ads."""

import json
from pathlib import Path

import h5py
import openpyxl
import pytest

from coatt.pipeline import Store

from ...conftest import answer, refusal, rerun, run
from ...stores import reseal


def write(name, **rows):
    Path(name).write_text("image,statement\n" + "".join(f"{image},{said}\n" for said, image in rows.items()))


def labels():
    store = Store("feats.h5")
    return {ad: said for ad, said in store.annotations.statements.items() if ad in store.ids}


@pytest.mark.parametrize("prune", [[], ["--prune"]])
@pytest.mark.parametrize("deleted", ["1.jpg", "beer/1.jpg"])
def test_a_deleted_ads_label_goes_to_no_other(extract, put, deleted, prune):
    put("ads/1.jpg", 0)
    put("ads/beer/1.jpg", 1)
    write("ads/statements.csv", Mine=deleted)
    run(*extract("ads"))
    Path("ads", deleted).rename("away.jpg")
    for _ in range(2):
        rerun(*prune)
        assert labels() == {}
    Path("away.jpg").rename(Path("ads", deleted))
    rerun()
    assert labels() == {deleted: ["Mine"]}


def test_a_label_follows_its_image_and_no_newcomer_takes_it(extract, put):
    put("ads/beer/1.jpg", 0)
    write("ads/statements.csv", Drink="1.jpg")
    run(*extract("ads"))
    Path("ads/beer").rename("ads/lager")
    put("ads/cars/1.jpg", 1)
    rerun()
    assert labels() == {"lager/1.jpg": ["Drink"]}
    put("ads/1.jpg", 2)
    assert "./" in run("extract-features", "--out", "feats.h5").stderr and labels() == {"lager/1.jpg": ["Drink"]}
    write("ads/statements.csv", Drink="lager/1.jpg", Rest="1.jpg")
    rerun()
    assert labels() == {"lager/1.jpg": ["Drink"], "1.jpg": ["Rest"]}


def test_named_labels_stay_and_each_run_says_what_it_read(ads, extract):
    write("labels.csv", Yes="a.jpg")
    run(*extract(ads, "feats.h5", "--annotations", "labels.csv"))
    write("ads/candidates.csv", No="a.jpg")
    write("labels.csv", Yes="a.jpg", Later="b.jpg")
    said = run(*extract(ads)).stderr
    assert labels() == {"a.jpg": ["Yes"], "b.jpg": ["Later"]} and "labels.csv" in said and "candidates" not in said
    assert rerun("--forget", "annotations")["label_files"] == [str(Path("ads/candidates.csv").resolve())]


def test_named_labels_are_not_put_on_another_folders_ads(ads, extract, put):
    write("labels.csv", Yes="a.jpg")
    run(*extract(ads, "feats.h5", "--annotations", "labels.csv"))
    put("other/a.jpg", 10)
    assert "for other images" in refusal(*extract("other", "feats.h5", "--switch"))
    assert answer(*extract("other", "feats.h5", "--overwrite"))["with_statements"] == 0


def test_named_labels_outlive_a_move_of_the_folder(ads, extract):
    write("labels.csv", Yes="a.jpg")
    run(*extract(ads, "feats.h5", "--annotations", "labels.csv"))
    Path("labels.csv").unlink()
    ads.rename("photos")
    rerun("--images", "photos", "--overwrite")
    assert labels() == {"a.jpg": ["Yes"]}


@pytest.mark.parametrize("lose_index", [False, True])
def test_the_labels_of_a_table_that_cannot_be_seen_are_kept_until_prune(ads, extract, lose_index):
    write("ads/one.csv", One="a.jpg", Two="b.jpg")
    write("ads/two.csv", Three="b.jpg")
    run(*extract(ads))
    (ads / "one.csv").unlink()
    for _ in range(2):
        assert "one.csv" in run(*extract(ads)).stderr
        assert labels() == {"a.jpg": ["One"], "b.jpg": ["Three", "Two"]}
        if lose_index:
            Path("feats.h5").unlink()
    rerun("--prune")
    assert labels() == {"b.jpg": ["Three"]}


@pytest.mark.parametrize("unseen", ["QA_Combined_Action_Reason.json", "Symbols.json", "Topics.json"])
def test_each_of_pitts_files_holds_by_itself(ads, extract, unseen):
    entries = {"QA_Combined_Action_Reason": ["Buy it"], "Symbols": [[0, 0, 9, 9, "love"]], "Topics": ["9"]}
    for name, entry in entries.items():
        (ads / f"{name}.json").write_text(json.dumps({"a.jpg": entry}))
    run(*extract(ads))
    before = Store("feats.h5").annotations
    (ads / unseen).unlink()
    assert "cannot be read now" in run(*extract(ads)).stderr and Store("feats.h5").annotations == before
    rerun("--prune")
    assert Store("feats.h5").annotations != before


def test_a_table_that_is_renamed_and_corrected_replaces_its_old_self(ads, extract):
    write("ads/draft.csv", Wrong="a.jpg")
    run(*extract(ads))
    (ads / "draft.csv").unlink()
    write("ads/final.csv", Right="a.jpg")
    assert "draft" not in run(*extract(ads)).stderr and labels() == {"a.jpg": ["Right"]}


def test_a_table_that_is_moved_to_its_ads_takes_its_labels_along(extract, put):
    put("ads/1.jpg", 0)
    put("ads/beer/1.jpg", 1)
    write("ads/statements.csv", Drink="1.jpg")
    run(*extract("ads"))
    Path("ads/statements.csv").rename("ads/beer/statements.csv")
    rerun()
    assert labels() == {"beer/1.jpg": ["Drink"]}


def test_labels_follow_renumbered_files_until_the_table_is_renumbered_too(ads, extract):
    write("ads/statements.csv", First="a.jpg", Second="b.jpg", Third="c.jpg")
    run(*extract(ads))
    (ads / "b.jpg").replace(ads / "a.jpg")
    (ads / "c.jpg").replace(ads / "b.jpg")
    for _ in range(2):
        assert "b.jpg for a.jpg" in run(*extract(ads)).stderr and labels() == {"a.jpg": ["Second"], "b.jpg": ["Third"]}
    Path("lists.json").write_text('{"b.jpg": ["Buy it"]}')
    by_list, by_id = (
        answer("coatt", "rank", "--feats", "feats.h5", *words)
        for words in (["--candidates", "lists.json"], ["b.jpg", "Buy it"])
    )
    assert by_list == by_id
    write("ads/statements.csv", Second="a.jpg", Third="b.jpg")
    assert "now fit" not in run(*extract(ads)).stderr and labels() == {"a.jpg": ["Second"], "b.jpg": ["Third"]}


def test_a_new_version_of_an_ad_keeps_its_label(ads, extract, put):
    write("ads/statements.csv", One="a.jpg", Two="b")
    run(*extract(ads))
    put("ads/a.jpg", 10)
    (ads / "b.jpg").unlink()
    put("ads/b.png", 11)
    rerun()
    assert labels() == {"a.jpg": ["One"], "b.png": ["Two"]}


@pytest.mark.parametrize("forgotten", ["the index", "the history"])
def test_a_label_stays_with_its_ad_in_a_rebuilt_or_version_1_store(extract, put, forgotten):
    put("ads/cars/1.jpg", 0)
    put("ads/2.jpg", 1)
    write("ads/one.csv", Drive="1.jpg")
    write("ads/two.csv", Rest="2.jpg")
    run(*extract("ads"))
    if forgotten == "the index":
        Path("feats.h5").unlink()
    else:
        with h5py.File("feats.h5", "r+") as index:
            del index["label_history"]
        reseal("feats.h5")
    Path("ads/cars/1.jpg").unlink()
    Path("ads/two.csv").unlink()
    put("ads/beer/1.jpg", 2)
    for _ in range(2):
        assert rerun()["absent"] == ["cars/1.jpg"] and labels() == {"2.jpg": ["Rest"]}


@pytest.mark.parametrize(
    ("table", "name", "expected"),
    [
        ("ads/labels.csv", "beer/1.jpg", {}),
        ("ads/labels.csv", "beer/2.jpg", {}),  # deleted there
        ("ads/beer/labels.csv", "1.jpg", {}),
        ("ads/copies/labels.csv", "1.jpg", {"1.jpg": ["Mine"]}),
        ("ads/labels.csv", "cars/1.jpg", {"1.jpg": ["Mine"]}),
    ],
)
def test_a_table_outside_the_folder_labels_no_namesake_of_its_own_images(extract, put, table, name, expected):
    for path, poster in {"cars/1.jpg": 0, "cars/2.jpg": 2, "copies/1.jpg": 0, "beer/1.jpg": 1}.items():
        put(f"ads/{path}", poster)
    write(table, Mine=name)
    for _ in range(2):
        said = run(*extract("ads/cars", "feats.h5", "--annotations", table)).stderr
        assert labels() == expected and ("other images" in said) == (not expected)


def test_every_table_among_the_ads_is_read_or_named(ads, extract):
    (ads / "statements.txt").write_text("Image\tStatement\na.jpg\tBuy it\nb.jpg\t\nelse.jpg\tSell it\n")
    (ads / "labels.csv").write_bytes("name;street\nZoë;High Street\n".encode("cp1252"))
    (ads / "statements.xls").write_text("an old workbook")
    (ads / "statements.json").write_text('{"a.jpg": ["Rest"]}')
    (ads / "broken.xlsx").write_text("no workbook")
    book = openpyxl.Workbook()
    book.active["Z1048576"] = "stray"
    book.save(ads / "budget.xlsx")
    said = run(*extract(ads)).stderr
    assert labels() == {"a.jpg": ["Buy it"]}
    assert all(
        name in said
        for name in (
            "labels.csv",
            "statements.xls",
            "statements.json",
            "broken.xlsx",
            "budget.xlsx",
            "b.jpg",
            "else.jpg",
        )
    )
    (ads / "ours.csv").write_bytes("image,statement\nb.jpg,Café\n".encode("cp1252"))
    assert "ours.csv is not UTF-8" in refusal(*extract(ads))
