"""A store's labels hold until others are given, and stay with their ads."""

import shutil
from pathlib import Path

import openpyxl
import pytest

from coatt.pipeline import Store

from ...conftest import answer, refusal, rerun, run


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


def test_the_labels_of_a_table_that_cannot_be_seen_are_kept_until_prune(ads, extract):
    (ads / "drive").mkdir()
    write("ads/drive/labels.csv", One="a.jpg", Two="b.jpg")
    write("ads/statements.csv", Three="c.jpg")
    run(*extract(ads))
    shutil.rmtree(ads / "drive")
    write("ads/statements.csv", Better="b.jpg")
    for _ in range(2):
        assert "drive/labels.csv" in run(*extract(ads)).stderr
        assert labels() == {"a.jpg": ["One"], "b.jpg": ["Better"]}
    rerun("--prune")
    assert labels() == {"b.jpg": ["Better"]}


def test_every_table_among_the_ads_is_read_or_named(ads, extract):
    (ads / "statements.txt").write_text("Image\tStatement\na.jpg\tBuy it\nb.jpg\t\nelse.jpg\tSell it\n")
    (ads / "labels.csv").write_bytes("name;street\nZoë;High Street\n".encode("cp1252"))
    (ads / "statements.xls").write_text("an old workbook")
    (ads / "broken.xlsx").write_text("no workbook")
    book = openpyxl.Workbook()
    book.active["Z1048576"] = "stray"
    book.save(ads / "budget.xlsx")
    said = run(*extract(ads)).stderr
    assert labels() == {"a.jpg": ["Buy it"]}
    assert all(
        name in said for name in ("labels.csv", "statements.xls", "broken.xlsx", "budget.xlsx", "b.jpg", "else.jpg")
    )
    (ads / "ours.csv").write_bytes("image,statement\nb.jpg,Café\n".encode("cp1252"))
    assert "ours.csv is not UTF-8" in refusal(*extract(ads))
