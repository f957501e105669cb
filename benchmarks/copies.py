"""Measure `coatt groups` on seeded edits of real ads, among ads that share only a template.

python -m benchmarks.copies --images ADS --work FOLDER
"""

from pathlib import Path

import click
from sklearn.metrics import pair_confusion_matrix

from coatt.data.pictures.finding import walk
from coatt.pipeline import Coatt, NetworkChoice, Store, extract_features

from .edits import SEPARATOR, drawn


@click.command()
@click.option("--images", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--work", type=click.Path(path_type=Path), required=True, help="For the edits and their store.")
@click.option("--count", default=150)
@click.option("--seed", default=0)
def main(images: Path, work: Path, count: int, seed: int) -> None:
    (work / "ads").mkdir(parents=True, exist_ok=True)
    for name, picture in drawn([images / name for name in walk(images).images], count, seed):
        picture.save(work / f"ads/{name}.png", compress_level=1)
    extract_features(work / "ads", work / "feats.h5", NetworkChoice("small"))
    coatt = Coatt(work / "feats.h5")
    group, ids = dict(coatt.groups()[["image", "group"]].to_numpy()), Store(work / "feats.h5").ids
    truth, found = [ad.partition(SEPARATOR)[0] for ad in ids], [str(group.get(ad, ad)) for ad in ids]
    (_, wrong), (missed, right) = pair_confusion_matrix(truth, found) // 2
    click.echo(f"{len(ids)} files, {right + missed} pairs of copies. ", nl=False)
    click.echo(f"Precision {right / (right + wrong):.1%}, recall {right / (right + missed):.1%}.")


if __name__ == "__main__":
    main()
