"""Attention figures show what the model used, and are fit for a paper."""

from pathlib import Path

import pypdfium2
import pytest

from coatt.pipeline import Coatt, TrainSettings, train

from ...conftest import answer, run

AD = "synthetic-000.jpg"


def test_they_are_named_by_ad_in_each_format_and_never_taken_for_ads(feats, ads, extract):
    for file_format in ("png", "svg", "pdf", "pdf"):
        run("coatt", "explain", AD, "--feats", feats, "--figures", file_format, "--out", ads / "report.html")
    assert sorted(path.name for path in (ads / "report-figures").iterdir()) == [f"{AD}.pdf", f"{AD}.png", f"{AD}.svg"]
    text = pypdfium2.PdfDocument(ads / f"report-figures/{AD}.pdf")[0].get_textpage().get_text_range()
    assert all(part in text for part in (AD, "Hop 2: regions", "equal weight", "0.0%"))
    assert answer(*extract(ads))["stored"] == 3 and Path(f"ads/report-figures/{AD}.svg").exists()


def test_a_papers_model_weighs_a_symbol_by_its_attention_times_its_score(feats):
    train(feats, "model", TrainSettings("vse-coatt", epochs=1))
    coatt = Coatt(feats, "model")
    scores = coatt.store.read("symbol_scores", [0])[0]
    for weights in coatt.explain(AD).attended_symbols:
        assert (weights.to_numpy() / scores).sum() == pytest.approx(1, abs=1e-3)
