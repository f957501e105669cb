"""The stages of dvc.yaml in one call, for those who have coatt installed but no checkout."""

from pathlib import Path

from ...data.sample_folder import draw_sample
from ...extract.presets import NetworkChoice
from ..ask.coatt import Coatt
from ..measure.evaluation import evaluate
from ..measure.judging import Figures
from ..output.tables import save_table
from .extraction import extract_features
from .training import train


def run_demo(out: Path, count: int) -> Figures:
    """Gives the figures of the evaluation."""
    ads, feats, model = out / "sample", out / "feats.h5", out / "model"
    draw_sample(ads, count, seed=0)
    extract_features(ads, feats, NetworkChoice("small"))
    save_table(Coatt(feats).describe(), out / "descriptions.csv")
    train(feats, model)
    figures = evaluate(feats, folds=5, protocol="challenge").figures
    Coatt(feats, model).report(out / "report.html")
    return figures
