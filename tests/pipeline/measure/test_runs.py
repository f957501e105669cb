"""Runs are kept, go on, take anyone's model, and are compared fairly."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from coatt.pipeline import AdDataset, Coatt, CoattError, SentenceEncoders, Store, TrainSettings, compare, evaluate
from coatt.pipeline.measure import contenders
from coatt.train.metrics import Repeats, repeated_interval

from ...conftest import answer, refusal, run

QUICK = ("--variant", "symbols-only", "--epochs", 1, "--ranking-only")
FITTED = []


class ByPrint:
    """It counts the words that a statement shares with the print."""

    arrays = ("printed_text",)

    def __init__(self, weight=1):
        self.weight, self._is_fitted = weight, False

    def fit(self, train, validation, seed):
        assert not self._is_fitted, "another fold has fitted this very object"
        self._is_fitted = True
        FITTED.append((train.ids, validation.ids, seed))

    def score(self, ad, statements):
        printed = set(ad["printed_text"].lower().split())
        return [self.weight * len(printed & set(text.lower().split())) for text in statements]

    def save(self, folder):
        (folder / "mine.txt").write_text(str(self.weight))


def test_anyones_model_meets_our_folds_lists_and_controls(feats):
    FITTED.clear()
    mine, ours = evaluate(feats, model=ByPrint(), seeds=2, out="mine"), evaluate(feats, ranking_only=True)
    assert mine.candidates == ours.candidates and [seed for *_, seed in FITTED] == [0] * 5 + [1] * 5
    splits = [
        [AdDataset(feats, fold=fold, split=name).ids for name in ("train", "validation", "test")] for fold in range(5)
    ]
    assert [list(fitted[:2]) for fitted in FITTED[:5]] == [split[:2] for split in splits]
    assert sorted(ad for *_, test in splits for ad in test) == sorted(mine.scores)
    top1 = {name: figures["top1"]["value"] for name, figures in mine.figures["ranking"].items()}
    assert top1["model"] > 0.3 > top1["shuffled images"] and {"statements only", "image encoder alone"} < top1.keys()
    assert "should" in mine.figures and "symbols" not in mine.figures and Path("mine/fold-4-seed-1/mine.txt").exists()
    assert evaluate(feats, model=ByPrint(), seeds=2, out="mine").figures == mine.figures and len(FITTED) == 10
    with pytest.raises(CoattError, match="weight 1, not 2"):
        evaluate(feats, model=ByPrint(2), out="mine")


@pytest.mark.parametrize(
    ("scores", "cause"), [(lambda *_: [1, 2], "need as many"), (lambda _, __, texts: [np.nan] * len(texts), "NaN")]
)
def test_a_faulty_model_is_named(feats, scores, cause):
    with pytest.raises(CoattError, match=cause):
        evaluate(feats, model=type("Faulty", (ByPrint,), {"score": scores})(), folds=1)
    with pytest.raises(CoattError, match="with the methods"):
        evaluate(feats, model=object())


class Net(torch.nn.Module):
    arrays = ("embedding",)

    def __init__(self, dropout=0.5, options=None):
        super().__init__()
        self.layers, self.options = torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(32, 50)), options

    def fit(self, train, validation, seed):
        FITTED.append(self.layers[1].bias[0].item())

    def score(self, ad, statements):
        assert not self.training and not torch.is_grad_enabled()
        return self.layers(ad["embedding"].float())[torch.arange(len(statements)) % 50]


def test_a_torch_model_is_seeded_judged_in_eval_mode_and_told_from_a_changed_one(feats):
    quick = {"folds": 1, "ranking_only": True}
    FITTED.clear()
    first, again = (evaluate(feats, model=Net, seeds=2, out=out, **quick).figures for out in ("net", "again"))
    assert first == again and FITTED[0] == FITTED[2] != FITTED[1]
    assert evaluate(feats, model=lambda: Net(), seeds=2, out="net", **quick).figures == first and len(FITTED) == 4
    for changed in (Net(0.1), Net(options={"rate": 2}), Net(options=Path("other"))):
        with pytest.raises(CoattError, match="was run with"):
            evaluate(feats, model=changed, out="net", **quick)
    with pytest.raises(CoattError, match="lambda"):
        evaluate(feats, model=Net(), seeds=2, **quick)


def test_the_encoders_and_splits_are_public(feats):
    encoders, store = SentenceEncoders(feats), Store(feats)
    assert encoders.in_picture_space(["a", "b"]).shape == (2, *store.shape("embedding"))
    assert encoders.in_text_space(store.printed(0)) @ store.read("printed_embedding", [0])[0] > 0.99
    assert len(AdDataset(feats, split="train")) + len(AdDataset(feats, split="validation")) == 60
    for wrong in ({"fold": 5, "split": "test"}, {"fold": 0}, {"split": "test"}, {"fold": 0, "split": "val"}):
        with pytest.raises(CoattError):
            AdDataset(feats, **wrong)


def test_another_programs_scores_give_the_same_row(feats):
    run("coatt", "export", "--feats", feats, "--out", "exported")
    mine = evaluate(feats, model=ByPrint(), ranking_only=True, out="python")
    Path("mine.json").write_text(json.dumps(mine.scores))
    Path("both.json").write_text(json.dumps({"model": mine.scores, "shuffled images": mine.scores}))
    words = ("coatt", "evaluate", "--feats", feats, "--candidates", "exported/lists-paper.json", "--scores")
    assert "no shuffled-images control" in run(*words, "mine.json", "--out", "file").stderr
    assert "shuffled images" in answer(*words, "both.json")["ranking"]
    assert answer(*words, "mine.json", "--scores", "mine.json")["seeds"]["count"] == 2
    table = compare(["python", "file"])
    assert table.mean_rank_difference[1] == 0 and table.ads.tolist() == [60, 60]
    Path("few.json").write_text(json.dumps(dict(list(mine.scores.items())[1:])))
    assert "lacks ads: 1" in refusal(*words, "few.json")


def test_a_run_keeps_its_models_grows_and_is_never_overwritten(feats, trained):
    words = ("coatt", "evaluate", "--feats", feats, "--variant", "vse", "--epochs", 1, "--out", "run")
    settings = ("--margin", 0.4, "--dropout", 0.1, "--joint-size", 16)
    first = answer(*words, *settings, "--folds", 1, "--ranking-only", "--scores-out", "scores.json")
    assert first.keys().isdisjoint(["should", "symbols"]) and "shuffled images" in first["ranking"]
    assert first["validation"]["ads"] == len(AdDataset(feats, fold=0, split="validation"))
    grown = answer(*words, *settings, "--folds", 2, "--seeds", 2)
    assert [one.seed for one in trained] == [0, 0, 1, 1] and len(grown["seeds"]["each_mean_rank"]) == 2
    assert json.loads(Path("run/figures.json").read_text()) == grown
    recorded = answer("coatt", "inspect", "run/fold-1-seed-1")["settings"]
    assert [recorded[name] for name in ("margin", "dropout", "joint_size", "seed")] == [0.4, 0.1, 16, 1]
    assert "0.0005" in run("coatt", "inspect", "run/fold-1-seed-1").stdout

    ad, scores = next(iter(json.loads(Path("scores.json").read_text()).items()))
    listed = evaluate(feats, ranking_only=True).candidates[ad].statements
    assert Coatt(feats, "run/fold-0-seed-0").rank(listed, ad).sort_index().score.tolist() == pytest.approx(
        scores, abs=1e-4
    )
    assert "margin 0.4, not 0.2" in refusal(*words, "--folds", 1)
    assert "other lists" in refusal(*words, *settings, "--folds", 1, "--protocol", "challenge")
    assert "is no run" in refusal(*words[:-1], feats.parent, "--folds", 1) and len(trained) == 4


def test_an_evaluation_that_was_stopped_goes_on(feats, trained, monkeypatch):
    words, fit = ("coatt", "evaluate", "--feats", feats, "--folds", 5, *QUICK), contenders.fit

    def stop_in_the_third(*arguments):
        if arguments[1] == 2:
            raise KeyboardInterrupt
        return fit(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(contenders, "fit", stop_in_the_third)
        assert "goes on" in refusal(*words)
        refusal(*words, "--out", "stopped")
    assert "stopped is unfinished" in run("coatt", "compare", "stopped", "stopped").stderr
    resumed = answer(*words)
    assert len(trained) == 5 + 2 and not list(Path(os.environ["COATT_CACHE"], "evaluations").iterdir())
    assert answer(*words) == resumed


def test_labels_that_are_categories_are_refused_before_any_training(feats, trained):
    rows = (f"{ad},{['cars', 'food', 'toys', 'banks'][at % 4]}\n" for at, ad in enumerate(Store(feats).ids))
    Path("said.csv").write_text("image,statement\n" + "".join(rows))
    assert "coatt code" in refusal("coatt", "evaluate", "--feats", feats, "--folds", 5, "--annotations", "said.csv")
    assert not trained


def test_a_papers_model_gets_its_own_figures_alone(feats):
    figures = {
        variant: evaluate(feats, folds=1, settings=TrainSettings(variant, epochs=1)).figures
        for variant in ("vse-coatt", "vse-p")
    }
    assert all(found.keys().isdisjoint(["grounding", "places", "symbols"]) for found in figures.values())
    assert "attention" not in figures["vse-p"] and figures["vse-coatt"]["attention"]["top_weight"] > 1 / 70


def test_compare_pairs_runs_and_refuses_other_lists(feats):
    words = ("coatt", "evaluate", "--feats", feats, *QUICK)
    first = answer(*words, "--folds", 2, "--seeds", 2, "--out", "a")
    second = answer(*words, "--folds", 2, "--seeds", 2, "--margin", 0.5, "--out", "b")
    rows = answer("coatt", "compare", "a", "b")
    assert [row["settings"] for row in rows] == ["margin 0.2", "margin 0.5"] and rows[0]["top1_difference"] is None
    gap = second["seeds"]["mean_rank"]["value"] - first["seeds"]["mean_rank"]["value"]
    assert (
        rows[1]["mean_rank_difference"] == pytest.approx(gap)
        and rows[1]["validation"] == second["validation"]["mean_rank"]
    )
    for _ in range(2):
        run("coatt", "compare", "a", "b", "--out", "table.csv")
    assert pd.read_csv("table.csv").seeds.tolist() == [2, 2]

    run("coatt", "reproduce", "--feats", feats, "--row", "vse", "--epochs", 1, "--seeds", 2)
    printed = run("coatt", "compare", "a", *Path("reproduction/runs").iterdir())
    assert "VSE" in printed.stdout and "that every run has" in printed.stderr
    one_fold = answer(*words, "--folds", 1, "--seeds", 2, "--out", "one")["validation"]["mean_rank"]
    assert compare(["a", "one"]).validation.tolist() == [one_fold] * 2
    run(*words, "--folds", 1, "--seed", 1, "--out", "c")
    assert "different lists" in refusal("coatt", "compare", "a", "c")
    assert "is no run" in refusal("coatt", "compare", "a", "missing") and "two runs" in refusal("coatt", "compare", "a")


def test_intervals_over_ads_and_seeds_hold_where_ads_alone_would_not():
    """Two equally good models, whose seeds move all of a fold's ads together."""
    rng, folds, held = np.random.default_rng(0), np.arange(400) % 5, []

    def model(ads):
        values = ads + rng.normal(0, 1, 400) + rng.normal(0, 0.5, (3, 5))[:, folds] + rng.normal(0, 1, (3, 400))
        return Repeats([], folds, values)

    for _ in range(400):
        pair = [model(ads) for ads in [rng.normal(0, 3, 400)] * 2]
        gaps = (
            repeated_interval(*pair),
            repeated_interval(*(one._replace(values=one.values.mean(0)[None]) for one in pair)),
        )
        held.append([gap["low"] < 0 < gap["high"] for gap in gaps])
    both, ads_alone = np.mean(held, axis=0)
    assert 0.93 < both < 0.99 and ads_alone < 0.9


def test_a_departure_is_named_in_the_models_title_or_refused(feats):
    words = ("coatt", "evaluate", "--feats", feats, "--folds", 1, *QUICK, "--departure")
    assert answer(*words, "pretrained-sentences")["variant"] == "symbols-only (pretrained-sentences)"
    assert "would change nothing" in refusal(*words, "no-tanh")
