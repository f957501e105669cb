import itertools
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from PIL import Image
from torchvision.ops import box_iou

from coatt.data.labels.annotations import Annotations
from coatt.data.labels.candidates import PROTOCOLS, Candidates, NegativePool
from coatt.data.labels.splits import buckets, folds_of_testing, python2_hash, split
from coatt.data.labels.statements import identity
from coatt.data.pictures.lookalikes import first_lookalikes, look_hash
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.pipeline import Coatt, Store, TrainSettings, evaluate, train
from coatt.pipeline.measure import evaluation
from coatt.pipeline.measure.codes import reliability
from coatt.pipeline.measure.ranks import BLIND, ENCODER, SHUFFLED, ListRanks, figures_by_kind, scores_beside
from coatt.train.fitting import fit
from coatt.train.folds import Folds
from coatt.train.metrics import (
    chance_figures,
    mean_average_precision,
    paired_figures,
    rank_figures,
    share_interval,
    true_ranks,
)

from ...conftest import answer, refusal, run


@given(
    st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1).filter(
        lambda pairs: any(true for _, true in pairs)
    )
)
def test_the_best_rank_counts_ties_against_the_model(pairs):
    best = max(score for score, true in pairs if true)
    scores, true = map(np.array, zip(*pairs, strict=True))
    assert true_ranks(scores, true)[0] == 1 + sum(score >= best for score, true in pairs if not true)


def test_chance_is_the_mean_over_every_order():
    true = np.arange(5) < 2
    every = rank_figures({order: true_ranks(np.array(order), true) for order in itertools.permutations(range(5))})
    for name, figure in list(chance_figures([(5, 2)]).items())[1:]:
        assert figure["value"] == pytest.approx(every[name]["value"])
    assert chance_figures([(50, 3)])["mean_rank"]["value"] == 12.75


def test_figures_worked_out_on_paper():
    assert mean_average_precision(
        np.array([[3, 0], [2, 0], [1, 0]]), np.array([[1, 0], [0, 0], [1, 0]])
    ) == pytest.approx(5 / 6)
    assert share_interval([True] * 8 + [False] * 2) == pytest.approx(
        {"value": 0.8, "low": 0.490, "high": 0.943}, abs=1e-3
    )


def test_the_splits_follow_advise():
    assert (python2_hash("7/62717.jpg"), python2_hash("10/170489.png")) == (9189228216696832001, 3944776027003617281)
    rows = np.arange(10)
    assert [part.tolist() for part in split(rows, rows, 0)] == [[0, 1, 2, 3, 4, 5], [6, 7], [8, 9]]
    assert sorted(row for fold in range(5) for row in split(rows, rows, fold).test) == rows.tolist()
    assert all(row in split(rows, rows, fold).test for row, fold in enumerate(folds_of_testing(rows)))


def test_lookalikes_follow_the_lowest_id():
    first, other = (
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (20, 20), np.uint8)).resize((400, 400))
        for seed in (0, 1)
    )
    first.resize((250, 250)).save("copy.jpg", quality=40)
    hashes = np.stack([look_hash(image) for image in (first, other, Image.open("copy.jpg"), other)])
    assert first_lookalikes(hashes).tolist() == [0, 1, 0, 1]
    assert buckets(["a", "b", "c", "d"], first_lookalikes(hashes)).tolist() == [python2_hash(ad) % 10 for ad in "abab"]


def test_negatives_are_distinct_never_true_and_never_trained_on():
    statements = {str(ad): [f"Buy {ad} because of {why}{ad}" for why in "abc"] + ["Not an ad"] for ad in range(40)}
    topics = {str(ad): "big" if ad < 30 else "small" for ad in range(40)}
    pool = NegativePool(Annotations(statements, topics), banned={"buy 1 because of a1"})
    for ad, regular in (("0", True), ("39", False)):
        (listed, true), as_stated = pool.draw(ad, PROTOCOLS["paper"], seed=0)
        negatives = set(listed) - set(true)
        assert (len(true), len(negatives), len(listed), as_stated) == (3, 47, 50, regular)
        assert not negatives & {*statements[ad], "Buy 1 because of a1"}
        assert all(topics[text.split()[1]] == topics[ad] for text in negatives) == regular
    swapped, true = pool.swap_reasons("0", seed=0)
    assert (
        len(set(swapped)) == 10
        and all(text.startswith("Buy 0 because of") for text in swapped)
        and true[0] in statements["0"]
    )


def test_five_folds_score_every_ad_and_the_files_agree_with_the_figures(feats):
    outputs = ["--scores-out", "scores.json", "--candidates-out", "lists.json", "--symbols-out", "symbols.json"]
    figures = answer(
        "coatt", "evaluate", "--feats", feats, "--folds", 5, "--epochs", 2, "--protocol", "challenge", *outputs
    )
    scores, lists, symbols = (json.loads(Path(f"{name}.json").read_text()) for name in ("scores", "lists", "symbols"))
    ranks = []
    for ad, (true, listed) in lists.items():
        best = max(score for text, score in zip(listed, scores[ad], strict=True) if text in true)
        ranks.append(1 + sum(score >= best for text, score in zip(listed, scores[ad], strict=True) if text not in true))
    assert len(ranks) == len(symbols) == 60
    assert figures["ranking"]["model"]["mean_rank"]["value"] == pytest.approx(np.mean(ranks))
    assert {"chance", "statements only", "image encoder alone"} <= figures["ranking"].keys()
    assert figures["grounding"]["symbols"] == 60
    printed = run("coatt", "evaluate", "--feats", feats, "--candidates", "lists.json").stdout
    assert "untrained" in printed and "swapped reasons" in printed and "20.0%" in printed


def test_a_model_is_not_judged_on_its_own_ads_under_any_name(model, feats, sample, extract):
    assert "60 are left out because the model learned" in refusal(
        "coatt", "evaluate", "--feats", feats, "--model", model
    )
    run("coatt", "sample", "--out", "new", "--count", 4, "--seed", 7)
    for path in Path("new").glob("*.jpg"):
        path.rename(f"new/new-{path.name}")
    shutil.copy(sample / "synthetic-000.jpg", "new/copy.jpg")
    Image.open(sample / "synthetic-001.jpg").reduce(2).save("new/smaller.jpg")
    Path("lists.json").write_text(json.dumps({path.name: [["a"], ["a", "b"]] for path in Path("new").glob("*.jpg")}))
    run(*extract("new"))
    run(
        "coatt",
        "evaluate",
        "--feats",
        "feats.h5",
        "--model",
        model,
        "--candidates",
        "lists.json",
        "--scores-out",
        "scores.json",
    )
    judged = json.loads(Path("scores.json").read_text())
    assert judged and all(ad.startswith("new-") for ad in judged)


def negatives(candidates):
    return {identity(text) for statements, true in candidates.values() for text in statements if text not in true}


@pytest.fixture
def distinct_statements():
    """Each ad has statements of its own, and ads with no image give enough negatives."""
    rows = (f"synthetic-{ad:03}.jpg,I should buy {ad} because of {why}\n" for ad in range(80) for why in "abc")
    Path("said.csv").write_text("image,statement\n" + "".join(rows))
    return {"annotations": "said.csv", "protocol": "challenge"}


def test_no_drawn_negative_is_a_statement_that_the_folds_model_learned_from(feats, distinct_statements):
    done = evaluate(feats, folds=1, settings=TrainSettings(epochs=1), **distinct_statements)
    tested = {int(ad[10:13]) for ad in done.candidates}
    owners = {int(text.split()[3]) for text in negatives(done.candidates)}
    assert owners & tested and owners <= tested | set(range(60, 80)) and done.figures["negatives_trained_on"] == 0
    assert done.figures["left_out"] == {"they are in other folds": 60 - len(tested)}


def test_every_model_meets_the_same_lists(feats, distinct_statements):
    untrained = evaluate(feats, **distinct_statements).candidates
    for seed in (1, 2):
        train(feats, f"{seed}", TrainSettings(seed=seed, epochs=1, max_ads=16), annotations="said.csv")
    saved = [evaluate(feats, model=f"{seed}", **distinct_statements) for seed in (1, 2)]
    by_fold = evaluate(feats, folds=5, settings=TrainSettings("vse", epochs=1, max_ads=12), **distinct_statements)
    for done in (*saved, by_fold):
        assert len(done.candidates) > 30 and done.candidates == {ad: untrained[ad] for ad in done.candidates}
    assert saved[0].figures["negatives_trained_on"] > 0 and saved[0].figures["seen_ads_left_out"] >= 16
    assert evaluate(feats, settings=TrainSettings(seed=1), **distinct_statements).candidates != untrained


def test_short_lists_are_the_same_for_every_model_too(feats):
    untrained, by_fold = evaluate(feats), evaluate(feats, folds=5, settings=TrainSettings(epochs=1))
    assert untrained.figures["short_lists"] and untrained.candidates == by_fold.candidates


def test_every_ad_that_is_left_out_is_counted_with_its_reason(feats):
    """Most statements repeat across the folds, which leaves few negatives."""
    rows = (f"synthetic-{ad:03}.jpg,{f'Rare {ad}' if ad < 2 else f'Common {ad % 2}'}\n" for ad in range(60))
    Path("said.csv").write_text("image,statement\n" + "".join(rows))
    words = ("coatt", "evaluate", "--feats", feats, "--annotations", "said.csv", "--folds", 5, "--epochs", 1)
    figures = answer(*words)
    ranked, ((reason, count),) = figures["ranking"]["model"]["ads"], figures["left_out"].items()
    assert ranked + count == 60 and count and "repeat" in reason and figures["short_lists"] == ranked
    assert all(line in run(*words).stdout for line in (f"{reason}: {count}", f"{ranked} lists are shorter"))


def test_the_papers_subset_is_the_ads_with_any_symbol_label(feats, sample):
    Path("labels").mkdir()
    shutil.copy(sample / "statements.csv", "labels")
    labels = {f"synthetic-{ad:03}.jpg": [[0, 0, 9, 9, "danger" if ad < 10 else "in no cluster"]] for ad in range(25)}
    Path("labels/Symbols.json").write_text(json.dumps(labels | {"synthetic-030.jpg": []}))
    figures = answer("coatt", "evaluate", "--feats", feats, "--annotations", "labels", "--only-with-symbols")
    assert figures["ranking"]["model"]["ads"] == 25 and figures["left_out"] == {"they have no annotated symbol": 35}


def knowing_its_ad(store):
    """A statement scores 1 for the ad whose id it is."""
    return lambda rows, lists: [
        (np.array(texts) == store.ids[row]) * 1.0 for row, texts in zip(rows, lists, strict=True)
    ]


def test_the_controls_cannot_know_the_answer(feats):
    store = Store(feats)
    lists = {ad: Candidates(store.ids[:10], [ad]) for ad in store.ids[:10]}
    scores = scores_beside((SHUFFLED, BLIND), knowing_its_ad(store), store, lists, None)
    top1 = {name: figures["top1"]["value"] for name, figures in ListRanks.of(store, lists, scores).figures().items()}
    assert top1 == {"model": 1, SHUFFLED: 0, BLIND: 0, "chance": pytest.approx(0.1)}
    assert scores[BLIND][0] == pytest.approx([0] + [1 / 9] * 9)  # the ad itself has no say


def test_the_encoder_alone_is_the_cosine_of_the_two_embeddings(feats):
    store, texts = Store(feats), ["Buy a car", "Rest"]
    embedder = SentenceEmbedder(store.networks)
    scores = scores_beside((ENCODER,), knowing_its_ad(store), store, {store.ids[3]: Candidates(texts)}, embedder)
    expected = embedder.in_picture_space(texts) @ store.read("embedding", [3])[0].astype(float)
    np.testing.assert_allclose(scores[ENCODER][0], expected, atol=1e-5)


def test_a_paired_interval_worked_out_on_paper():
    first, second = ({ad: np.array([rank]) for ad, rank in enumerate(ranks)} for ranks in ([1, 1, 2, 9], [1, 2, 4]))
    figures = paired_figures(first, second)
    assert figures["ads"] == 3 and figures["top1"]["value"] == pytest.approx(1 / 3)
    assert figures["mean_rank"] == pytest.approx({"value": -1, "low": -2.132, "high": 0.132}, abs=1e-3)


def test_the_symbol_figures_are_those_of_the_models_own_answers(feats, sample):
    train(feats, "model", TrainSettings(epochs=1, max_ads=20))
    done, store = evaluate(feats, model="model", protocol="challenge"), Store(feats)
    ids, notes, coatt = list(done.symbol_scores), store.annotations, Coatt(feats, "model")
    marks = notes.marks(ids, store.coder.names)
    scores = coatt.symbols(ids).pivot(index="image", columns="symbol", values="score").loc[ids, store.coder.names]
    zero_shot = store.read("symbol_scores", [store.row_of[ad] for ad in ids])
    for name, values in (("mean_average_precision", scores.to_numpy()), ("zero_shot", zero_shot)):
        assert done.figures["symbols"][name] == pytest.approx(mean_average_precision(values, marks), abs=1e-3)
    listed = [len(set(found) & notes.symbols(ad)) for ad, found in zip(ids, coatt.describe(ids).symbols, strict=True)]
    assert done.figures["symbols"]["f1"] == pytest.approx(
        2 * sum(listed) / ((scores >= 0.3).to_numpy().sum() + len(ids))
    )
    hits, centred = [], []
    for ad in ids:
        ((box, (symbol,)),) = notes.symbol_boxes[ad]
        place = coatt.explain(ad).symbol_boxes[symbol]
        hits.append(box_iou(torch.tensor(place[None]), torch.tensor([box])).item() > 0.5)
        centred.append(all(box[axis] <= (place[axis] + place[axis + 2]) / 2 <= box[axis + 2] for axis in (0, 1)))
    assert done.figures["grounding"]["model"]["value"] == pytest.approx(np.mean(hits))
    assert done.figures["places"]["hits"]["value"] == pytest.approx(np.mean(centred))


def test_an_ad_whose_statements_taught_a_version_1_model_is_not_judged_on_its_symbols(feats, monkeypatch):
    store = Store(feats)
    model = fit(Folds(store), 0, TrainSettings(epochs=1).complete(), SentenceEmbedder(store.networks))
    experience = structs.replace(model.experience, seen_ads={}, text_only_ads=store.ids[:1])
    monkeypatch.setattr(evaluation, "open_model", lambda *_: replace(model, experience=experience))
    assert list(evaluate(feats, model="any").symbol_scores) == store.ids[1:]


def test_topics_sentiments_and_opposites_stand_beside_their_controls(feats, sample):
    shutil.copytree(sample, "labels", ignore=shutil.ignore_patterns("*.jpg", "*.csv"))
    ids = Store(feats).ids
    Path("labels/Topics.json").write_text(
        json.dumps({ad: ["9", "9" if at < 45 else "1", "1"] for at, ad in enumerate(ids)})
    )
    Path("labels/Sentiments.json").write_text(json.dumps({ad: [["1", "4"], ["1"], ["12"]] for ad in ids[:20]}))
    said = (f"{ad},I should {'not ' * (at < 10)}buy number {at} because it is there\n" for at, ad in enumerate(ids))
    Path("labels/statements.csv").write_text("image,statement\n" + "".join(said))
    words = ("coatt", "evaluate", "--feats", feats, "--annotations", "labels")
    figures, codes = answer(*words), answer("coatt", "code", "--feats", feats, "--codebook", "topics")
    right = [max(codes[ad], key=codes[ad].get) == ("cars" if at < 45 else "restaurant") for at, ad in enumerate(ids)]
    assert figures["topics"]["top1"]["value"] == pytest.approx(np.mean(right))
    assert (figures["topics"]["commonest_top1"], figures["sentiments"]["ads"]) == (0.75, 20)
    assert figures["sentiments"]["commonest_f1"] == 1
    assert (figures["should"]["model"]["ads"], figures["should_not"]["image encoder alone"]["ads"]) == (50, 10)
    assert all(part in run(*words).stdout for part in ("should not: model", "predicted, observed", "Places, 60"))


def test_reliability_worked_out_on_paper():
    bands = reliability(np.array([0, 0.2, 0.6, 1]), np.array([0, 1, 1, 1]), (0, 0.5, 0.55, 1))
    assert bands == [
        {"up_to": 0.5, "pairs": 2, "predicted": 0.1, "observed": 0.5},
        {"up_to": 1, "pairs": 2, "predicted": 0.8, "observed": 1},
    ]


def test_public_service_ads_are_those_of_pitts_topics_30_to_38(feats):
    store = Store(feats)
    store.annotations.topics |= {"car": "9", "smoking": "30"}
    ranks = {"car": np.array([1]), "smoking": np.array([7])}
    assert not figures_by_kind(store, ranks)  # as a user's own table may name its topics
    store.annotations.topic_votes |= {"car": [[9]], "smoking": [[30]]}
    figures = figures_by_kind(store, ranks)
    assert {kind: found["mean_rank"]["value"] for kind, found in figures.items()} == {
        "product ads": 1,
        "public-service ads": 7,
    }
