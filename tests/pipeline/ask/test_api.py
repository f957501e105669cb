"""`Coatt` as notebooks and programs use it."""

import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coatt.pipeline import (
    AdDataset,
    Coatt,
    CoattError,
    NetworkChoice,
    Store,
    evaluate,
    extract_features,
    inspect,
    save_table,
    train,
)

from ...conftest import rerun, run

TEXTS = ["I should buy this car", "I should rest"]
IN_THREADS = """
import os, sys, warnings
from concurrent.futures import ThreadPoolExecutor
import cv2, threadpoolctl, torch
from coatt.pipeline import Coatt

numpys = threadpoolctl.ThreadpoolController().select(user_api="blas")

def state():
    settings = torch.get_default_dtype(), torch.get_num_threads(), cv2.getNumThreads(), numpys.info()
    return settings, torch.get_rng_state().tolist(), torch.is_grad_enabled()

before, coatt = state(), Coatt(sys.argv[1], sys.argv[2])
with ThreadPoolExecutor(4) as pool:
    tables = list(pool.map(lambda _: coatt.rank(["words of thread " + str(os.getpid())], sys.argv[3]), range(4)))
assert all(table.equals(tables[0]) for table in tables) and state() == before
"""


def test_threads_get_answers_and_nothing_global_changes(feats, sample):
    run("train-coatt", "--feats", feats, "--epochs", 1, "--variant", "vse-coatt")
    subprocess.run([sys.executable, "-c", IN_THREADS, feats, "model", sample / "synthetic-000.jpg"], check=True)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_why_instead_of_hanging(feats):
    Coatt(feats).rank(TEXTS)
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(CoattError, match="spawn"):
        pool.apply_async(Coatt, [feats]).get(timeout=60)


@pytest.mark.parametrize("form", [tuple, np.array, iter, pd.Index, lambda texts: pd.Series(texts, [7, 3])])
def test_statements_and_names_may_come_in_any_collection(feats, model, form):
    coatt, ids = Coatt(feats, model), ["synthetic-004.jpg", "synthetic-002.jpg"]
    assert coatt.rank(form(TEXTS), form(ids), top=np.int64(1)).equals(coatt.rank(TEXTS, ids, top=1))
    assert coatt.ads_with(form(["danger", "luxury"]), form(ids)).equals(coatt.ads_with(["danger", "luxury"], ids))
    assert set(coatt.explain(ids[0], form(TEXTS)).statements.statement) == set(TEXTS)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda coatt: coatt.rank([]), "nothing to rank"),
        (lambda coatt: coatt.rank(pd.Series(["Buy it", None])), "Statement 2"),
        (lambda coatt: coatt.rank(pd.DataFrame({"statement": TEXTS})), "not this DataFrame"),
        (lambda coatt: coatt.rank({"synthetic-000.jpg": TEXTS}), "not this dict"),
        (lambda coatt: coatt.rank("ad.jpg"), "names an image"),
        (lambda coatt: coatt.rank("bank.txt"), "--bank"),
        (lambda coatt: coatt.search("synthetic-001"), "--like"),
        (lambda coatt: coatt.ads_with("words.txt"), "--symbols"),
        (lambda coatt: coatt.picture("nope.jpg"), "has no ad"),
        *((lambda coatt, rows=rows: coatt.store.read("boxes", rows), "rows must be") for rows in (0, [99], ["a.jpg"])),
        (lambda coatt: AdDataset(coatt.store.path)[:2], "one ad at a time"),
        (lambda coatt: train(coatt.store.path, "model", overwrite="no"), "True or False"),
        (lambda coatt: save_table(pd.DataFrame({"mixed": [1, "x"]}), "a.parquet"), "Parquet cannot"),
        (lambda coatt: coatt.rank(TEXTS, [3]), "Each of images"),
        (lambda coatt: coatt.rank(TEXTS, top=0), "top must be"),
        (lambda coatt: coatt.rank(bank="missing.txt"), "missing.txt"),
        (lambda coatt: coatt.rank(bank=TEXTS), "bank must be a path"),
        (lambda coatt: coatt.symbols(top=-1), "top must be"),
        (lambda coatt: coatt.ads_with([]), "0 symbols"),
        (lambda coatt: coatt.search(TEXTS), "must be text"),
        (lambda coatt: coatt.explain(["synthetic-000.jpg", "synthetic-001.jpg"]), "image must be a path"),
        (lambda coatt: Coatt(networks="small"), "must be a NetworkChoice"),
        (lambda coatt: Coatt(coatt.store.path, networks=NetworkChoice("default")), "uses its own networks"),
        (lambda coatt: train(coatt.store.path, "model", {"hops": 1}), "must be a TrainSettings"),
        (lambda coatt: evaluate(coatt.store.path, folds=0), "--folds must be"),
        (lambda coatt: extract_features(".", "new.h5", symbols=["danger"]), "symbols must be a path"),
        (lambda coatt: inspect(None), "must be a path"),
    ],
)
def test_what_cannot_work_raises_a_true_error(feats, model, call, cause):
    with pytest.raises(CoattError, match=cause):
        call(Coatt(feats, model))


def test_no_images_give_an_empty_answer(feats):
    coatt = Coatt(feats)
    assert coatt.rank(TEXTS, []).empty and coatt.symbols([]).empty and coatt.ads_with("love", []).empty


def test_a_used_coatt_can_be_sent_to_a_spawned_process(feats, model, sample):
    coatt = Coatt(feats, model)
    answer = coatt.rank(TEXTS, sample / "synthetic-000.jpg")
    assert pickle.loads(pickle.dumps(coatt)).rank(TEXTS, sample / "synthetic-000.jpg").equals(answer)


def test_it_goes_on_after_a_change_of_folder(own_feats, model, sample):
    shutil.copytree(model, "model")
    shutil.copytree(sample, "pictures")
    coatt, expected = Coatt("feats.h5", "model", images="pictures"), Coatt(own_feats, model).rank(TEXTS)
    os.chdir("model")
    assert coatt.rank(TEXTS).equals(expected) and coatt.explain("synthetic-000.jpg").picture


def test_an_open_coatt_sees_what_extraction_has_done_since(ads, extract, put, shard_each):
    run(*extract(ads))
    coatt = Coatt("feats.h5")
    assert len(coatt.rank("Buy it")) == 3
    (ads / "a.jpg").unlink()
    put("ads/d.jpg", 10)
    rerun("--prune")
    assert coatt.rank("Buy it").image.tolist() == ["b.jpg", "c.jpg", "d.jpg"]


def test_networks_that_have_moved_may_be_named(ads, extract, networks):
    shutil.copytree(networks["encoder"], "mine")
    run(*extract(ads, "feats.h5", "--encoder", "mine"))
    Path("mine").rename("moved")
    assert len(Coatt("feats.h5", networks=NetworkChoice(encoder="moved")).symbols(ads / "a.jpg")) == 53


def test_ids_and_files_may_be_mixed(feats, sample):
    coatt, file = Coatt(feats), str(sample / "synthetic-001.jpg")
    mixed, stored = (coatt.rank(TEXTS, ["synthetic-000.jpg", other]) for other in (file, "synthetic-001.jpg"))
    assert mixed.image.tolist() == ["synthetic-000.jpg"] * 2 + [file] * 2
    np.testing.assert_allclose(mixed.score, stored.score, atol=1e-3)


def test_the_banks_statement_is_each_ads_best(feats):
    Path("bank.txt").write_text("\n".join(Store(feats).printed(row).replace("\n", " ") for row in range(6)))
    coatt = Coatt(feats)
    ranked = coatt.rank(bank="bank.txt", top=6)
    best = ranked.sort_values("score").groupby("image").statement.last()
    for table in (coatt.symbols(top=2, bank="bank.txt"), coatt.ads_with(["love", "speed"], top=9, bank="bank.txt")):
        assert table.statement.tolist() == best[table.image].tolist() and table.statement.nunique() > 1


def test_a_grid_model_answers_for_an_image_file_though_the_store_has_no_grid(feats, ads, extract):
    run("train-coatt", "--feats", feats, "--variant", "vse-att", "--epochs", 1)
    run(*extract(ads))
    coatt = Coatt("feats.h5", "model")
    expected = Coatt(feats, "model").rank(TEXTS, "synthetic-000.jpg").score
    np.testing.assert_allclose(coatt.rank(TEXTS, ads / "a.jpg").score, expected, atol=1e-3)
    with pytest.raises(CoattError, match="--grid"):
        coatt.rank(TEXTS)


def test_one_file_and_many_get_the_same_answer(feats, sample):
    """They go through different runtimes."""
    coatt, files = Coatt(feats), sorted(sample.glob("*.jpg"))
    alone, together = coatt.symbols(files[0]), coatt.symbols(files)
    assert together.score[:53].tolist() == pytest.approx(alone.score.tolist(), abs=0.01)
