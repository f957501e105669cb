"""The light preset: no detector, every question, and a way up to a fuller store."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from coatt.extract import presets
from coatt.extract.encoders.ocr_finding import thickest
from coatt.pipeline import AdDataset, Coatt, CoattError, Store
from coatt.pipeline.stages.update import Update

from ..conftest import answer, refusal, rerun, run
from ..stores import assert_same_store


@pytest.fixture
def light(networks, monkeypatch):
    """The words of a light extraction."""
    monkeypatch.setattr(presets, "LIGHT_SIDE", 48)  # the tiny encoder's own is 64
    encoders = "--encoder", networks["encoder"], "--text-encoder", networks["text_encoder"]
    return lambda images, *more: (
        "extract-features",
        "--images",
        images,
        "--out",
        "feats.h5",
        "--preset",
        "light",
        *encoders,
        *more,
    )


def test_every_question_is_answered(light, sample, extract):
    run(*light(sample))
    store, ad, file = Store("feats.h5"), "synthetic-000.jpg", str(sample / "synthetic-000.jpg")
    assert "features" not in store and answer("coatt", "inspect", "feats.h5")["features"] is None
    run("train-coatt", "--feats", "feats.h5", "--epochs", 1)
    for question in (
        ["describe"],
        ["describe", file],
        ["code", "--codebook", "topics"],
        ["shares", "--codebook", "topics"],
        ["groups"],
        ["groups", "--themes", 2],
        ["symbols", "--symbol", "cat"],
        ["search", "a car"],
        ["search", "--like", file],
        ["rank", "Buy it", "--model", "model"],
        ["explain", ad, "--out", "report.html"],
        ["evaluate"],
    ):
        run("coatt", *question, "--feats", "feats.h5")
    assert "larger print" in run("coatt", "search", "--printed", "sale", "--feats", "feats.h5").stderr
    stored, loose = (Coatt("feats.h5").rank(["Buy it"], name).score[0] for name in (ad, file))
    assert loose == pytest.approx(stored, abs=1e-3) and Path("report.html").exists()
    assert "--preset small" in refusal("train-coatt", "--feats", "feats.h5", "--variant", "vse-p", "--out", "paper")
    with pytest.raises(CoattError, match="--preset small"):
        AdDataset("feats.h5")[0]
    run(*extract(sample))
    assert "another recipe" in run("coatt", "rank", "Buy it", "--feats", "feats.h5", "--model", "model").stderr


def test_it_stays_light_until_a_fuller_preset_is_named(light, ads, put, extract):
    run(*light(ads))
    put("ads/d.jpg", 10)
    assert rerun()["stored"] == 1 and Store("feats.h5").networks.is_light
    (ads / "a.jpg").unlink()
    assert rerun("--prune")["reused"] == 3 and Store("feats.h5").networks.encoder.side == 48
    computed = answer(*extract(ads))["computed"]
    assert "regions" in computed and "thumbnail" not in computed
    run(*extract(ads, "fresh.h5"))
    assert_same_store("feats.h5", "fresh.h5", atol=0.01)
    assert "--switch" in refusal(*light(ads))
    assert answer(*light(ads, "--switch"))["computed"] == {}


def test_a_stopped_upgrade_goes_on_with_no_options_and_is_not_pruned(light, ads, extract, monkeypatch):
    run(*light(ads))
    with monkeypatch.context() as patch:
        patch.setattr(Update, "publish", Mock(side_effect=KeyboardInterrupt))
        assert "Stopped" in refusal(*extract(ads))
    assert Store("feats.h5").networks.is_light and "regions" in answer("coatt", "inspect", "feats.h5")["outdated_parts"]
    assert rerun("--prune")["computed"] == {} and "features" in Store("feats.h5")


def test_a_stopped_upgrade_can_be_called_off(light, ads, extract, monkeypatch):
    run(*light(ads))
    with monkeypatch.context() as patch:
        patch.setattr(Update, "compute", Mock(side_effect=KeyboardInterrupt))
        refusal(*extract(ads))
    run(*light(ads, "--switch"))
    assert rerun()["computed"] == {} and Store("feats.h5").networks.is_light


def test_what_light_lacks_is_refused(light, ads, networks):
    assert "no detector" in refusal(*light(ads, "--detector", networks["detector"]))
    assert "--grid" in refusal(*light(ads, "--grid"))
    run(*light(ads))
    assert "Leave out --preset" in refusal("coatt", "describe", "--feats", "feats.h5", "--preset", "small")


def test_the_thickest_lines_are_read_first():
    quads = np.array(
        [[[0, 0], [long, 0], [long, thick], [0, thick]] for long, thick in [(100, 10), (120, 40), (100, 20)]]
    )
    assert [len(thickest(quads, most)) for most in (1, 3, 4, 8, 9)] == [1, 1, 2, 2, 3]
    assert thickest(quads, 4)[:, 2, 1].tolist() == [40, 20] and not len(thickest(quads[:0], 4))
