import json
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from benchmarks import seeded_networks
from benchmarks.planted import compare
from benchmarks.synthetic import planted_task
from coatt.data.store import parts
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.pipeline import CoattError, Store, TrainSettings, train
from coatt.train.fitting import fit
from coatt.train.folds import Folds
from coatt.train.loop import Trainer
from coatt.train.metrics import paired_figures
from coatt.train.models.printed_words import match_printed
from coatt.train.models.variants import VARIANTS
from coatt.train.settings import CUES, DEPARTURES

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
    assert list(Path("report-figures").glob("*synthetic-000.jpg.png"))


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
    def learned(store):
        model = fit(Folds(store), 0, settings.complete(), SentenceEmbedder(store.networks))
        arrays = {name: value.numpy() for name, value in model.ranker.state_dict().items()}
        return model.ranker.facts, arrays | model.coder.arrays() | {"grounder": model.grounder.learned}

    spoilt, test = Store(feats), Folds(Store(feats)).split(0).test
    for ad in (spoilt.ids[row] for row in test):
        spoilt.annotations.statements[ad] = ["quite other words, quite other"]
        spoilt.annotations.symbol_boxes[ad] = [spoilt.annotations.symbol_boxes[ad][0]._replace(symbols=["art"])]
    read = spoilt.read
    spoilt.read = lambda name, rows: (read(name, rows).T * np.where(np.isin(rows, test), 3, 1).astype(np.uint8)).T
    np.testing.assert_equal(learned(spoilt), learned(Store(feats)))


def test_the_classifiers_scores_of_training_ads_are_out_of_fold(feats, monkeypatch):
    """So they stay the same when the ad's own label changes, while those of other ads move."""
    given, run_trainer = [], Trainer.run

    def watch(trainer):
        given.append(trainer.ranker.symbol_scores(trainer.store, trainer.split.train).numpy())
        return run_trainer(trainer)

    monkeypatch.setattr(Trainer, "run", watch)
    settings = TrainSettings("vse-coatt", epochs=1, symbol_source="classifier").complete()
    for symbol in ("art", "love"):
        store = Store(feats)
        ad = store.ids[Folds(store).split(0).train[0]]
        store.annotations.symbol_boxes[ad] = [store.annotations.symbol_boxes[ad][0]._replace(symbols=[symbol])]
        fit(Folds(store), 0, settings, SentenceEmbedder(store.networks))
    assert np.array_equal(given[0][0], given[1][0]) and not np.allclose(given[0], given[1])


def test_printed_words_forgive_a_misread_letter():
    exact, misread, other, blank = match_printed(
        ["Volkswagen", "VOLKSWAGEM", "Toyota", ""], ["buy a volkswagen", "?"], lambda _: 1.0
    )
    assert exact[0] == pytest.approx(1 / 3**0.5 / 4**0.25) and misread[0] == pytest.approx(exact[0] * 0.8**3)
    assert other[0] == blank[0] == exact[1] == 0


def test_weighted_coattention_finds_the_region_that_a_symbol_picks():
    planted = planted_task(Path("planted.h5"), 2000, size=64, symbols=4, things=50, word_size=64)
    results = compare(
        Path("planted.h5"), planted, TrainSettings("vse", epochs=12, learning_rate=0.005, joint_size=64, dropout=0.0)
    )
    for title in ("VSE-CoAtt-wt", "VSE-CoAtt-2-wt"):
        assert results[title].found[0] > 0.9
        for rival in ("VSE-P-Att", "VSE-P-symbols"):
            assert paired_figures(results[title].ranks, results[rival].ranks)["mean_rank"]["high"] < 0


def test_too_few_statements_says_what_to_give_and_what_works(ads, extract):
    run(*extract(ads))
    message = refusal("train-coatt", "--feats", "feats.h5")
    assert "columns image and statement" in message and "with no training" in message


def test_features_of_other_networks_are_refused(ads, extract, model):
    seeded_networks.siglip(Path("other"), seed=1)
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


@pytest.mark.parametrize(
    ("variant", "option"),
    [
        *(("coatt-plus", option) for option in ("--learning-rate 0.1", "--hops 1", "--batch-size 8", "--max-ads 20")),
        ("coatt-plus", "--without regions"),
        *(("vse-coatt", option) for option in ("--learning-rate 0.1", "--hops 1", "--no-suppression")),
        *(("vse", option) for option in ("--margin 0.05", "--dropout 0.1", "--joint-size 16")),
        *(("vse-coatt", f"--departure {name}") for name in DEPARTURES),
        ("vse-p-symbols", "--symbol-source annotators"),
    ],
)
def test_an_option_that_is_taken_changes_the_training(feats, variant, option):
    words = ("train-coatt", "--feats", feats, "--variant", variant, "--epochs", 2)
    assert answer(*words, *option.split())["history"] != answer(*words)["history"]


def test_patience_stops_a_training_that_no_longer_improves_and_its_best_epoch_is_kept(feats):
    words = ("train-coatt", "--feats", feats, "--variant", "vse", "--learning-rate", 0.1)
    summary = answer(*words, "--patience", 2)
    assert summary["history"][-1]["epoch"] == summary["best_epoch"] + 2
    run(*words, "--patience", 3, "--epochs", summary["best_epoch"] + 1, "--out", "short")
    assert weights("short") == weights("model")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        *((f"--variant {name} --hops 2", "--hops is for") for name in VARIANTS if "coatt" not in name),
        ("--variant vse --symbol-source classifier", "--symbol-source is for"),
        ("--variant vse --without regions", "--without is for coatt-plus"),
        ("--no-suppression", "--suppression is for"),
        ("--variant vse-coatt --hops 1 --no-suppression", "second hop"),
        ("--variant vse-coatt --hops 0", "from 1 to 16"),
        ("--patience 0", "--patience must be a whole number from 1"),
        ("--learning-rate nan", "--learning-rate must be"),
        ("--max-ads 3", "Raise --max-ads"),
        ("--hops 1 --hops 2", "--hops is given 2 times"),
    ],
)
def test_a_setting_that_would_not_be_used_is_refused_by_name(feats, words, cause):
    assert cause in refusal("train-coatt", "--feats", feats, *words.split()) and not Path("model").exists()


def test_settings_take_what_a_notebook_would_pass(feats):
    settings = TrainSettings(seed=np.int64(1), epochs=np.uint8(1), learning_rate=np.float32(0.5), without="regions")
    train(feats, "model", settings)
    saved = answer("coatt", "inspect", "model")["settings"]
    assert (saved["seed"], saved["learning_rate"], saved["without"]) == (1, 0.5, ["regions"])
    for wrong in ({"seed": "1"}, {"epochs": 2.5}, {"variant": "vse", "dropout": 1}, {"without": CUES}, {"variant": 7}):
        with pytest.raises(CoattError, match="--"):
            TrainSettings(**wrong)


def test_a_finished_model_is_kept_unless_it_is_to_be_overwritten(feats, model):
    shutil.copytree(model, "model")
    words, question = ("train-coatt", "--feats", feats, "--variant", "vse"), ("coatt", "rank", "Buy", "--feats", feats)
    kept = answer(*words, "--epochs", 1)["earlier_model"]
    assert (
        answer(*question, "--model", kept)
        == answer(*question, "--model", model)
        != answer(*question, "--model", "model")
    )
    assert answer(*words, "--epochs", 1)["earlier_model"] is None  # the very same model again
    assert answer(*words, "--epochs", 2, "--overwrite")["earlier_model"] is None
    assert list(Path("model/earlier").iterdir()) == [Path(kept)]


def test_features_of_a_newer_recipe_are_not_used_in_silence(ads, extract, model, monkeypatch):
    question = ("coatt", "rank", "Buy it", "--feats", "feats.h5", "--model", model)
    run(*extract(ads))
    assert not run(*question).stderr
    monkeypatch.setitem(parts.PARTS, "regions", parts.REGIONS._replace(version=99))
    assert "another recipe" in run(*question, ads / "a.jpg").stderr
    run(*extract(ads))
    assert "another recipe" in run(*question).stderr


def test_too_few_ads_names_lookalikes_as_the_cause(extract, sample):
    Path("ads").mkdir()
    poster = Image.open(sample / "synthetic-000.jpg")
    for number in range(12):
        poster.save(f"ads/{number}.jpg", quality=60 + number)
    Path("ads/statements.csv").write_text("image,statement\n" + "".join(f"{n},Buy {n}\n" for n in range(12)))
    run(*extract("ads"))
    assert "12 labelled ads are lookalikes of only 1" in refusal("train-coatt", "--feats", "feats.h5")


def test_training_leaves_the_callers_random_numbers_alone(feats):
    torch.manual_seed(5)
    state = torch.get_rng_state()
    with torch.inference_mode():  # as a notebook may have left it
        train(feats, "model", TrainSettings("vse", epochs=1))
    assert torch.get_rng_state().equal(state)


def test_the_annotations_option_replaces_the_stored_ones_for_that_run(feats):
    Path("said.csv").write_text("image,statement\n" + "".join(f"synthetic-{n:03},Rest {n}\n" for n in range(40)))
    summary = answer("train-coatt", "--feats", feats, "--annotations", "said.csv", "--epochs", 1)
    assert summary["ads"] + summary["validation_ads"] == 40 and len(Store(feats).annotations.statements) == 60
    best = answer("coatt", "rank", "synthetic-050.jpg", "--feats", feats, "--model", "model")["synthetic-050.jpg"]
    assert all(entry["statement"].startswith("Rest") for entry in best)
