"""Write a section of the shipped weights, and say which ads each of its five fits may learn from."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import click
import numpy as np
from safetensors.numpy import save

from coatt.data.files import publish
from coatt.data.labels.splits import FOLDS, fold_of_id, folds_of_testing
from coatt.data.shipped import weights
from coatt.data.shipped.weights import Shipped, shipped_for
from coatt.data.store.networks import Role
from coatt.data.store.reader import Store
from coatt.extract.encoders.sentence_embedder import SentenceEmbedder
from coatt.train.folds import Folds

from .constant_files import CREDIT

BOTH_ENCODERS: tuple[Role, ...] = ("encoder", "text_encoder")


class Fifths(NamedTuple):
    """The ads of one fit: four fifths of those with an image, and of those without."""

    number: int
    rows: np.ndarray
    without_image: list[str]
    shipped: Shipped  # the earlier sections, as this fit has them


class Workshop:
    """A store with Pitt's annotations, and what every section's script needs of it."""

    def __init__(self, store: Store) -> None:
        self.store, self.notes, self.embedder = store, store.annotations, SentenceEmbedder(store.networks)
        self.left_out_by = folds_of_testing(Folds(store).buckets)
        self.without_image = sorted(self.notes.annotated() - set(store.ids))

    def ids(self, rows: np.ndarray) -> list[str]:
        return [self.store.ids[row] for row in rows]

    def fits(self) -> Iterator[Fifths]:
        shipped = shipped_for(self.store.networks)
        for number in range(FOLDS):
            ads = [ad for ad in self.without_image if fold_of_id(ad) != number]
            own = shipped.with_fits(shipped.fits.only(number))
            yield Fifths(number, np.flatnonzero(self.left_out_by != number), ads, own)

    def write(
        self,
        section: str,
        about: str,
        numbers: Sequence[Mapping[str, float]] = (),
        arrays: Mapping[str, np.ndarray] | None = None,
        encoders: Sequence[Role] = BOTH_ENCODERS,
    ) -> None:
        """`numbers` has an entry for each fit. The `arrays` belong to the `encoders`."""
        networks = {role: getattr(self.store.networks, role) for role in encoders}
        owners = {role: {"name": network.name, "checksum": network.checksum} for role, network in networks.items()}
        names = sorted(numbers[0]) if numbers else []
        by_fit = {name: [float(f"{fit[name]:.4g}") for fit in numbers] for name in names}
        listed = ",".join(
            f"\n    {json.dumps(name)}: {json.dumps(values, allow_nan=False)}" for name, values in by_fit.items()
        )
        head = {"about": f"{about} Made by python -m fitting.shipped.", "credit": CREDIT, "encoders": owners}
        lines = [f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in head.items()]
        path = weights.FOLDER / f"{section}.json"
        if arrays:
            halved = {
                name: array.astype(np.float16) if array.dtype.kind == "f" else array for name, array in arrays.items()
            }
            publish(
                path.with_suffix(".safetensors"), save({name: array.copy(order="C") for name, array in halved.items()})
            )
        publish(path, "\n".join(["{", *lines, f'  "numbers": {{{listed}\n  }}', "}\n"]))
        weights.read_section.cache_clear()
        click.echo(f"Wrote {path}.")
