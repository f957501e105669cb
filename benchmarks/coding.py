"""Measure `code` and `shares` on a collection in which every ad is coded, by hiding most of the codes.

python -m benchmarks.coding --feats feats.h5 --codebook codebook.csv --coded coded.csv

The coded table is wide, with 0 and 1, and names each ad by its file's name without the suffix.
"""

import logging
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import KFold

from coatt.data.store.ads import embeddings
from coatt.data.text.spaces import joined
from coatt.pipeline import Coatt, Store
from coatt.train.shares import Evidence, estimate

_SHUFFLES, _DRAWS, _SAMPLE, _BEST_CODES = 5, 200, 100, 10
_STRENGTHS = (1, 10, 100)


class Trial:
    def __init__(self, feats: Path, codebook: Path, coded: Path) -> None:
        self.coatt, self.store, self.codebook = Coatt(feats), Store(feats), codebook
        table = pd.read_csv(coded, dtype={"image": str}).set_index("image")
        self.truth = table.loc[[Path(ad).stem for ad in self.store.ids]].set_axis(
            pd.Index(self.store.ids, name="image")
        )

    def ours(self, known: np.ndarray) -> np.ndarray:
        found = self.coatt.code(self.codebook, coded=self.truth.iloc[known] if len(known) else None)
        return found.pivot(index="image", columns="code", values="probability").reindex_like(self.truth).to_numpy()

    def regression(self, known: np.ndarray, strength: float) -> np.ndarray:
        ads, found = (
            joined(embeddings(self.store, range(len(self.store)))).astype(np.float32),
            np.zeros(self.truth.shape),
        )
        for at, marks in enumerate(self.truth.to_numpy()[known].T):
            if marks.any():
                model = LogisticRegression(C=strength, class_weight="balanced").fit(ads[known], marks)
                found[:, at] = model.predict_proba(ads)[:, 1]
        return found

    def cross_validated(self, count: int, seed: int, strength: float | None = None) -> np.ndarray:
        """Five folds, each learning from `count` of its training ads."""
        found, rng = np.empty(self.truth.shape), np.random.default_rng(seed)
        for others, held in KFold(5, shuffle=True, random_state=seed).split(self.truth):
            known = rng.permutation(others)[:count]
            found[held] = (self.regression(known, strength) if strength else self.ours(known))[held]
        return found

    def figures(self, found: np.ndarray) -> tuple[float, float]:
        return average_precision_score(self.truth, found), f1_score(self.truth, found >= 0.5, average="macro")

    def intervals(self, best: np.ndarray) -> None:
        rng, true, held, widths = np.random.default_rng(0), self.truth.mean().to_numpy(), [], []
        for _ in range(_DRAWS):
            drawn = np.isin(np.arange(len(self.truth)), rng.choice(len(self.truth), _SAMPLE, replace=False))
            ours = self.coatt.shares(self.codebook, coded=self.truth[drawn]).set_index("code").loc[self.truth.columns]
            values, ones = np.where(drawn[:, None], self.truth, np.nan), np.ones(len(drawn))
            alone = estimate(Evidence(np.full(values.shape, 0.5), values, drawn, ones, ones))
            held.append(
                [(np.array(one.low) <= true + 1e-9) & (true - 1e-9 <= np.array(one.high)) for one in (ours, alone)]
            )
            widths.append([np.array(one.high - one.low) for one in (ours, alone)])
        (ours_held, alone_held), ratios = np.mean(held, 0), np.divide(*np.mean(widths, 0))
        click.echo(f"Intervals that hold: {ours_held.mean():.1%}; for the worst code {ours_held.min():.1%}.")
        click.echo(f"The same from the sample alone: {alone_held.mean():.1%}; {alone_held.min():.1%}.")
        click.echo(
            f"Width against the sample's: {ratios[best].mean():.3f} on the best codes, {ratios.mean():.3f} on all."
        )


@click.command()
@click.option("--feats", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--codebook", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--coded", type=click.Path(exists=True, path_type=Path), required=True)
def main(feats: Path, codebook: Path, coded: Path) -> None:
    logging.getLogger("coatt").setLevel(logging.ERROR)
    trial = Trial(feats, codebook, coded)
    click.echo("| Coded ads | mAP | F1 | Regression: mAP | F1 |\n|---|---|---|---|---|")
    click.echo("| 0 | {:.3f} | {:.3f} | | |".format(*trial.figures(trial.ours(np.zeros(0, int)))))
    for count in (50, 100, 200):
        ours, *theirs = (
            np.mean([trial.figures(trial.cross_validated(count, seed, strength)) for seed in range(_SHUFFLES)], 0)
            for strength in (None, *_STRENGTHS)
        )
        click.echo("| {} | {:.3f} | {:.3f} | {:.3f} | {:.3f} |".format(count, *ours, *np.max(theirs, 0)))
    by_code = average_precision_score(trial.truth, trial.cross_validated(200, 0), average=None)
    trial.intervals(np.argsort(-by_code)[:_BEST_CODES])


if __name__ == "__main__":
    main()
