"""Fit the 70 fixed windows to the symbol boxes of ads that have no image in the store, and so are never measured.

python -m fitting.windows --feats feats.h5 [--write]
"""

from collections.abc import Sequence

import click
import numpy as np
import torch
from torch import Tensor

from coatt.data.errors import CoattError
from coatt.data.labels.splits import buckets, split
from coatt.data.pictures.geometry import box_hits, overlaps
from coatt.data.store.parts import BOXES
from coatt.data.store.reader import Store
from coatt.extract.regions import boxes

from .command import fitting_command
from .comparison import Measures, print_measures, print_values
from .constant_files import write_constants
from .covering import fit_windows

ABOUT = "Fixed boxes as x1, y1, x2, y2 in percent, most useful first. Refit with python -m fitting.windows."


def boxes_without_images(store: Store) -> tuple[list[Tensor], list[Tensor]]:
    """Each such ad's drawn boxes: four fifths of the ads to fit on, and a fifth to hold out."""
    drawn = store.annotations.symbol_boxes
    ads = sorted(ad for ad in drawn if drawn[ad] and ad not in store.memory.ads)
    rows = np.arange(len(ads))
    parts = split(rows, buckets(ads, rows), fold=None)
    if len(parts.train) < BOXES or not len(parts.validation):
        raise CoattError(
            f"Only {len(ads)} ads with symbol boxes have no image in {store.name}, which is too few. "
            "Extract some of Pitt's images, with the annotations of all."
        )
    by_ad = [torch.tensor([box for box, _ in drawn[ad]]) for ad in ads]
    return [by_ad[row] for row in parts.train], [by_ad[row] for row in parts.validation]


def coverage(windows: Tensor, ads: Sequence[Tensor]) -> Measures:
    return {
        f"Share of an ad's boxes that {count} windows cover": np.array(
            [box_hits(drawn, windows[:count]).numpy().mean() for drawn in ads]
        )
        for count in (BOXES, boxes.LEAST_WINDOWS)
    }


def _by_place(percents: Tensor) -> dict[str, list[int]]:
    return {str(place): window for place, window in enumerate(percents.tolist(), 1)}


@fitting_command
def main(store: Store, write: bool) -> None:
    """Fit the fixed windows from scratch, and compare them with the shipped ones."""
    training, held_out = boxes_without_images(store)
    drawn = torch.cat(training)
    click.echo(f"Fitting to {len(drawn)} boxes of {len(training)} ads that have no image.")
    percents = fit_windows(drawn, BOXES, boxes.LEAST_WINDOWS)

    shipped = torch.from_numpy(boxes.WINDOWS)
    print_values("Window", _by_place((100 * shipped).round().int()), _by_place(percents))
    nearest = overlaps(shipped, percents / 100).amax(1)
    click.echo(f"\nA shipped window's IoU with the nearest refitted one has a median of {nearest.median():.2f}.")
    print_measures(coverage(shipped, held_out), coverage(percents / 100, held_out))
    if write:
        write_constants(boxes.WINDOWS_FILE, ABOUT, {"windows": percents.tolist()})
        click.echo(
            f"\nWrote {boxes.WINDOWS_FILE}. Now raise the version of the part `regions` in data/store/parts.py, "
            "or stores will mix rows of the old windows and the new."
        )


if __name__ == "__main__":
    main()
