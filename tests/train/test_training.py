import json
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.planted import compare
from benchmarks.synthetic import planted_task
from coatt.extract.encoders.sentence_embedder import Sentences
from coatt.pipeline import Store, TrainSettings
from coatt.pipeline.measure.ranks import paired_figures
from coatt.train.batches import batches
from coatt.train.fitting import Folds, fit
from coatt.train.models.printed_words import match_printed
from coatt.train.settings import VARIANTS

from .. import tiny_networks
from ..conftest import answer, refusal, run
from ..stores import flip_bit


def weights(folder):
    return json.loads(Path(folder, "model.json").read_text())["weights"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_trains_saves_and_explains(feats, sample, variant):
    history = answer("train-coatt", "--feats", feats, "--variant", variant, "--epochs", 8)["history"]
    assert history[-1]["loss"] < history[1]["loss"]
    assert {path.suffix for path in Path("model").iterdir()} <= {".json", ".safetensors", ".csv", ""}
    assert len(answer("coatt", "rank", "--feats", feats, "--model", "model")["synthetic-000.jpg"]) == 3
    run("coatt", "explain", sample / "synthetic-000.jpg", "--model", "model")
    assert Path("report-figures/ad-001.png").exists()


def test_the_default_is_coatt_plus_and_the_best_epoch_is_kept(feats):
    summary = answer("train-coatt", "--feats", feats, "--hops", 2)
    errors = [entry["validation"] for entry in summary["history"]]
    assert summary["variant"] == "coatt-plus" and errors[summary["best_epoch"]] == min(errors)
    run("train-coatt", "--feats", feats, "--out", "short", "--epochs", summary["best_epoch"])
    assert weights("short") == weights("model")


def test_a_seed_fixes_the_model(feats):
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        run("train-coatt", "--feats", feats, "--variant", "vse-coatt", "--epochs", 3, "--out", out, "--seed", seed)
    assert weights("a") == weights("b") != weights("c")


@pytest.mark.parametrize(
    "settings", [TrainSettings(epochs=2), TrainSettings("vse-coatt", epochs=2, symbol_source="classifier")]
)
def test_nothing_of_the_test_ads_is_learned(feats, settings):
    models = []
    for spoil in (False, True):
        store = Store(feats)
        for row in Folds(store).split(0).test if spoil else ():
            ad, notes = store.ids[row], store.annotations
            notes.statements[ad] = ["quite other words, quite other"]
            notes.symbol_boxes[ad] = [notes.symbol_boxes[ad][0]._replace(symbols=["art"])]
            store.whole("embedding")[row] = 0
        models.append(fit(Folds(store), 0, settings, Sentences(store.networks)).model)
    assert models[0].facts == models[1].facts
    assert all(value.equal(models[1].state_dict()[name]) for name, value in models[0].state_dict().items())


def test_the_classifiers_scores_of_training_ads_are_out_of_fold(feats):
    store = Store(feats)
    head = fit(Folds(store), 0, TrainSettings("vse", epochs=1), Sentences(store.networks)).model.symbols
    rows, groups = np.arange(40), np.arange(40) % 5
    head.fit_classifier(store, rows, groups, keep_out_of_fold=True)
    given = head.given(store, [0], "classifier")
    head.fit_classifier(store, rows[groups != 0], groups[groups != 0], keep_out_of_fold=False)
    np.testing.assert_allclose(given, head.scores(store, [0]), atol=1e-5)


def test_a_statement_true_for_an_ad_is_never_its_negative(feats):
    store = Store(feats)
    store.annotations.statements |= dict(zip(store.ids, [["Buy it!"], ["buy  IT", "Sell it"], ["Rest"]], strict=False))
    batch = next(batches(store, np.arange(3), 8, np.random.default_rng(0), by_topic=False))
    negatives = {
        row: set(np.array(batch.statements)[marks]) for row, marks in zip(batch.rows, batch.negative, strict=True)
    }
    assert negatives == {0: {"Sell it", "Rest"}, 1: {"Rest"}, 2: {"Buy it!", "buy  IT", "Sell it"}}


def test_printed_words_forgive_a_misread_letter():
    exact, misread, other, blank = match_printed(
        ["Volkswagen", "VOLKSWAGEM", "Toyota", ""], ["buy a volkswagen", "?"], lambda _: 1.0
    )
    assert exact[0] == pytest.approx(1 / 3**0.5 / 4**0.25) and misread[0] == pytest.approx(exact[0] * 0.8**3)
    assert other[0] == blank[0] == exact[1] == 0


def test_weighted_coattention_finds_the_region_that_a_symbol_picks():
    planted = planted_task(Path("planted.h5"), 2000, size=64, symbols=4, things=50, word_size=64)
    results = compare(Path("planted.h5"), planted, epochs=12, learning_rate=0.005, joint_size=64, dropout=0.0)
    for title in ("VSE-CoAtt-wt", "VSE-CoAtt-2-wt"):
        assert results[title]["found"][0] > 0.9
        for rival in ("VSE-P-Att", "VSE-P-symbols"):
            assert paired_figures(results[title]["ranks"], results[rival]["ranks"])["mean_rank"]["high"] < 0


def test_too_few_statements_says_what_to_give_and_what_works(ads, extract):
    run(*extract(ads))
    message = refusal("train-coatt", "--feats", "feats.h5")
    assert "columns image and statement" in message and "with no training" in message


def test_features_of_other_networks_are_refused(ads, extract, model):
    tiny_networks.siglip(Path("other"), seed=1)
    run(*extract(ads, "feats.h5", "--encoder", "other"))
    assert "trained with the encoder" in refusal("coatt", "symbols", "--feats", "feats.h5", "--model", model)


@pytest.mark.parametrize("variant", ["coatt-plus", "vse-coatt"])
def test_nan_is_an_error_and_not_a_model(feats, monkeypatch, variant):
    read = Store.read
    spoilt = ("features", "region_embeddings")
    monkeypatch.setattr(
        Store, "read", lambda store, name, rows: read(store, name, rows) * (np.float16("nan") if name in spoilt else 1)
    )
    assert "NaN" in refusal("train-coatt", "--feats", feats, "--variant", variant)
    assert not Path("model/model.json").exists()


def test_a_full_disk_keeps_the_earlier_model(feats, model):
    shutil.copytree(model, "model")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        assert "Cannot write" in refusal("train-coatt", "--feats", feats, "--variant", "vse", "--epochs", 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert answer("coatt", "inspect", "model", "--verify")["settings"]["variant"] == "coatt-plus"


def test_a_damaged_or_foreign_model_is_named(feats, model):
    shutil.copytree(model, "model")
    flip_bit(Path("model", weights("model")))
    assert weights("model") in refusal("coatt", "inspect", "model", "--verify")
    Path("model/model.json").write_text('{"mine": 1}')
    assert "not a coatt model" in refusal("train-coatt", "--feats", feats)
